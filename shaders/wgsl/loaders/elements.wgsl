// Decodes a vector of a format without blocks, with any scales, zero points and offsets from tables.
//
// Such a format packs LANES elements of BITS bits in a word, and its file supplies:
//   Value                                     f32 or i32
//   fn decode(word, lane) -> Value            one element
//   fn decode_minus(word, lane, zero_point)   the same less a zero point, as an f32, if it can be A's or B's
//   fn encode(x) -> vec4u                     the bits of four elements, if it can be C's type

// Data stays in words until it is decoded: a float load may rewrite bits that spell NaN.
alias Data = array<u32, (VECTOR_WIDTH + LANES - 1u) / LANES>;
alias Unpacked = Vector;

fn unpack(vector: Vector) -> Unpacked {
    if HAS_HALVES_APART {
        return Vector(vector.span, vector.valid, interleaved(vector.data), vector.entries);
    } else {
        return vector;
    }
}

// The same vector, with zeros for the elements past `k_end`.
fn cleared(vector: Vector) -> Vector {
    var result = vector;
    #pragma unroll
    for (var i = 0u; i < VECTOR_WIDTH; i++) {
        result.data[i / LANES] &= ~select(MASK << (i % LANES * BITS), 0u, i < vector.valid);
    }
    return result;
}

// A word that is not known until the vector's loads have arrived.
fn witness(vector: Unpacked) -> u32 {
    return vector.data[0];
}

fn entries_of(tile: Tile, vector: Unpacked, i: u32) -> Entries {
    if UNIFORM_TABLES {
        return vector.entries;
    } else {
        return fetch_entries(tile, vector.span, i);
    }
}

// An integer zero point is subtracted exactly, as the element is decoded.
fn zero_point_of(tile: Tile, vector: Unpacked, i: u32) -> i32 {
    if HAS_ZERO_POINTS {
        return zero_value(entries_of(tile, vector, i).zero_point);
    } else {
        return 0;
    }
}

// The scale, and a minimum as a block would have, which stands for any offset and float zero point.
fn factors_in(entries: Entries) -> vec2f {
    var factors = vec2f(1.0, 0.0);
    if HAS_SCALES {
        factors.x = scale_value(entries.scale);
    } else if HAS_MINIMUMS {
        // With no product between them, a compiler may add the minimum to the power of two that
        // `field_to_float` subtracts, which rounds it.
        factors.x += bitcast<f32>(opaque_zero());
    }
    if HAS_FLOAT_ZERO_POINTS {
        factors.y = zero_value(entries.zero_point) * factors.x;
    }
    if HAS_OFFSETS {
        factors.y -= offset_value(entries.offset);
    }
    return factors;
}

// Those that all the elements share. It needs UNIFORM_TABLES.
fn unpack_factors(vector: Vector, piece: u32) -> vec2f {
    return factors_in(vector.entries);
}

fn factors_of(vector: Unpacked, piece: u32) -> vec2f {
    return unpack_factors(vector, piece);
}

// Elements `4q` to `4q + 3`, less their integer zero points.
fn unscaled_quad(tile: Tile, vector: Unpacked, q: u32) -> vec4f {
    var words = vector.data;
    var zero_point = 0;
    var values: vec4f;
    #pragma unroll
    for (var lane = 0u; lane < 4u; lane++) {
        let i = 4u * q + lane;
        if HAS_ZERO_POINTS {
            zero_point = zero_point_of(tile, vector, i);
        }
        if LEAVES_BIAS_GAP {
            values[lane] = unpack2x16float(to_halves(words[i / LANES], i % LANES))[i % LANES / (LANES / 2u)];
        } else {
            values[lane] = decode_minus(words[i / LANES], i % LANES, zero_point);
        }
    }
    return values;
}

// The same, with their factors applied.
fn scaled_quad(tile: Tile, vector: Unpacked, q: u32) -> vec4f {
    var values = unscaled_quad(tile, vector, q);
    if (HAS_SCALES || HAS_MINIMUMS) && UNIFORM_TABLES {
        let factors = factors_of(vector, 0u);
        values = values * factors.x - factors.y;
    } else if HAS_SCALES || HAS_MINIMUMS {
        #pragma unroll
        for (var lane = 0u; lane < 4u; lane++) {
            let factors = factors_in(entries_of(tile, vector, 4u * q + lane));
            values[lane] = values[lane] * factors.x - factors.y;
        }
    }
    return values;
}
