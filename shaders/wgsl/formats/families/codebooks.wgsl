// What ggml's IQ1, IQ2 and IQ3 formats share. A block is eight sub-blocks of 32 weights. Each 8 weights, or
// 4 in IQ3, are an entry of the format's codebook, which `codebook_load` reads. A vector fetches all of its
// sub-block, and a format's file supplies:
//   fn look_up(block, j, n) -> CodeWord    the codes of the sub-block's quad `n`
//
// Those are signed bytes, or halves if CODES_ARE_HALVES. The codebook has its magnitudes in the same form.

const CODE_BITS = 8u;
const CODES_ARE_SIGNED = true;
const ZERO_CODE = 0.0;
const DISTINCT_QUADS = 2u;
const LONGEST_RANGE = 8u;

fn code_word(block: Block, j: u32, piece: u32, q: u32) -> CodeWord {
    return look_up(block, j, quad_in_sub_block(j, piece, q));
}

fn code_shift(piece: u32, q: u32) -> u32 {
    return 0u;
}

// The factors d · (2 · scale + 1) / 2^FRACTION_BITS, for the scale in the low `bits` of a word.
fn odd_multiple(d: f32, word: u32, bits: u32) -> vec2f {
    let half_odd = field_to_float(word, 0u, bits, false, 0.0) + 0.5;
    return vec2f(d * (half_odd * power_of_two(1 - i32(FRACTION_BITS))), 0.0);
}

// Whether a piece is the first 16 weights of its sub-block, or the second.
fn half_of_sub_block(j: u32, piece: u32) -> u32 {
    return quad_in_sub_block(j, piece, 0u) / 4u;
}

// Byte `i` of a range of eight.
fn byte_of_eight(range: ByteRange, i: u32) -> u32 {
    return (select(word_at(range, 0u), word_at(range, 4u), i >= 4u) >> (i % 4u * 8u)) & 0xFFu;
}

// The signs of eight weights, from the first seven. Their count of minuses is even.
fn with_eighth_sign(word: u32) -> u32 {
    return (word & 0x7Fu) | (countOneBits(word & 0x7Fu) << 7u);
}

// Quad `n` of a sub-block, from the index of its entry and the signs of its eight weights. An entry has
// `quads` quads.
fn signed_quad(index: u32, quads: u32, signs: u32, n: u32) -> CodeWord {
    let entry = codebook_load(index);
    let is_second = n % quads == 1u;
    if CODES_ARE_HALVES {
        // Each product takes two signs to the tops of its halves.
        let moved = (signs & 0xFFu) * (vec2u(0x20008000u, 0x10004000u) >> vec2u(n % 2u * 4u));
        return select(entry.xy, entry.zw, is_second) | (moved & vec2u(0x80008000u));
    } else {
        return negate_bytes(select(entry.x, entry.y, is_second), spread_bits(signs >> (n % 2u * 4u)));
    }
}

// An entry of IQ1 has eight values of -1, 0 or 1, which are all moved up or down by an eighth. This gives
// quad `n` in eighths.
fn iq1_quad(index: u32, moves_down: bool, n: u32) -> u32 {
    let plus_one = (codebook_load(index).x >> (n % 2u * 4u)) & 0x03030303u;
    return (8u * plus_one + select(0x79797979u, 0x77777777u, moves_down)) ^ 0x80808080u;
}
