// ggml's TQ1_0: 256 weights in 54 bytes. A weight is d · (digit - 1). A byte is a fraction of 256, whose
// first digits in base 3 belong to weights that are far apart.
//
//   bytes 0..32    five digits each, for weights 0..160, 32 apart
//   bytes 32..48   five digits each, for weights 160..240, 16 apart
//   bytes 48..52   four digits each, for weights 240..256, 4 apart
//   bytes 52..54   d, an f16

const CODE_BITS = 2u;
const CODES_ARE_SIGNED = false;
const ZERO_CODE = 1.0;
const DISTINCT_QUADS = 8u;
const LONGEST_RANGE = PIECE_WIDTH;

struct Block {
    fractions: array<ByteRange, PIECES>,
    d: ByteRange,
}

fn fetch_block(at: u32, j: u32) -> Block {
    var block: Block;
    #pragma unroll
    for (var piece = 0u; piece < PIECES; piece++) {
        let first = j + piece * PIECE_WIDTH;
        // Each quad of the last 16 weights takes the last word of this range.
        let offset = select(select(first % 32u, 32u + first % 16u, first >= 160u), 52u - PIECE_WIDTH, first >= 240u);
        block.fractions[piece] = fetch_range(at, offset, PIECE_WIDTH);
    }
    block.d = fetch_range(at, 52u, 2u);
    return block;
}

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    return vec2f(half_in(block.d), 0.0);
}

fn power_of_three(exponent: u32) -> u32 {
    return select((0x1B090301u >> (exponent % 4u * 8u)) & 0xFFu, 81u, exponent == 4u);
}

fn code_word(block: Block, j: u32, piece: u32, q: u32) -> u32 {
    let first = j + piece * PIECE_WIDTH;
    let is_last = first >= 240u;
    let word = select(word_at(block.fractions[piece], 4u * q), word_at(block.fractions[piece], PIECE_WIDTH - 4u), is_last);
    let usual = power_of_three(select(first / 32u, first / 16u - 10u, first >= 160u));
    let power = select(usual, power_of_three(quad_in_sub_block(j, piece, q) % 4u), is_last);
    // Even and odd bytes get 16 bits each. The first product drops the earlier digits, and the second lifts
    // the next one above the point.
    let fractions = vec2u(word, word >> 8u) & vec2u(0x00FF00FFu);
    let digits = ((fractions * power) & vec2u(0x00FF00FFu)) * 3u;
    return ((digits.x >> 8u) & 0x00FF00FFu) | (digits.y & 0xFF00FF00u);
}

fn code_shift(piece: u32, q: u32) -> u32 {
    return 0u;
}
