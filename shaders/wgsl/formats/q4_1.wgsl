// ggml's Q4_1: 32 weights in 20 bytes. A weight is d · code + m.
//
//   bytes 0..4    d and m, each an f16
//   bytes 4..20   the codes: those of weights 0..16 in the low nibbles, and 16..32 in the high ones

const DISTINCT_QUADS = 4u;
const CODE_BYTES = min(PIECE_WIDTH, 16u);
const LONGEST_RANGE = 4u + CODE_BYTES;

alias Block = HeaderAndCodes;

fn fetch_block(at: u32, j: u32) -> Block {
    return fetch_header_and_codes(at, 4u, j % 16u, CODE_BYTES);
}

// A minimum is subtracted, and m is added.
fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    return unpack2x16float(word_at(block.header, 0u)) * vec2f(1.0, -1.0);
}

fn code_word(block: Block, j: u32, piece: u32, q: u32) -> u32 {
    return word_at(block.codes, 4u * q % 16u) >> (j / 16u * 4u);
}

// A piece of 32 has the same words twice, and the second time its codes are the high nibbles.
fn code(word: u32, piece: u32, i: u32) -> f32 {
    return field_to_float(word, i % 4u * 8u + i / 16u * 4u, 4u, false, 0.0);
}
