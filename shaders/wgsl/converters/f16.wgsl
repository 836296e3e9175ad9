// Gives a main loop quads of f16.
enable f16;

alias Quad = vec4<f16>;

fn quad(tile: Tile, vector: Unpacked, q: u32, k_guard: bool) -> Quad {
    var values: vec4<f16>;
    if IS_BARE_F16 {
        values = bitcast<vec4<f16>>(vec2u(vector.data[2u * q], vector.data[2u * q + 1u]));
    } else if SCALES_IN_F16 {
        // The codes were decoded in f16 and the scale is an f16, so nothing passes through f32.
        values = vec4<f16>(unscaled_quad(tile, vector, q)) * f16(factors_of(vector, 0u).x);
    } else {
        values = vec4<f16>(scaled_quad(tile, vector, q));
    }
    return select(vec4<f16>(), values, is_kept(vector.valid, q, k_guard));
}
