// What the GEMV main loops share. Each thread accumulates all TILE_M rows of COLUMNS columns, over its own
// share of K. `reduction.wgsl` then adds up the threads that share columns.

// The threads form a grid along N and K.
const THREADS_N = TILE_N / COLUMNS;
const THREADS_K = THREADS / THREADS_N;
const COLUMN_QUADS = COLUMNS / 4u;
// Quad `j` of row `r` has the index `r * COLUMN_QUADS + j`.
const THREAD_QUADS = TILE_M * COLUMN_QUADS;

// A thread takes a register tile of B at a time: COLUMNS columns, DEPTH deep.
const B_VECTORS = COLUMNS * DEPTH / B_VECTOR_WIDTH;
// From one of a thread's register tiles to its next.
const STRIDE = THREADS_K * DEPTH;

alias FetchedTile = array<BVector, B_VECTORS>;

// The one that is being multiplied. As an argument it would be copied at each use, which is slow to compile.
var<private> register_tile: array<BUnpacked, B_VECTORS>;

// This thread's place in the grid. Neighbours read neighbouring vectors of B.
fn grid_place() -> vec2u {
    if B_K_MAJOR {
        return vec2u(thread / THREADS_K, thread % THREADS_K);
    } else {
        return vec2u(thread % THREADS_N, thread / THREADS_N);
    }
}

// Where quad `index` of a thread in column `grid_column` of the grid lies in the tile.
fn quad_place(grid_column: u32, index: u32) -> vec2u {
    return vec2u(index / COLUMN_QUADS, grid_column * COLUMNS + index % COLUMN_QUADS * 4u);
}

// Without `k_guard`, the register tile must end before `k_end`, and without `n_guard` before N does.
fn fetch_register_tile(tile: Tile, k: u32, k_guard: bool, n_guard: bool) -> FetchedTile {
    const PER_LINE = dot(vec2u(COLUMNS, DEPTH), B_ALONG) / B_VECTOR_WIDTH;
    let start = vec2u(tile.corner.y + grid_place().x * COLUMNS, k);
    var vectors: FetchedTile;
    #pragma unroll
    for (var i = 0u; i < B_VECTORS; i++) {
        let shift = i / PER_LINE * B_ALONG.yx + i % PER_LINE * B_VECTOR_WIDTH * B_ALONG;
        vectors[i] = b_fetch(tile, BRequest(start, shift, k_guard, n_guard));
    }
    return vectors;
}

fn unpack_register_tile(vectors: FetchedTile) {
    #pragma unroll
    for (var i = 0u; i < B_VECTORS; i++) {
        register_tile[i] = b_unpack(vectors[i]);
    }
}

// The 4×4 block of the register tile at depth `depth` and column quad `j`, as its rows along K.
fn block_of(tile: Tile, depth: u32, j: u32, k_guard: bool) -> FourByFour {
    var lines: FourByFour;
    #pragma unroll
    for (var i = 0u; i < 4u; i++) {
        let element = select((depth + i) * COLUMNS + 4u * j, (4u * j + i) * DEPTH + depth, B_K_MAJOR);
        lines[i] = b_quad(tile, register_tile[element / B_VECTOR_WIDTH], element % B_VECTOR_WIDTH / 4u, k_guard);
    }
    return rows_along_k(lines);
}
