// ggml's IQ2_XXS: 256 weights in 66 bytes. A weight is d · (2 · scale + 1) / 8 times its code.
//
//   bytes 0..2    d, an f16
//   bytes 2..66   two words for each sub-block: its four indices, then seven signs for each and a scale of four bits

alias Block = HeaderAndCodes;

fn fetch_block(at: u32, j: u32) -> Block {
    return Block(fetch_range(at, 0u, 2u), fetch_range(at, 2u + j / 32u * 8u, 8u));
}

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    return odd_multiple(half_in(block.header), word_at(block.codes, 4u) >> 28u, 4u);
}

fn look_up(block: Block, j: u32, n: u32) -> CodeWord {
    let words = word_pair(block.codes) >> (n / 2u * vec2u(8u, 7u));
    return signed_quad(words.x & 0xFFu, 2u, with_eighth_sign(words.y), n);
}
