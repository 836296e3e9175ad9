// The loader of A or B. It sees a matrix [outer, k], where the outer axis is M for A and N for B, and
// fetches it in vectors of VECTOR_WIDTH neighbours. They lie along K if K_MAJOR, and else along the
// outer axis.
//
// A main loop takes three steps, so that it can start its loads early and wait for them late:
//   fetch(...) -> Vector          starts the loads                      here
//   unpack(vector) -> Unpacked    what the vector's quads share         elements.wgsl, or a file for blocks
//   quad(tile, unpacked, q, ...)  four numbers to multiply              a file of converters/
//
// A loader never reads outside its binding. Past the outer edge it gives other data, which reaches
// only accumulators that are never stored. Past the tile's `k_end` it gives zeros.

// If SCALES_LATE, the main loop scales the sum of a piece, and not each element. With LEAVES_BIAS_GAP it then
// gets minifloats that are 2^BIAS_GAP too small, and makes up for that too.

// One step along a vector, as (outer, k).
const ALONG = vec2u(u32(!K_MAJOR), u32(K_MAJOR));

// A vector to fetch, which starts at `start + shift`. Vectors with one `start` and constant shifts share
// most of their address arithmetic.
struct Request {
    start: vec2u,
    shift: vec2u,
    // Whether it may reach past `k_end`, and past the outer edge. Both are constants at each call, so
    // a fetch that is known to be inside pays for no guards.
    k_guard: bool,
    outer_guard: bool,
}

// Where a vector lies once its guards have moved it inside, as (outer, k).
struct Span {
    first: vec2u,
    // No element of it is past this.
    limit: vec2u,
}

struct Vector {
    span: Span,
    // How many of its elements are before `k_end`.
    valid: u32,
    data: Data,
    // With UNIFORM_TABLES, the one entry of each table that all of its elements share.
    entries: Entries,
}

// An element's entry in each table that the operand has. Its value is `(code - zero point) · scale + offset`.
struct Entries {
    zero_point: vec2u,
    scale: vec2u,
    offset: vec2u,
}

fn fetch(tile: Tile, request: Request) -> Vector {
    let at = request.start + request.shift;
    let guards = vec2(request.outer_guard, request.k_guard);
    let limit = select(vec2u(0xFFFFFFFFu), vec2u(tile.bounds[AXIS], tile.k_end) - 1u, guards);

    var vector: Vector;
    vector.span = Span(select(at, min(at, limit - limit % VECTOR_WIDTH * ALONG), guards), limit);
    if K_MAJOR {
        vector.valid = tile.k_end - min(at.y, tile.k_end);
    } else {
        vector.valid = select(0u, VECTOR_WIDTH, at.y < tile.k_end);
    }
    if HAS_TWIN {
        // Past the edge a column stays odd or even, so that the compiler may know which.
        vector.span.first.x = (vector.span.first.x & ~1u) | (at.x % 2u);
        choose_column(at.x);
    }
    vector.data = fetch_data(tile, request, vector.span);
    if HAS_TABLES && UNIFORM_TABLES {
        vector.entries = fetch_entries(tile, vector.span, 0u);
    }
    return vector;
}

// For element `i` of a vector.
fn fetch_entries(tile: Tile, span: Span, i: u32) -> Entries {
    var entries: Entries;
    if HAS_ZERO_POINTS || HAS_FLOAT_ZERO_POINTS {
        entries.zero_point = zero_fetch(tile, table_point(span, i));
    }
    if HAS_SCALES {
        entries.scale = scale_fetch(tile, table_point(span, i));
    }
    if HAS_OFFSETS {
        entries.offset = offset_fetch(tile, table_point(span, i));
    }
    return entries;
}

// All three steps with both guards, for the quad that starts at (outer, k). It needs vectors of 4.
fn quad_at(tile: Tile, at: vec2u) -> Quad {
    return quad(tile, unpack(fetch(tile, Request(at, vec2u(), true, true))), 0u, true);
}

// The piece of a vector that holds quad `q`.
fn piece_of(q: u32) -> u32 {
    return q / (VECTOR_WIDTH / 4u / PIECES);
}

// Element `i` of a vector, as (outer, k).
fn position(span: Span, i: u32) -> vec2u {
    if HAS_TWIN && K_MAJOR {
        return vec2u(span.first.x, min(span.first.y + i, span.limit.y));
    } else {
        return min(span.first + i * ALONG, span.limit);
    }
}

// The same, as the (m, n, k) at which its scale and zero point are read.
fn table_point(span: Span, i: u32) -> vec3u {
    let at = position(span, i);
    return vec3u(at.x * vec2u(1u - AXIS, AXIS), at.y);
}

// Which elements of quad `q` to keep: under a guard, only those before `k_end`.
fn is_kept(valid: u32, q: u32, k_guard: bool) -> vec4<bool> {
    return select(vec4(true), 4u * q + vec4u(0u, 1u, 2u, 3u) < vec4u(valid), k_guard);
}
