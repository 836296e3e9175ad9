// MMA's workgroup memory for one pass of an operand. It is laid out as the operand is, in lines
// that are PITCH elements apart. `halves.wgsl` stores to it.

var<workgroup> shared_tile: array<SharedElement, SHARED_LENGTH>;

fn shared_index(buffer: u32, at: vec2u) -> u32 {
    return dot(at, ALONG.yx) * PITCH + dot(at, ALONG) / SHARED_WIDTH;
}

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
        // The `T` form is row-major, as A is when it is K-major, and B when it is not.
        if K_MAJOR == (AXIS == 0u) {
            fragments[step % 2u][i] = coopLoadT<Fragment>(&shared_tile[index], PITCH);
        } else {
            fragments[step % 2u][i] = coopLoad<Fragment>(&shared_tile[index], PITCH);
        }
    }
}
