// The scale and the minimum of one sub-block of Q4_K or Q5_K, from the block's first 16 bytes.
// Weight `j` of the block lies in a pair of sub-blocks, and `odd` picks the second of them.
//
// Word 0 is d and dmin. Sub-blocks 0..4 have their scales in the low six bits of the bytes of word 1,
// and their minimums in those of word 2. Sub-blocks 4..8 have the low four bits of both in the nibbles
// of word 3, and the high two in the top bits of words 1 and 2.
fn six_bit_factors(header: vec4u, j: u32, odd: u32) -> vec2f {
    // Each of `early` and `late` gets the pair's two scales, then its two minimums, a byte each.
    let words = header.yzw >> vec3u(j / 64u % 2u * 16u);
    let early = (words.x & 0xFFFFu) | (words.y << 16u);
    let late = merge_nibbles((words.z & 0xFFFFu) | ((words.z >> 4u) << 16u), early >> 2u);
    let own = select(late, early, j < 128u) >> (8u * odd);
    let scale_and_minimum = vec2f(field_to_float(own, 0u, 6u, false, 0.0), field_to_float(own, 16u, 6u, false, 0.0));
    return unpack2x16float(header.x) * scale_and_minimum;
}
