// ggml's Q6_K: 256 weights in 210 bytes, as two halves of four sub-blocks of 32.
// A weight is d · scale · (code - 32), with a scale for each 16 weights.
//
//   bytes 0..128    the low four bits. A half has 64 bytes: their low nibbles are its sub-blocks 0 and 1,
//                   and their high ones 2 and 3.
//   bytes 128..192  the high two bits, as bit pairs
//   bytes 192..208  the scales, as signed bytes
//   bytes 208..210  d, an f16

const CODE_BITS = 6u;
const CODES_ARE_SIGNED = false;
const ZERO_CODE = 32.0;
const DISTINCT_QUADS = 16u;
const LONGEST_RANGE = max(8u, PIECE_WIDTH);

struct Block {
    // For even and odd pieces.
    nibbles: array<ByteRange, min(PIECES, 2u)>,
    bit_pairs: ByteRange,
    scales: ByteRange,
    d: ByteRange,
}

fn fetch_block(at: u32, j: u32) -> Block {
    var block: Block;
    block.nibbles[0] = fetch_range_past(at, j / 128u * 64u + j % 64u, PIECE_WIDTH);
    if PIECES > 1u {
        block.nibbles[1] = fetch_range_past(at, j / 128u * 64u + j % 64u + 32u, PIECE_WIDTH);
    }
    block.bit_pairs = fetch_bit_pairs(at, 128u, j);
    block.scales = fetch_range_past(at, 192u + j / 128u * 8u, 8u);
    block.d = fetch_range_past(at, 208u, 2u);
    return block;
}

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    let scale = signed_byte(byte_of_piece(word_pair(block.scales), j, piece), 0u);
    return vec2f(half_in(block.d) * f32(scale), 0.0);
}

fn code_word(block: Block, j: u32, piece: u32, q: u32) -> u32 {
    let quarter = sub_block(j, piece, 4u);
    let nibbles = word_at(block.nibbles[piece % 2u], 4u * q) >> (quarter / 2u * 4u);
    return merge_nibbles(nibbles, shift_right(bit_pairs_of(block.bit_pairs, j, q), 2 * i32(piece) - 4));
}

fn code_shift(piece: u32, q: u32) -> u32 {
    return 0u;
}
