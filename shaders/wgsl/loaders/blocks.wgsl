// Fetches and decodes a part of one block, which is a vector that runs along it.
//
// A vector is PIECES pieces of PIECE_WIDTH neighbours. The weights of a piece share one scale and one
// minimum, and each is `code * scale - minimum`. Where weights that are 32 apart share their bytes, as the two
// nibbles of Q4_K do, a vector may take a piece of each, so that no byte is loaded twice. PIECES_INTERLEAVE
// says so. Otherwise the pieces follow each other.
//
// A format's file supplies the following, with its files of `formats/families/`. `at` is the block's address,
// and `j` is the place in the block of the vector's first weight. Offsets within a block count bytes.
//   Block                                        the byte ranges that a vector needs
//   fn fetch_block(at, j) -> Block               starts their loads, through `byte_range.wgsl`
//   fn block_factors(block, j, piece) -> vec2f   a piece's scale and minimum
//   fn code_word(block, j, piece, q) -> CodeWord the codes of a piece's quad `q`, one in each byte
//   fn code_shift(piece, q) -> u32               the bit of its byte at which each of those starts
//   LONGEST_RANGE                                the bytes of the longest range that it fetches
//   DISTINCT_QUADS                               enough leading quads that the odd ones' words, with the
//                                                scale, depend on every load. GEMV's `load_fence` uses it.
//
// A file of `formats/codes/` says what number the bits of a code stand for:
//   CodeWord                                     u32, unless the codes are wider than a byte
//   fn code_value(word, piece, q, lane) -> f32   one code. If SCALES_LATE, it may be a power of two too small.
//   fn late_scale(scale, piece) -> f32           the scale that goes with that
//   fn code_bytes(word, shift) -> u32            four codes as signed bytes

const PIECE_WIDTH = VECTOR_WIDTH / PIECES;
const PIECE_QUADS = PIECE_WIDTH / 4u;

struct Part {
    block: Block,
    j: u32,
}

// Where along K a piece starts, in the vector that is asked for at `k`. Pieces that interleave are 16 wide
// and 32 apart, so two neighbouring vectors cover their sub-blocks.
fn piece_start(k: u32, piece: u32) -> u32 {
    if PIECES_INTERLEAVE {
        return k / (32u * PIECES) * (32u * PIECES) + 32u * piece + k / VECTOR_WIDTH % 2u * 16u;
    } else {
        return k + piece * PIECE_WIDTH;
    }
}

// For pieces that may interleave: which of `count` neighbouring sub-blocks of 32 one is in. With
// as many pieces it is a constant.
fn sub_block(j: u32, piece: u32, count: u32) -> u32 {
    return j / 32u / PIECES % (count / PIECES) * PIECES + piece;
}

// For the others: which of its sub-block's eight quads a piece's quad `q` is. In a vector of 32 it is a constant.
fn quad_in_sub_block(j: u32, piece: u32, q: u32) -> u32 {
    return (j / VECTOR_WIDTH % (32u / VECTOR_WIDTH) * VECTOR_WIDTH + piece * PIECE_WIDTH) / 4u + q;
}

// The part that holds the element at (outer, k). Blocks run along the axis BLOCK_AXIS of those two.
fn fetch_part(tile: Tile, element: vec2u) -> Part {
    let strides = vec2u(view().row_stride, view().column_stride);
    let lengths = select(vec2u(BLOCK_LENGTH, 1u), vec2u(1u, BLOCK_LENGTH), BLOCK_AXIS == 1u);
    let j = piece_start(element[BLOCK_AXIS] % BLOCK_LENGTH / VECTOR_WIDTH * VECTOR_WIDTH, 0u);
    return Part(fetch_block(origin(tile) + dot(vec2u(stored_row(tile, element.x), element.y) / lengths, strides), j), j);
}

// The codes in the word of a piece's quad `q`.
fn code_values(word: CodeWord, piece: u32, q: u32) -> vec4f {
    var codes: vec4f;
    #pragma unroll
    for (var lane = 0u; lane < 4u; lane++) {
        codes[lane] = code_value(word, piece, q, lane);
    }
    return codes;
}
