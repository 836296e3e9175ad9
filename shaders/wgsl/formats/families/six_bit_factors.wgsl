// What Q4_K and Q5_K share: a `header` of 16 bytes, with a scale and a minimum for each of eight sub-blocks.

const DISTINCT_QUADS = 4u;
const LONGEST_RANGE = max(16u, PIECE_WIDTH);

// Word 0 is d and dmin. Sub-blocks 0..4 have their scales in the low six bits of the bytes of word 1,
// and their minimums in those of word 2. Sub-blocks 4..8 have the low four bits of both in the nibbles
// of word 3, and the high two in the top bits of words 1 and 2.
fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    let header = range_words(block.header);
    // The piece is in one of a pair of sub-blocks.
    let odd = sub_block(j, piece, 2u);
    // Each of `early` and `late` gets the pair's two scales, then its two minimums, a byte each.
    let words = header.yzw >> vec3u(j / 64u % 2u * 16u);
    let early = (words.x & 0xFFFFu) | (words.y << 16u);
    let late = merge_nibbles((words.z & 0xFFFFu) | ((words.z >> 4u) << 16u), early >> 2u);
    let own = select(late, early, j < 128u) >> (8u * odd);
    let scale_and_minimum = vec2f(field_to_float(own, 0u, 6u, false, 0.0), field_to_float(own, 16u, 6u, false, 0.0));
    return unpack2x16float(header.x) * scale_and_minimum;
}
