// MMA's workgroup memory for one pass of an operand, and its fragments.

var<workgroup> shared_tile: array<SharedElement, BUFFER_LENGTH>;

fn shared_element(buffer: u32, at: vec2u) -> f32 {
    if SHARED_WIDTH == 4u {
        return f32(shared_tile[shared_index(buffer, at)][dot(at, ALONG) % 4u]);
    } else {
        return f32(shared_tile[shared_index(buffer, at)]);
    }
}

// This subgroup's fragments for one step along K. There are two sets, which take turns: one is read from
// workgroup memory while the other is multiplied.
const FRAGMENTS = STAGED_OUTER / (SIDE * SUBGROUPS[AXIS]);
var<private> fragments: array<array<Fragment, FRAGMENTS>, 2>;

fn read_fragments(step: u32) {
    let first = shared_index(0u, vec2u(first_fragment()[AXIS], 0u));
    #pragma unroll
    for (var i = 0u; i < FRAGMENTS; i++) {
        let index = first + shared_index(0u, vec2u(i * SIDE * SUBGROUPS[AXIS], step * SIDE));
        fragments[step % 2u][i] = load_fragment(index);
    }
}
