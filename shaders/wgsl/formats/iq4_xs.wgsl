// ggml's IQ4_XS: 256 weights in 136 bytes, as eight sub-blocks of 32.
// A weight is d · (scale - 32) times the level that its code picks, with the scale of its sub-block.
//
//   bytes 0..2    d, an f16
//   bytes 2..4    the high two bits of each scale
//   bytes 4..8    their low four bits
//   bytes 8..136  the codes, laid out in each sub-block as in IQ4_NL

const HEADER_BYTES = 8u;

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    let d_and_highs = word_at(block.header, 0u);
    let scale = merge_nibbles(word_at(block.header, 4u) >> (j / 32u * 4u), d_and_highs >> (12u + j / 32u * 2u));
    return vec2f(unpack2x16float(d_and_highs).x * field_to_float(scale, 0u, 6u, false, 32.0), 0.0);
}
