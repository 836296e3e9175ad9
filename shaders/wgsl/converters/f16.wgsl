// Gives a main loop quads of f16. If they might not fit, `guard/watched.wgsl` looks after that.
//
// Codes decode in pairs, as elements (0, 2) and (1, 3). With SWAPS_MIDDLE a quad is left in that order,
// which spares an instruction for each pair. The other operand must then have the same order.
enable f16;

alias Quad = vec4<f16>;

fn quad(tile: Tile, vector: Unpacked, q: u32, k_guard: bool) -> Quad {
    var values: vec4<f16>;
    if IS_BARE_F16 {
        values = bitcast<vec4<f16>>(vec2u(vector.data[2u * q], vector.data[2u * q + 1u]));
        values = select(values, values.xzyw, SWAPS_MIDDLE);
    } else if SCALES_IN_F16 {
        // The codes were decoded in f16, and each instruction here serves two of them.
        let factors = vec2<f16>(rescaled_factors(vector, piece_of(q)));
        values = fma(halves_in_order(unscaled_quad(tile, vector, q)), factors.xxxx, -factors.yyyy);
    } else if RESCALES {
        values = halves_in_order(term_of(tile, rescaled_quad(tile, vector, q)));
    } else {
        values = halves_in_order(scaled_quad(tile, vector, q));
    }
    // Masks take one instruction for two halves, and a thread's vectors share them.
    let masks = select(vec4u(), vec4u(0xFFFFu), is_kept(vector.valid, q, true));
    let mask = pack_halves(select(masks, masks.xzyw, SWAPS_MIDDLE));
    return select(values, bitcast<vec4<f16>>(bitcast<vec2u>(values) & mask), k_guard);
}

fn halves_in_order(values: vec4f) -> vec4<f16> {
    return vec4<f16>(select(values, values.xzyw, SWAPS_MIDDLE));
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
