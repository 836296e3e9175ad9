// Fetches and decodes a vector of a block format. Blocks run along K, and a vector lies in one block.
//
// A vector is PIECES pieces of PIECE_WIDTH neighbours. The weights of a piece share one scale and one
// minimum, and each is `code * scale - minimum`. Usually there is one piece. Where weights that are 32
// apart share their bytes, as the two nibbles of Q4_K do, a vector may take several, so that no byte is
// loaded twice.
//
// A format's file supplies the following. `at` is the block's address, in units of two bytes, and `j` is
// the place in the block of the vector's first weight. Offsets within a block count bytes.
//   Block                                        the byte ranges that a vector needs
//   fn fetch_block(at, j) -> Block               starts their loads, through `byte_range.wgsl`
//   fn block_factors(block, j, piece) -> vec2f   a piece's scale and minimum
//   fn code_word(block, j, piece, q) -> u32      the codes of a piece's quad `q`, one in each byte
//   fn code(word, piece, i) -> f32               the code of the piece's weight `i`, from its quad's word
//   LONGEST_RANGE                                the bytes of the longest range that it fetches
//   DISTINCT_QUADS                               enough leading quads that the odd ones' words, with the
//                                                scale, depend on every load. GEMV's `load_fence` uses it.

const PIECE_WIDTH = VECTOR_WIDTH / PIECES;
const PIECE_QUADS = PIECE_WIDTH / 4u;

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
    return vector.factors[piece];
}

// The codes of weights `4q` to `4q + 3`.
fn unscaled_quad(tile: Tile, vector: Unpacked, q: u32) -> vec4f {
    let word = vector.code_words[q];
    let piece = piece_of(q);
    let i = q % PIECE_QUADS * 4u;
    return vec4f(code(word, piece, i), code(word, piece, i + 1u), code(word, piece, i + 2u), code(word, piece, i + 3u));
}

// Those weights themselves.
fn scaled_quad(tile: Tile, vector: Unpacked, q: u32) -> vec4f {
    let factors = vector.factors[piece_of(q)];
    return unscaled_quad(tile, vector, q) * factors.x - factors.y;
}
