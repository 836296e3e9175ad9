// A vector that runs along a block is one part of `blocks.wgsl`.

alias Data = Part;

struct Unpacked {
    code_words: array<CodeWord, VECTOR_WIDTH / 4u>,
    factors: array<vec2f, PIECES>,
    valid: u32,
}

fn fetch_data(tile: Tile, request: Request, span: Span) -> Data {
    return fetch_part(tile, span.first);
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
        word |= vec2u(code_words[2u * pair + 1u]).x;
    }
    return word;
}

fn factors_of(vector: Unpacked, piece: u32) -> vec2f {
    return vec2f(late_scale(vector.factors[piece].x, piece), vector.factors[piece].y);
}

// The codes of weights `4q` to `4q + 3`.
fn unscaled_quad(tile: Tile, vector: Unpacked, q: u32) -> vec4f {
    return code_values(vector.code_words[q], piece_of(q), q % PIECE_QUADS);
}

// Those weights themselves.
fn scaled_quad(tile: Tile, vector: Unpacked, q: u32) -> vec4f {
    let factors = vector.factors[piece_of(q)];
    return unscaled_quad(tile, vector, q) * factors.x - factors.y;
}
