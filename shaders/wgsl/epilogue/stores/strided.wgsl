// What the stores at any strides share. `at` is inside the output.

// The indices of a quad's elements. Past the output's edge they repeat the last. In a gated product,
// LANES_SHARING lanes of the quad are one element.
fn indices(tile: Tile, at: vec2u) -> vec4u {
    let columns = min(at.y + vec4u(0u, 1u, 2u, 3u), vec4u(tile.bounds.y - 1u)) / LANES_SHARING;
    return base(tile, view()) + stored_row(tile, at.x) * view().row_stride + columns * view().column_stride;
}

fn load_each(index: vec4u) -> vec4u {
    return vec4u(load(index.x).x, load(index.y).x, load(index.z).x, load(index.w).x);
}
