// ggml's IQ1_M: 256 weights in 56 bytes. A weight is d · (2 · scale + 1) / 8 times its code.
//
//   bytes 0..32    the low eight bits of each index
//   bytes 32..48   a nibble for each 8 weights: the high three bits of its index, and whether its values move down
//   bytes 48..56   16 bits for each 64 weights: a scale of three bits for each 16, then a nibble of d, an f16

struct Block {
    lows: ByteRange,
    highs: ByteRange,
    scales: ByteRange,
}

fn fetch_block(at: u32, j: u32) -> Block {
    return Block(fetch_range(at, j / 32u * 4u, 4u), fetch_unit(at, 32u + j / 32u * 2u), fetch_range(at, 48u, 8u));
}

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    let words = word_pair(block.scales);
    let bytes_of_d = ((words >> vec2u(12u)) & vec2u(0x0Fu)) | ((words >> vec2u(24u)) & vec2u(0xF0u));
    let scales = select(words.x, words.y, j >= 128u) >> (j / 64u % 2u * 16u + j / 32u % 2u * 6u);
    let d = unpack2x16float(bytes_of_d.x | (bytes_of_d.y << 8u)).x;
    return odd_multiple(d, scales >> (3u * half_of_sub_block(j, piece)), 3u);
}

fn look_up(block: Block, j: u32, n: u32) -> u32 {
    let nibble = rest_of_unit(block.highs, j / 32u * 2u) >> (n / 2u * 4u);
    let index = ((word_at(block.lows, 0u) >> (n / 2u * 8u)) & 0xFFu) | ((nibble & 7u) << 8u);
    return iq1_quad(index, (nibble & 8u) != 0u, n);
}
