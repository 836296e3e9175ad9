// ggml's TQ2_0: 256 weights in 66 bytes. A weight is d · (code - 1).
//
//   bytes 0..64    the codes, as bit pairs
//   bytes 64..66   d, an f16

const CODE_BITS = 2u;
const CODES_ARE_SIGNED = false;
const ZERO_CODE = 1.0;
const DISTINCT_QUADS = PIECE_QUADS;
const LONGEST_RANGE = PIECE_WIDTH;

struct Block {
    bit_pairs: ByteRange,
    d: ByteRange,
}

fn fetch_block(at: u32, j: u32) -> Block {
    return Block(fetch_bit_pairs(at, 0u, j), fetch_range_past(at, 64u, 2u));
}

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    return vec2f(half_in(block.d), 0.0);
}

fn code_word(block: Block, j: u32, piece: u32, q: u32) -> u32 {
    return bit_pairs_of(block.bit_pairs, j, q);
}

fn code_shift(piece: u32, q: u32) -> u32 {
    return 2u * piece;
}
