// ggml's IQ2_XS: 256 weights in 74 bytes. A weight is d · (2 · scale + 1) / 8 times its code.
//
//   bytes 0..2     d, an f16
//   bytes 2..66    16 bits for each 8 weights: an index of nine, then seven signs
//   bytes 66..74   a scale of four bits for each 16 weights

struct Block {
    d: ByteRange,
    entries: ByteRange,
    scales: ByteRange,
}

fn fetch_block(at: u32, j: u32) -> Block {
    return Block(fetch_range(at, 0u, 2u), fetch_range(at, 2u + j / 32u * 8u, 8u), fetch_unit(at, 66u + j / 32u));
}

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    return odd_multiple(half_in(block.d), rest_of_unit(block.scales, j / 32u) >> (4u * half_of_sub_block(j, piece)), 4u);
}

fn look_up(block: Block, j: u32, n: u32) -> CodeWord {
    let words = word_pair(block.entries);
    let entry = select(words.x, words.y, n >= 4u) >> (n / 2u % 2u * 16u);
    return signed_quad(entry & 0x1FFu, 2u, with_eighth_sign(entry >> 9u), n);
}
