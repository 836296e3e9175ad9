// ggml's IQ3_S: 256 weights in 110 bytes. A weight is d · (2 · scale + 1) times its code.
//
//   bytes 0..2       d, an f16
//   bytes 2..66      the low eight bits of each index
//   bytes 66..74     the ninth bits
//   bytes 74..106    the signs
//   bytes 106..110   a scale of four bits for each sub-block

struct Block {
    d: ByteRange,
    lows: ByteRange,
    ninths: ByteRange,
    signs: ByteRange,
    scales: ByteRange,
}

fn fetch_block(at: u32, j: u32) -> Block {
    return Block(
        fetch_range(at, 0u, 2u),
        fetch_range(at, 2u + j / 32u * 8u, 8u),
        fetch_unit(at, 66u + j / 32u),
        fetch_range(at, 74u + j / 32u * 4u, 4u),
        fetch_unit(at, 106u + j / 64u),
    );
}

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    return odd_multiple(half_in(block.d), rest_of_unit(block.scales, j / 64u) >> (j / 32u % 2u * 4u), 4u);
}

fn look_up(block: Block, j: u32, n: u32) -> CodeWord {
    let index = byte_of_eight(block.lows, n) | ((rest_of_unit(block.ninths, j / 32u) << (8u - n)) & 0x100u);
    return signed_quad(index, 1u, word_at(block.signs, 0u) >> (n / 2u * 8u), n);
}
