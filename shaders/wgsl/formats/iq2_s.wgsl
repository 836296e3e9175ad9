// ggml's IQ2_S: 256 weights in 82 bytes. A weight is d · (2 · scale + 1) / 8 times its code.
//
//   bytes 0..2     d, an f16
//   bytes 2..34    the low eight bits of each index
//   bytes 34..66   the signs
//   bytes 66..74   the high two bits of each index
//   bytes 74..82   a scale of four bits for each 16 weights

struct Block {
    d: ByteRange,
    lows: ByteRange,
    signs: ByteRange,
    highs: ByteRange,
    scales: ByteRange,
}

fn fetch_block(at: u32, j: u32) -> Block {
    return Block(
        fetch_range(at, 0u, 2u),
        fetch_range(at, 2u + j / 32u * 4u, 4u),
        fetch_range(at, 34u + j / 32u * 4u, 4u),
        fetch_unit(at, 66u + j / 32u),
        fetch_unit(at, 74u + j / 32u),
    );
}

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    return odd_multiple(half_in(block.d), rest_of_unit(block.scales, j / 32u) >> (4u * half_of_sub_block(j, piece)), 4u);
}

fn look_up(block: Block, j: u32, n: u32) -> CodeWord {
    let low = (word_at(block.lows, 0u) >> (n / 2u * 8u)) & 0xFFu;
    let high = (rest_of_unit(block.highs, j / 32u) << (8u - n / 2u * 2u)) & 0x300u;
    return signed_quad(low | high, 2u, word_at(block.signs, 0u) >> (n / 2u * 8u), n);
}
