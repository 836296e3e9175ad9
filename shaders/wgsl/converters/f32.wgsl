// Gives a main loop quads of f32.

alias Quad = vec4f;

fn quad(tile: Tile, vector: Unpacked, q: u32, k_guard: bool) -> Quad {
    var values: vec4f;
    if SCALES_LATE {
        // The main loop applies `factors_of` once to the sum of a piece, and not to each element.
        values = unscaled_quad(tile, vector, q);
    } else {
        values = scaled_quad(tile, vector, q);
    }
    return select(vec4f(), values, is_kept(vector.valid, q, k_guard));
}
