// One operand of a packed main loop, which sees a vector as slots of 16 signed bytes.

const VECTOR_SLOTS = VECTOR_WIDTH / 16u;

// Where along K a slot starts, in the vector that is asked for at `k`.
fn slot_start(k: u32, slot: u32) -> u32 {
    if PIECES > 1u {
        return piece_start(k, slot);
    } else {
        return k + 16u * slot;
    }
}

fn slot_codes(tile: Tile, vector: Unpacked, slot: u32, k_guard: bool) -> vec4u {
    var words: vec4u;
    #pragma unroll
    for (var q = 0u; q < 4u; q++) {
        words[q] = quad(tile, vector, 4u * slot + q, k_guard && AXIS == 0u);
    }
    return words;
}

// For weights: the scale, and then any minimum, or else what to take from each byte.
fn slot_factors(tile: Tile, vector: Unpacked, slot: u32) -> vec2f {
    let factors = factors_of(vector, piece_of(4u * slot));
    if IS_BLOCKS || HAS_MINIMUMS {
        return factors;
    } else {
        return vec2f(factors.x, f32(zero_point_of(tile, vector, 0u) - SHIFT));
    }
}
