// Codes that are 4-bit floats. Their bytes for packed dot products are doubled, to make them whole.

const CODE_BITS = 4u;
const BIAS_GAP = 14;

alias CodeWord = u32;

fn code_value(word: u32, piece: u32, q: u32, lane: u32) -> f32 {
    let halves = high_bytes(e2m1_high_bytes(word, code_shift(piece, q)), lane);
    if LEAVES_BIAS_GAP {
        return unpack2x16float(halves)[lane / 2u];
    } else {
        return scaled_halves(halves, BIAS_GAP)[lane / 2u];
    }
}

fn late_scale(scale: f32, piece: u32) -> f32 {
    return scale;
}

fn code_bytes(word: u32, shift: u32) -> u32 {
    return doubled_e2m1(word >> shift);
}
