// SIMT's workgroup memory for an operand whose vectors run along M or N. It is [buffer][k][outer],
// with PITCH quads from one line to the next, so quads are stored as they come.

var<workgroup> shared_tile: array<array<array<vec4f, PITCH>, DEPTH>, BUFFERS>;

fn shared_index(buffer: u32, at: vec2u) -> vec3u {
    return vec3u(buffer, at.y, at.x / 4u);
}

fn store_shared(index: vec3u, values: vec4f) {
    shared_tile[index.x][index.y][index.z] = values;
}

// Quad `i` of the register tile at `place_in_grid`.
fn read_shared(buffer: u32, depth: u32, i: u32, place_in_grid: u32) -> vec4f {
    let quad_in_line = place_in_grid + i * GRID[AXIS];
    return shared_tile[buffer][depth][quad_in_line];
}

fn shared_element(buffer: u32, at: vec2u) -> f32 {
    return shared_tile[buffer][at.y][at.x / 4u][at.x % 4u];
}
