// ggml's IQ3_XXS: 256 weights in 98 bytes. A weight is d · (2 · scale + 1) / 4 times its code.
//
//   bytes 0..2     d, an f16
//   bytes 2..66    the indices
//   bytes 66..98   a word for each sub-block: seven signs for each 8 weights, then a scale of four bits

struct Block {
    d: ByteRange,
    indices: ByteRange,
    signs: ByteRange,
}

fn fetch_block(at: u32, j: u32) -> Block {
    return Block(fetch_range(at, 0u, 2u), fetch_range(at, 2u + j / 32u * 8u, 8u), fetch_range(at, 66u + j / 32u * 4u, 4u));
}

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    return odd_multiple(half_in(block.d), word_at(block.signs, 0u) >> 28u, 4u);
}

fn look_up(block: Block, j: u32, n: u32) -> CodeWord {
    let signs = with_eighth_sign(word_at(block.signs, 0u) >> (n / 2u * 7u));
    return signed_quad(byte_of_eight(block.indices, n), 1u, signs, n);
}
