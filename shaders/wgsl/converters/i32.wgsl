// Gives a main loop quads of i32, less their zero points.

alias Quad = vec4i;

fn quad(tile: Tile, vector: Unpacked, q: u32, k_guard: bool) -> Quad {
    var values: vec4i;
    #pragma unroll
    for (var lane = 0u; lane < 4u; lane++) {
        let i = 4u * q + lane;
        values[lane] = decode(vector.data[i / LANES], i % LANES) - zero_point_of(tile, vector, i);
    }
    return select(vec4i(), values, is_kept(vector.valid, q, k_guard));
}
