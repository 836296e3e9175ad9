// The sliced-K main loop, for few rows on matrix units. Each subgroup multiplies the whole tile over a
// share of K that is its own, so subgroups never wait for each other until their sums meet at the end.
//
// For each DEPTH of its share, a subgroup takes A into fragments, and then streams B past them. Both go
// through a small buffer of the subgroup's own, in blocks of SIDE lines.

const STEPS = DEPTH / SIDE;

// Each subgroup has BUFFERS buffers, of one block each.
var<workgroup> shared_tile: array<SharedElement, SUBGROUP_COUNT * BUFFERS * BUFFER_LENGTH>;

var<private> a_fragments: array<array<AFragment, STEPS>, A_FRAGMENTS>;
// The blocks that are on their way from storage. Only AHEAD of B's are at any time.
var<private> a_prefetched: array<AStaged, A_FRAGMENTS>;
var<private> b_prefetched: array<BStaged, B_FRAGMENTS>;

// Each subgroup's crew stages its blocks.
const STAGERS = CREW_SIZE;

fn stager() -> u32 {
    return place_in_crew();
}

fn sample_start(tile: Tile) -> u32 {
    return tile.k_begin + crew() * DEPTH;
}

// Readies a buffer of this subgroup's for block `number` of a step, and gives it.
fn begin_block(number: u32) -> u32 {
    // Where two buffers take turns, the barrier of the block between is enough.
    if BUFFERS == 1u || (number == 0u && (A_FRAGMENTS + B_FRAGMENTS) % 2u == 1u) {
        wait_for_crew();
    }
    return crew() * BUFFERS + number % BUFFERS;
}

// Where this subgroup's fragment for one step of block `number` starts. A and B are laid out alike.
fn fragment_index(number: u32, step: u32) -> u32 {
    return a_shared_index(subgroup % SUBGROUP_COUNT * BUFFERS + number % BUFFERS, vec2u(0u, step * SIDE));
}

fn prefetch_a(tile: Tile, k: u32, i: u32) {
    a_prefetched[i] = a_fetch_staged(tile, vec2u(tile.corner.x, k), vec2u(i * SIDE, 0u), true);
}

fn prefetch_b(tile: Tile, k: u32, j: u32) {
    b_prefetched[j] = b_fetch_staged(tile, vec2u(tile.corner.y, k), vec2u(j * SIDE, 0u), true);
}

fn read_a(tile: Tile, k: u32, i: u32) {
    a_store_staged(tile, a_recounted(tile, a_prefetched[i], k), begin_block(i), 0u, true);
    if A_IS_WATCHED {
        a_watch(tile, a_prefetched[i]);
    }
    prefetch_a(tile, k + TILE_K, i);
    wait_for_crew();
    if multiplies() {
        #pragma unroll
        for (var step = 0u; step < STEPS; step++) {
            a_fragments[i][step] = a_load_fragment(fragment_index(i, step));
        }
    }
}

fn multiply_by_b(tile: Tile, k: u32, j: u32) {
    // Past the end of K, A is zero. So B need only be finite, which nothing but bare halves can fail to be.
    let staged = b_recounted(tile, b_prefetched[j], k);
    b_store_staged(tile, staged, begin_block(A_FRAGMENTS + j), 0u, B_IS_BARE_F16);
    if B_IS_SCREENED {
        // A branch here would keep the compiler from overlapping the blocks.
        b_screen(b_prefetched[j]);
    } else if B_IS_WATCHED {
        b_watch(tile, b_prefetched[j]);
    }
    prefetch_b(tile, k + (j + AHEAD) / B_FRAGMENTS * TILE_K, (j + AHEAD) % B_FRAGMENTS);
    wait_for_crew();
    if multiplies() {
        #pragma unroll
        for (var step = 0u; step < STEPS; step++) {
            let b = b_load_fragment(fragment_index(A_FRAGMENTS + j, step));
            #pragma unroll
            for (var i = 0u; i < A_FRAGMENTS; i++) {
                accumulator_fragments[i][j] = coopMultiplyAdd(a_fragments[i][step], b, accumulator_fragments[i][j]);
            }
        }
    }
}

fn accumulate(tile: Tile) {
    let own_start = crew() * DEPTH;
    #pragma unroll
    for (var j = 0u; j < AHEAD; j++) {
        prefetch_b(tile, tile.k_begin + own_start, j);
    }
    #pragma unroll
    for (var i = 0u; i < A_FRAGMENTS; i++) {
        prefetch_a(tile, tile.k_begin + own_start, i);
    }

    var unfolded = 0u;
    for (var k = tile.k_begin; k < tile.k_end; k += TILE_K) {
        #pragma unroll
        for (var i = 0u; i < A_FRAGMENTS; i++) {
            read_a(tile, k + own_start, i);
        }
        #pragma unroll
        for (var j = 0u; j < B_FRAGMENTS; j++) {
            multiply_by_b(tile, k + own_start, j);
        }
        if B_IS_SCREENED {
            if b_needs_closer_look() {
                for (var j = 0u; j < B_FRAGMENTS; j++) {
                    b_take_note(tile, b_fetch_staged(tile, vec2u(tile.corner.y + j * SIDE, k + own_start), vec2u(), true));
                }
            }
        }
        if IS_INTEGER {
            unfolded += DEPTH;
            if unfolded + DEPTH > EXACT_TERMS || k + TILE_K >= tile.k_end {
                fold(tile, k, unfolded);
                unfolded = 0u;
            }
        }
    }
}
