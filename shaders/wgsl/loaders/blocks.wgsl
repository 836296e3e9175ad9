// Fetches and decodes a vector of a block format. Blocks run along K, and a vector lies in one block.
//
// A vector is PIECES pieces of PIECE_WIDTH neighbours. The weights of a piece share one scale and one
// minimum, and each is `(code - ZERO_CODE) * scale - minimum`. Usually there is one piece. Where weights
// that are 32 apart share their bytes, as the two nibbles of Q4_K do, a vector may take several, so that no
// byte is loaded twice.
//
// A format's file supplies the following, with its file of `formats/families/` if it has one. `at` is the
// block's address, in units of two bytes, and `j` is the place in the block of the vector's first weight.
// Offsets within a block count bytes.
//   CODE_BITS, CODES_ARE_SIGNED, ZERO_CODE
//   Block                                        the byte ranges that a vector needs
//   fn fetch_block(at, j) -> Block               starts their loads, through `byte_range.wgsl`
//   fn block_factors(block, j, piece) -> vec2f   a piece's scale and minimum
//   fn code_word(block, j, piece, q) -> u32      the codes of a piece's quad `q`, one in each byte
//   fn code_shift(piece, q) -> u32               the bit of its byte at which each of those starts
//   LONGEST_RANGE                                the bytes of the longest range that it fetches
//   DISTINCT_QUADS                               enough leading quads that the odd ones' words, with the
//                                                scale, depend on every load. GEMV's `load_fence` uses it.

const PIECE_WIDTH = VECTOR_WIDTH / PIECES;
const PIECE_QUADS = PIECE_WIDTH / 4u;
const CODES_ARE_SUBNORMAL = SCALES_LATE && HAS_MINIMUMS;

struct Data {
    block: Block,
    j: u32,
}

struct Unpacked {
    code_words: array<u32, VECTOR_WIDTH / 4u>,
    factors: array<vec2f, PIECES>,
    valid: u32,
}

// Where along K a piece starts, in the vector that is asked for at `k`. Pieces are 16 wide and 32 apart,
// so two neighbouring vectors interleave to cover their sub-blocks.
fn piece_start(k: u32, piece: u32) -> u32 {
    if PIECES == 1u {
        return k;
    } else {
        return k / (32u * PIECES) * (32u * PIECES) + 32u * piece + k / VECTOR_WIDTH % 2u * 16u;
    }
}

// Which of `count` neighbouring sub-blocks of 32 a piece is in. With as many pieces it is a constant.
fn sub_block(j: u32, piece: u32, count: u32) -> u32 {
    return j / 32u / PIECES % (count / PIECES) * PIECES + piece;
}

fn fetch_data(tile: Tile, request: Request, span: Span) -> Data {
    let strides = vec2u(view().row_stride, view().column_stride);
    let at = base(tile, view()) + dot(span.first / vec2u(1u, BLOCK_LENGTH), strides);
    let j = piece_start(span.first.y % BLOCK_LENGTH / VECTOR_WIDTH * VECTOR_WIDTH, 0u);
    return Data(fetch_block(at, j), j);
}

// A piece's scale and minimum.
fn unpack_factors(vector: Vector, piece: u32) -> vec2f {
    return block_factors(vector.data.block, vector.data.j, piece);
}

fn unpack(vector: Vector) -> Unpacked {
    var unpacked: Unpacked;
    #pragma unroll
    for (var piece = 0u; piece < PIECES; piece++) {
        unpacked.factors[piece] = unpack_factors(vector, piece);
        #pragma unroll
        for (var q = 0u; q < PIECE_QUADS; q++) {
            unpacked.code_words[piece * PIECE_QUADS + q] = code_word(vector.data.block, vector.data.j, piece, q);
        }
    }
    unpacked.valid = vector.valid;
    return unpacked;
}

// A word that is not known until the vector's loads have arrived. A load holds two quads or more.
fn witness(vector: Unpacked) -> u32 {
    var word = bitcast<u32>(vector.factors[0].x);
    var code_words = vector.code_words;
    #pragma unroll
    for (var pair = 0u; pair < min(DISTINCT_QUADS, VECTOR_WIDTH / 4u) / 2u; pair++) {
        word |= code_words[2u * pair + 1u];
    }
    return word;
}

fn factors_of(vector: Unpacked, piece: u32) -> vec2f {
    if CODES_ARE_SUBNORMAL {
        return vector.factors[piece] * vec2f(power_of_two(24 - i32(code_shift(piece, 0u))), 1.0);
    } else {
        return vector.factors[piece];
    }
}

// Codes with nothing to subtract are fastest to convert as the bits of subnormal halves. That divides
// them by a power of two, which `factors_of` puts back.
fn code(word: u32, piece: u32, q: u32, lane: u32) -> f32 {
    let place = 8u * lane + code_shift(piece, q);
    if CODES_ARE_SUBNORMAL {
        let kept = code_shift(piece, 0u);
        let masks = (((1u << CODE_BITS) - 1u) << kept) * 0x10001u;
        return unpack2x16float((word >> (place % 16u - kept)) & masks)[place / 16u];
    } else {
        return field_to_float(word, place, CODE_BITS, CODES_ARE_SIGNED, ZERO_CODE);
    }
}

// The codes of weights `4q` to `4q + 3`, less ZERO_CODE.
fn unscaled_quad(tile: Tile, vector: Unpacked, q: u32) -> vec4f {
    let word = vector.code_words[q];
    var codes: vec4f;
    #pragma unroll
    for (var lane = 0u; lane < 4u; lane++) {
        codes[lane] = code(word, piece_of(q), q % PIECE_QUADS, lane);
    }
    return codes;
}

// Those weights themselves.
fn scaled_quad(tile: Tile, vector: Unpacked, q: u32) -> vec4f {
    let factors = vector.factors[piece_of(q)];
    return unscaled_quad(tile, vector, q) * factors.x - factors.y;
}
