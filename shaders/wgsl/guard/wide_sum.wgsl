// The wide path for one quad of C. `a_wide` and `b_wide` are loaders of A and B as the caller gave
// them, which decode to f32.

// The part of the quad's sum that falls to one of `team` threads, which take turns along K.
fn wide_sum(tile: Tile, at: vec2u, member: u32, team: u32) -> vec4f {
    var sum = vec4f();
    for (var k = tile.k_begin + 4u * member; k < tile.k_end; k += 4u * team) {
        let row = a_wide_quad_at(tile, vec2u(at.x, k));
        #pragma unroll
        for (var j = 0u; j < 4u; j++) {
            sum[j] += dot(row, b_wide_quad_at(tile, vec2u(at.y + j, k)));
        }
    }
    return sum;
}
