// The sliced-K main loop, for few rows on matrix units. Each subgroup multiplies the whole tile over a
// share of K that is its own, so subgroups never wait for each other until their sums meet at the end.
//
// For each DEPTH of its share, a subgroup takes A into fragments, and then streams B past them. Both go
// through a small buffer of the subgroup's own, in blocks of SIDE lines.
//
// NVIDIA's cores wait for all their loads together, so a load that is issued late delays the use of earlier
// ones. Blocks are therefore fetched in bursts: one burst is on its way while the one before is multiplied.

const STEPS = DEPTH / SIDE;
// B's blocks for one DEPTH come in this many bursts, of up to BURST blocks. A's come with the first.
const BURSTS = (B_FRAGMENTS + BURST - 1u) / BURST;

// Each subgroup has BUFFERS buffers, of one block each.
var<workgroup> shared_tile: array<SharedElement, SUBGROUP_COUNT * BUFFERS * BUFFER_LENGTH>;

var<private> a_fragments: array<array<AFragment, STEPS>, A_FRAGMENTS>;
// The blocks that are on their way from storage, and those of B that are being multiplied.
var<private> a_prefetched: array<AStaged, A_FRAGMENTS>;
var<private> b_prefetched: array<BStaged, BURST>;
var<private> b_arrived: array<BStaged, BURST>;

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

fn prefetch_a(tile: Tile, k: u32) {
    #pragma unroll
    for (var i = 0u; i < A_FRAGMENTS; i++) {
        a_prefetched[i] = a_fetch_staged(tile, vec2u(tile.corner.x, k), vec2u(i * SIDE, 0u), true);
    }
}

fn prefetch_b(tile: Tile, k: u32, burst: u32) {
    #pragma unroll
    for (var slot = 0u; slot < BURST; slot++) {
        let j = burst * BURST + slot;
        if j < B_FRAGMENTS {
            b_prefetched[slot] = b_fetch_staged(tile, vec2u(tile.corner.y, k), vec2u(j * SIDE, 0u), true);
        }
    }
}

fn read_a(tile: Tile, k: u32, i: u32) {
    a_store_staged(tile, a_recounted(tile, a_prefetched[i], k), begin_block(i), 0u, true);
    if A_IS_WATCHED {
        a_watch(tile, a_prefetched[i]);
    }
    wait_for_crew();
    if multiplies() {
        #pragma unroll
        for (var step = 0u; step < STEPS; step++) {
            a_fragments[i][step] = a_load_fragment(fragment_index(i, step));
        }
    }
}

fn multiply_by_b(tile: Tile, k: u32, j: u32) {
    // Past the end of K, A is zero. So B need only be finite, which the range guard sees to for all but these.
    let staged = b_recounted(tile, b_arrived[j % BURST], k);
    b_store_staged(tile, staged, begin_block(A_FRAGMENTS + j), 0u, B_IS_BARE_F16 || (B_HAS_NAN && B_BITS == 8u));
    if B_IS_SCREENED {
        // A branch here would keep the compiler from overlapping the blocks.
        b_screen(staged);
    } else if B_IS_WATCHED {
        b_watch(tile, staged);
    }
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

fn multiply_by_burst(tile: Tile, k: u32, burst: u32) {
    b_arrived = b_prefetched;
    prefetch_b(tile, k + (burst + 1u) / BURSTS * TILE_K, (burst + 1u) % BURSTS);
    if burst == 0u {
        prefetch_a(tile, k + TILE_K);
    }
    #pragma unroll
    for (var slot = 0u; slot < BURST; slot++) {
        if burst * BURST + slot < B_FRAGMENTS {
            multiply_by_b(tile, k, burst * BURST + slot);
        }
    }
}

fn accumulate(tile: Tile) {
    let own_start = crew() * DEPTH;
    prefetch_b(tile, tile.k_begin + own_start, 0u);
    prefetch_a(tile, tile.k_begin + own_start);

    var unfolded = 0u;
    for (var k = tile.k_begin; k < tile.k_end; k += TILE_K) {
        #pragma unroll
        for (var i = 0u; i < A_FRAGMENTS; i++) {
            read_a(tile, k + own_start, i);
        }
        #pragma unroll
        for (var burst = 0u; burst < BURSTS; burst++) {
            multiply_by_burst(tile, k + own_start, burst);
        }
        if B_IS_SCREENED {
            // The blocks are fetched again, because there are no registers in which to keep them.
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
