// Gives a main loop quads of f16. If they might not fit, `guard/watched.wgsl` looks after that.
enable f16;

alias Quad = vec4<f16>;

fn quad(tile: Tile, vector: Unpacked, q: u32, k_guard: bool) -> Quad {
    var values: vec4<f16>;
    if IS_BARE_F16 {
        values = bitcast<vec4<f16>>(vec2u(vector.data[2u * q], vector.data[2u * q + 1u]));
    } else if SCALES_IN_F16 {
        // The codes were decoded in f16 and the scale is an f16, so nothing passes through f32.
        values = vec4<f16>(unscaled_quad(tile, vector, q)) * f16(factors_of(vector, 0u).x);
    } else if GUESSES {
        values = vec4<f16>(term_of(tile, rescaled_quad(tile, vector, q)));
    } else {
        values = vec4<f16>(scaled_quad(tile, vector, q));
    }
    return select(vec4<f16>(), values, is_kept(vector.valid, q, k_guard));
}

// Under split math, the high term is the 11 bits that f16 keeps, and the low term is the rest.
fn term_of(tile: Tile, values: vec4f) -> vec4f {
    if HAS_LOW_TERM {
        let high = bitcast<vec4f>(bitcast<vec4u>(values) & vec4u(0xFFFFE000u));
        return select(high, values - high, tile.low_term[AXIS] == 1u);
    } else {
        return values;
    }
}
