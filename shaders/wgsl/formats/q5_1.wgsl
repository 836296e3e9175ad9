// ggml's Q5_1: 32 weights in 24 bytes. A weight is d · code + m.
//
//   bytes 0..4    d and m, each an f16
//   bytes 4..8    the fifth bit of each code
//   bytes 8..24   their low four bits: those of weights 0..16 in the low nibbles, and 16..32 in the high ones

const DISTINCT_QUADS = 4u;
const CODE_BYTES = min(PIECE_WIDTH, 16u);
const LONGEST_RANGE = 8u + CODE_BYTES;

alias Block = HeaderAndCodes;

fn fetch_block(at: u32, j: u32) -> Block {
    return fetch_header_and_codes(at, 8u, j % 16u, CODE_BYTES);
}

// A minimum is subtracted, and m is added.
fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    return unpack2x16float(word_at(block.header, 0u)) * vec2f(1.0, -1.0);
}

fn code_word(block: Block, j: u32, piece: u32, q: u32) -> u32 {
    let nibbles = word_at(block.codes, 4u * q % 16u) >> ((j + 4u * q) / 16u * 4u);
    return with_fifth_bits(nibbles, (word_at(block.header, 4u) >> j) >> (4u * q));
}

fn code(word: u32, piece: u32, i: u32) -> f32 {
    return field_to_float(word, i % 4u * 8u, 5u, false, 0.0);
}
