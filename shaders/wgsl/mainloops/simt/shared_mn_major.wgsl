// SIMT's workgroup memory for an operand whose vectors run along M or N. It is [buffer][k][outer],
// with PITCH quads from one line to the next, so quads are stored as they come.

var<workgroup> shared_tile: array<vec4f, BUFFERS * DEPTH * PITCH>;

fn shared_index(buffer: u32, at: vec2u) -> u32 {
    return (buffer * DEPTH + at.y) * PITCH + at.x / 4u;
}

fn store_shared(index: u32, values: vec4f) {
    shared_tile[index] = values;
}

// The quad that is `shift` quads after quad `first`.
fn read_shared(first: u32, shift: u32) -> vec4f {
    return shared_tile[first + shift];
}

fn shared_element(buffer: u32, at: vec2u) -> f32 {
    return shared_tile[shared_index(buffer, at)][at.x % 4u];
}
