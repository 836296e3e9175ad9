// ggml's Q4_0: 32 weights in 18 bytes. A weight is d · (code - 8).
//
//   bytes 0..2    d, an f16
//   bytes 2..18   the codes: those of weights 0..16 in the low nibbles, and 16..32 in the high ones

const DISTINCT_QUADS = 4u;
const CODE_BYTES = min(PIECE_WIDTH, 16u);
const LONGEST_RANGE = 2u + CODE_BYTES;

alias Block = HeaderAndCodes;

fn fetch_block(at: u32, j: u32) -> Block {
    return fetch_header_and_codes(at, 2u, j % 16u, CODE_BYTES);
}

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    return vec2f(unpack2x16float(word_at(block.header, 0u)).x, 0.0);
}

fn code_word(block: Block, j: u32, piece: u32, q: u32) -> u32 {
    return word_at(block.codes, 4u * q % 16u) >> (j / 16u * 4u);
}

// A piece of 32 has the same words twice, and the second time its codes are the high nibbles.
fn code(word: u32, piece: u32, i: u32) -> f32 {
    return field_to_float(word, i % 4u * 8u + i / 16u * 4u, 4u, false, 8.0);
}
