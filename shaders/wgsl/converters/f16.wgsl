// Gives a main loop quads of f16. If they might not fit, `guard/watched.wgsl` looks after that.
enable f16;

alias Quad = vec4<f16>;

fn quad(tile: Tile, vector: Unpacked, q: u32, k_guard: bool) -> Quad {
    var values: vec4<f16>;
    if IS_BARE_F16 {
        values = bitcast<vec4<f16>>(vec2u(vector.data[2u * q], vector.data[2u * q + 1u]));
    } else if SCALES_IN_F16 {
        // The codes were decoded in f16, and each instruction here serves two of them.
        let factors = vec2<f16>(factors_of(vector, piece_of(q)));
        values = fma(vec4<f16>(unscaled_quad(tile, vector, q)), factors.xxxx, -factors.yyyy);
    } else if GUESSES {
        values = vec4<f16>(term_of(tile, rescaled_quad(tile, vector, q)));
    } else {
        values = vec4<f16>(scaled_quad(tile, vector, q));
    }
    // Masks take one instruction for two halves, and a thread's vectors share them.
    let mask = pack_halves(select(vec4u(), vec4u(0xFFFFu), is_kept(vector.valid, q, true)));
    return select(values, bitcast<vec4<f16>>(bitcast<vec2u>(values) & mask), k_guard);
}

// Under split math, the low term is what rounding to f16 lost.
fn term_of(tile: Tile, values: vec4f) -> vec4f {
    if HAS_LOW_TERM {
        // Some compilers take a conversion to f16 and back for no change, unless it is hidden from them.
        let high = bitcast<vec2u>(vec4<f16>(values)) | vec2u(opaque_zero());
        return select(values, values - vec4f(bitcast<vec4<f16>>(high)), tile.low_term[AXIS] == 1u);
    } else {
        return values;
    }
}
