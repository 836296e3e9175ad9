// ggml's NVFP4: 64 weights in 36 bytes. A weight is its code, an e2m1, times the scale of its 16.
//
//   bytes 0..4    the four scales, each an e4m3 with no sign. ggml takes the NaN for zero.
//   bytes 4..36   the codes: of each 16, weights 0..8 are in the low nibbles, and 8..16 in the high ones

const DISTINCT_QUADS = 8u;
const CODE_BYTES = PIECES * min(PIECE_WIDTH, 8u);
const LONGEST_RANGE = CODE_BYTES;

alias Block = HeaderAndCodes;

fn fetch_block(at: u32, j: u32) -> Block {
    return Block(fetch_range(at, 0u, 4u), fetch_range(at, 4u + j / 16u * 8u + j % 8u, CODE_BYTES));
}

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    let scale = (word_at(block.header, 0u) >> ((j / 16u + piece) * 8u)) & 0xFFu;
    let half = select((scale & 0x7Fu) << 7u, 0u, scale == 0x7Fu);
    // f16's exponent has a bias that is 8 more.
    return vec2f(unpack2x16float(half).x * 256.0, 0.0);
}

fn code_word(block: Block, j: u32, piece: u32, q: u32) -> u32 {
    return word_at(block.codes, 8u * piece + q % 2u * 4u) >> (quad_in_sub_block(j, piece, 0u) / 2u % 2u * 4u);
}

fn code_shift(piece: u32, q: u32) -> u32 {
    return q / 2u * 4u;
}
