// ggml's Q8_0: 32 weights in 34 bytes. A weight is d · code.
//
//   bytes 0..2    d, an f16
//   bytes 2..34   the codes, as signed bytes

const CODE_BITS = 8u;
const CODES_ARE_SIGNED = true;
const ZERO_CODE = 0.0;
const DISTINCT_QUADS = 8u;
const LONGEST_RANGE = 2u + PIECE_WIDTH;

alias Block = HeaderAndCodes;

fn fetch_block(at: u32, j: u32) -> Block {
    return fetch_header_and_codes(at, 2u, j, PIECE_WIDTH);
}

fn code_word(block: Block, j: u32, piece: u32, q: u32) -> u32 {
    return word_of_codes(block, 2u, 4u * q);
}

fn code_shift(piece: u32, q: u32) -> u32 {
    return 0u;
}
