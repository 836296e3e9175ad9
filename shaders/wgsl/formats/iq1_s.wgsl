// ggml's IQ1_S: 256 weights in 50 bytes. A weight is d · (2 · scale + 1) / 8 times its code.
//
//   bytes 0..2     d, an f16
//   bytes 2..34    the low eight bits of each index
//   bytes 34..50   16 bits for each sub-block: the high three of its four indices, a scale of three, and
//                  whether its values move down

struct Block {
    d: ByteRange,
    lows: ByteRange,
    highs: ByteRange,
}

fn fetch_block(at: u32, j: u32) -> Block {
    return Block(fetch_range(at, 0u, 2u), fetch_range(at, 2u + j / 32u * 4u, 4u), fetch_range(at, 34u + j / 32u * 2u, 2u));
}

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    return odd_multiple(half_in(block.d), word_at(block.highs, 0u) >> 12u, 3u);
}

fn look_up(block: Block, j: u32, n: u32) -> u32 {
    let highs = word_at(block.highs, 0u);
    let index = ((word_at(block.lows, 0u) >> (n / 2u * 8u)) & 0xFFu) | (((highs << 8u) >> (n / 2u * 3u)) & 0x700u);
    return iq1_quad(index, (highs & 0x8000u) != 0u, n);
}
