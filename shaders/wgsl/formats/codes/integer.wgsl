// Codes that are integers of CODE_BITS bits, less ZERO_CODE. The format says whether CODES_ARE_SIGNED.

// Codes with nothing to subtract are fastest to convert as the bits of subnormal halves. That divides
// them by a power of two, which `late_scale` puts back.
const CODES_ARE_SUBNORMAL = SCALES_LATE && HAS_MINIMUMS;

alias CodeWord = u32;

fn code_value(word: u32, piece: u32, q: u32, lane: u32) -> f32 {
    let place = 8u * lane + code_shift(piece, q);
    if CODES_ARE_SUBNORMAL {
        let kept = code_shift(piece, 0u);
        let masks = (((1u << CODE_BITS) - 1u) << kept) * 0x10001u;
        return unpack2x16float((word >> (place % 16u - kept)) & masks)[place / 16u];
    } else {
        return field_to_float(word, place, CODE_BITS, CODES_ARE_SIGNED, ZERO_CODE);
    }
}

fn late_scale(scale: f32, piece: u32) -> f32 {
    if CODES_ARE_SUBNORMAL {
        return scale * power_of_two(24 - i32(code_shift(piece, 0u)));
    } else {
        return scale;
    }
}

fn code_bytes(word: u32, shift: u32) -> u32 {
    let codes = (word >> shift) & (((1u << CODE_BITS) - 1u) * 0x01010101u);
    if u32(ZERO_CODE) == 0u {
        return codes;
    } else {
        // This subtracts with no borrow between the bytes.
        return (codes + (128u - u32(ZERO_CODE)) * 0x01010101u) ^ 0x80808080u;
    }
}
