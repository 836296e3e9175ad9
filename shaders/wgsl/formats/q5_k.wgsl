// ggml's Q5_K: 256 weights in 176 bytes. It is Q4_K with a fifth bit for each code.
//
//   bytes 0..16    d, dmin, the scales and the minimums, as in Q4_K
//   bytes 16..48   the fifth bits: bit `s` of byte `i` is that of weight `i` in sub-block `s`
//   bytes 48..176  the low four bits, as in Q4_K

const CODE_BITS = 5u;
const CODES_ARE_SIGNED = false;
const ZERO_CODE = 0.0;

struct Block {
    header: ByteRange,
    nibbles: ByteRange,
    fifths: ByteRange,
}

fn fetch_block(at: u32, j: u32) -> Block {
    return Block(
        fetch_range(at, 0u, 16u),
        fetch_range(at, 48u + j / 64u * 32u + j % 32u, PIECE_WIDTH),
        fetch_range(at, 16u + j % 32u, PIECE_WIDTH),
    );
}

fn code_word(block: Block, j: u32, piece: u32, q: u32) -> u32 {
    let odd = sub_block(j, piece, 2u);
    let fifths = (word_at(block.fifths, 4u * q) >> (j / 64u * 2u)) << (4u - odd);
    return merge_nibbles(word_at(block.nibbles, 4u * q) >> (4u * odd), fifths);
}

fn code_shift(piece: u32, q: u32) -> u32 {
    return 0u;
}
