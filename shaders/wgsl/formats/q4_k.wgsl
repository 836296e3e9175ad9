// ggml's Q4_K: 256 weights in 144 bytes, as eight sub-blocks of 32.
// A weight is d · scale · code - dmin · minimum, with the scale and the minimum of its sub-block.
//
//   bytes 0..4     d and dmin, each an f16
//   bytes 4..16    eight scales and eight minimums, of six bits each
//   bytes 16..144  the codes: each 32 bytes hold an even sub-block in their low nibbles, and the next
//                  in their high ones

const CODE_BITS = 4u;
const CODES_ARE_SIGNED = false;
const ZERO_CODE = 0.0;

struct Block {
    header: ByteRange,
    nibbles: ByteRange,
}

fn fetch_block(at: u32, j: u32) -> Block {
    return Block(fetch_range(at, 0u, 16u), fetch_range(at, 16u + j / 64u * 32u + j % 32u, PIECE_WIDTH));
}

// Two pieces share their words, and the second is their high nibbles.
fn code_word(block: Block, j: u32, piece: u32, q: u32) -> u32 {
    return word_at(block.nibbles, 4u * q) >> (4u * sub_block(j, 0u, 2u));
}

fn code_shift(piece: u32, q: u32) -> u32 {
    return 4u * piece;
}
