// ggml's Q3_K: 256 weights in 110 bytes. A weight is d · (scale - 32) · (code - 4), with a scale for each 16.
//
//   bytes 0..32     the third bits: bit `s` of byte `i` is that of weight `i` in sub-block `s`
//   bytes 32..96    the low two bits, as bit pairs
//   bytes 96..104   the scales' low four bits: those of the block's first half in the low nibbles
//   bytes 104..108  their high two bits: those of scales `i`, `i + 4`, `i + 8` and `i + 12` in byte `i`
//   bytes 108..110  d, an f16

const CODE_BITS = 3u;
const CODES_ARE_SIGNED = false;
const ZERO_CODE = 4.0;
const DISTINCT_QUADS = 4u;
const LONGEST_RANGE = max(14u, PIECE_WIDTH);

struct Block {
    thirds: ByteRange,
    bit_pairs: ByteRange,
    scales: ByteRange,
}

fn fetch_block(at: u32, j: u32) -> Block {
    return Block(fetch_range_past(at, j % 32u, PIECE_WIDTH), fetch_bit_pairs(at, 32u, j), fetch_range_past(at, 96u, 14u));
}

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    let words = range_words(block.scales);
    let own = words.xyz >> vec3u(j / 128u * 4u);
    let scales = vec2u(merge_nibbles(own.x, own.z << 4u), merge_nibbles(own.y, own.z << 2u));
    return vec2f(unpack2x16float(words.w).x * field_to_float(byte_of_piece(scales, j, piece), 0u, 6u, false, 32.0), 0.0);
}

// Sub-blocks that are two apart share a word, with a nibble of each byte each.
fn code_word(block: Block, j: u32, piece: u32, q: u32) -> u32 {
    let thirds = word_at(block.thirds, 4u * q) >> (j / 128u * 4u);
    let spread = (thirds & 0x03030303u) | ((thirds << 2u) & 0xFCFCFCFCu);
    let odd = sub_block(j, piece, 4u) % 2u;
    let both = ((word_at(block.bit_pairs, 4u * q) >> (2u * odd)) & 0x33333333u) | ((spread << (2u - odd)) & 0xCCCCCCCCu);
    return both >> (sub_block(j, 0u, 4u) / 2u * 4u);
}

fn code_shift(piece: u32, q: u32) -> u32 {
    return piece / 2u * 4u;
}
