// What a scheduler gives a workgroup. Loaders and stores take their bases and bounds from this, and
// never from the sizes in `params`.
//
// A scheduler supplies `fn schedule(workgroup, sizes) -> Tile`. If it GATHERS_ROWS, a tile's rows are places in a list,
// and it also supplies `fn listed_row(tile, m) -> u32`.
//
// Each of its workgroup variables takes a multiple of 16 bytes. NVIDIA's driver lays them out ahead of the main
// loop's, and loads wrong fragments from an array that is then off a 16-byte boundary.

struct Tile {
    // A folded grid has a few more workgroups than there are tiles.
    exists: bool,
    // Its index on each batch axis, from the innermost out.
    batch: vec4u,
    // Its first row and column of C.
    corner: vec2u,
    // The M, N and K of its matrices. Nothing past them may be read or written.
    bounds: vec3u,
    // Its slice of K, when K is split.
    slice: u32,
    k_begin: u32,
    k_end: u32,
    // Where groups cut K, the place in the whole K from which its own counts.
    k_origin: u32,
    // Under split math, 1 where a walk along K takes the low term of A, or of B.
    low_term: vec2u,
}

// The quotient and the remainder. Division is slow, and short kernels seldom need it.
fn divide(value: u32, divisor: u32) -> vec2u {
    // There is one return. After an early one, FXC refuses every barrier that depends on the result.
    var result = select(vec2u(value, 0u), vec2u(0u, value), value < divisor);
    if value >= divisor && divisor != 1u {
        result = vec2u(value / divisor, value % divisor);
    }
    return result;
}

// Where the tile's matrix of an operand starts in its binding.
fn base(tile: Tile, operand: View) -> u32 {
    var offset = operand.offset + tile.batch.x * operand.batch_stride;
    if DEEP_BATCH {
        offset += dot(tile.batch.yzw, vec3u(operand.batch_stride_1, operand.batch_stride_2, operand.batch_stride_3));
    }
    return offset;
}

// The index on each batch axis of the matrix that is `index`th in the batch.
fn batch_position(index: u32) -> vec4u {
    if DEEP_BATCH {
        let extents = params.batch_extents;
        let outer = vec3u(index) / vec3u(extents.x, extents.x * extents.y, extents.x * extents.y * extents.z);
        return vec4u(index, outer) % extents;
    } else {
        return vec4u(index, 0u, 0u, 0u);
    }
}

fn has_terms(tile: Tile) -> bool {
    return tile.k_begin < tile.k_end;
}

fn is_in_bounds(tile: Tile, at: vec2u) -> bool {
    return at.x < tile.bounds.x && at.y < tile.bounds.y;
}

// The element of C that is nearest to `at`.
fn clamp_to_bounds(tile: Tile, at: vec2u) -> vec2u {
    return min(at, tile.bounds.xy - 1u);
}
