// The staged GEMV main loop, for 8 rows or more with no matrix units. A is converted once and shared
// through workgroup memory. That frees the registers in which the next K tile of B is prefetched.

const STAGERS = THREADS;
const IN_FLIGHT = TILE_K / STRIDE;

// The threads along K read neighbouring quads of it together.
var<workgroup> shared_rows: array<vec4f, TILE_M * TILE_K / 4u>;

fn stager() -> u32 {
    return thread;
}

fn shared_index(buffer: u32, at: vec2u) -> u32 {
    let quad_in_share = at.y / STRIDE * (DEPTH / 4u) + at.y % DEPTH / 4u;
    return at.x * (TILE_K / 4u) + quad_in_share * THREADS_K + at.y % STRIDE / DEPTH;
}

fn store_shared(index: u32, values: vec4f) {
    shared_rows[index] = values;
}

struct KTile {
    of_a: AStaged,
    of_b: array<FetchedTile, IN_FLIGHT>,
}

fn fetch_k_tile(tile: Tile, k: u32) -> KTile {
    var k_tile: KTile;
    #pragma unroll
    for (var i = 0u; i < IN_FLIGHT; i++) {
        k_tile.of_b[i] = fetch_register_tile(tile, k + grid_place().y * DEPTH + i * STRIDE, true, true);
    }
    k_tile.of_a = a_fetch_staged(tile, vec2u(tile.corner.x, k), vec2u(), true);
    return k_tile;
}

// For register tile `i` of the K tile that is staged.
fn multiply(tile: Tile, i: u32) {
    #pragma unroll
    for (var q = 0u; q < DEPTH / 4u; q++) {
        var blocks: array<FourByFour, COLUMN_QUADS>;
        #pragma unroll
        for (var j = 0u; j < COLUMN_QUADS; j++) {
            blocks[j] = block_of(tile, 4u * q, j, false);
        }
        #pragma unroll
        for (var index = 0u; index < THREAD_QUADS; index++) {
            let at = vec2u(index / COLUMN_QUADS, i * STRIDE + 4u * q);
            let row = shared_rows[shared_index(0u, at) + grid_place().y];
            let sum = accumulators[index / ROUND_QUADS][index % ROUND_QUADS];
            accumulators[index / ROUND_QUADS][index % ROUND_QUADS] = add_block_product(sum, row, blocks[index % COLUMN_QUADS]);
        }
    }
}

fn accumulate(tile: Tile) {
    var next = fetch_k_tile(tile, tile.k_begin);
    for (var k = tile.k_begin; k < tile.k_end; k += TILE_K) {
        var current = next;
        if B_HAS_NAN {
            // Past the end of K, A is zero. So B need only be finite, which nothing but floats can fail to be.
            if k + TILE_K > tile.k_end {
                #pragma unroll
                for (var v = 0u; v < IN_FLIGHT * B_VECTORS; v++) {
                    current.of_b[v / B_VECTORS][v % B_VECTORS] = b_cleared(current.of_b[v / B_VECTORS][v % B_VECTORS]);
                }
            }
        }
        workgroupBarrier();
        a_store_staged(tile, current.of_a, 0u, 0u, true);
        workgroupBarrier();
        next = fetch_k_tile(tile, k + TILE_K);
        #pragma unroll
        for (var i = 0u; i < IN_FLIGHT; i++) {
            unpack_register_tile(current.of_b[i]);
            multiply(tile, i);
        }
    }
}
