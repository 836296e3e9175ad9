// ggml's Q2_K: 256 weights in 84 bytes.
// A weight is d · scale · code - dmin · minimum, with a scale and a minimum for each 16 weights.
//
//   bytes 0..16    the scales in the low nibbles, and the minimums in the high ones
//   bytes 16..80   the codes, as bit pairs
//   bytes 80..84   d and dmin, each an f16

const CODE_BITS = 2u;
const CODES_ARE_SIGNED = false;
const ZERO_CODE = 0.0;
const DISTINCT_QUADS = 4u;
const LONGEST_RANGE = max(8u, PIECE_WIDTH);

struct Block {
    scales: ByteRange,
    bit_pairs: ByteRange,
    d: ByteRange,
}

fn fetch_block(at: u32, j: u32) -> Block {
    return Block(fetch_range_past(at, j / 128u * 8u, 8u), fetch_bit_pairs(at, 16u, j), fetch_range_past(at, 80u, 4u));
}

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    let both = byte_of_piece(word_pair(block.scales), j, piece);
    let scale_and_minimum = vec2f(field_to_float(both, 0u, 4u, false, 0.0), field_to_float(both, 4u, 4u, false, 0.0));
    return unpack2x16float(word_at(block.d, 0u)) * scale_and_minimum;
}

fn code_word(block: Block, j: u32, piece: u32, q: u32) -> u32 {
    return bit_pairs_of(block.bit_pairs, j, q);
}

fn code_shift(piece: u32, q: u32) -> u32 {
    return 2u * piece;
}
