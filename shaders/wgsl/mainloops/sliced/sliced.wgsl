// The sliced-K main loop, for few rows on matrix units. Each subgroup multiplies the whole tile over a
// share of K that is its own, so subgroups never wait for each other until their sums meet at the end.
//
// For each DEPTH of its share, a subgroup takes A into fragments, and then streams B past them. Both go
// through a small buffer of the subgroup's own, in blocks of SIDE lines.

const STEPS = DEPTH / SIDE;

// Each subgroup has BUFFERS buffers, of SIDE lines that are PITCH elements apart.
var<workgroup> shared_tile: array<SharedElement, SUBGROUP_COUNT * BUFFERS * SIDE * PITCH>;

var<private> a_fragments: array<array<AFragment, STEPS>, A_FRAGMENTS>;
// The blocks that are on their way from storage. Only AHEAD of B's are at any time.
var<private> a_prefetched: array<AStaged, A_FRAGMENTS>;
var<private> b_prefetched: array<BStaged, B_FRAGMENTS>;

// The threads that stage for a subgroup are its own if STAGES_ALONE. Otherwise the subgroups' size is not
// known, or they have no barrier, and equal parts of the workgroup do it.
fn stager() -> u32 {
    if STAGES_ALONE {
        return lane_in_subgroup;
    } else {
        return thread % STAGERS;
    }
}

// The subgroup that this thread stages for.
fn staged_for() -> u32 {
    if STAGES_ALONE {
        return subgroup % SUBGROUP_COUNT;
    } else {
        return thread / STAGERS;
    }
}

fn wait_for_stagers() {
    if STAGES_ALONE {
        subgroupBarrier();
    } else {
        workgroupBarrier();
    }
}

fn sample_start(tile: Tile) -> u32 {
    return tile.k_begin + staged_for() * DEPTH;
}

// `buffer` counts through all the subgroups' buffers.
fn shared_index(buffer: u32, at: vec2u) -> u32 {
    return (buffer * SIDE + at.x) * PITCH + at.y / SHARED_WIDTH;
}

// Readies a buffer of this subgroup's for block `number` of a step, and gives it.
fn begin_block(number: u32) -> u32 {
    // Where two buffers take turns, the barrier of the block between is enough.
    if BUFFERS == 1u || (number == 0u && (A_FRAGMENTS + B_FRAGMENTS) % 2u == 1u) {
        wait_for_stagers();
    }
    return staged_for() * BUFFERS + number % BUFFERS;
}

// Where one of the fragments of block `number` starts.
fn fragment_index(number: u32, step: u32) -> u32 {
    return shared_index(subgroup % SUBGROUP_COUNT * BUFFERS + number % BUFFERS, vec2u(0u, step * SIDE));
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
    wait_for_stagers();
    if multiplies() {
        #pragma unroll
        for (var step = 0u; step < STEPS; step++) {
            let index = fragment_index(i, step);
            a_fragments[i][step] = coopLoadT<AFragment>(&shared_tile[index], PITCH);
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
    wait_for_stagers();
    if multiplies() {
        #pragma unroll
        for (var step = 0u; step < STEPS; step++) {
            let index = fragment_index(A_FRAGMENTS + j, step);
            let b = coopLoad<BFragment>(&shared_tile[index], PITCH);
            #pragma unroll
            for (var i = 0u; i < A_FRAGMENTS; i++) {
                accumulator_fragments[i][j] = coopMultiplyAdd(a_fragments[i][step], b, accumulator_fragments[i][j]);
            }
        }
    }
}

fn accumulate(tile: Tile) {
    let own_start = staged_for() * DEPTH;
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
