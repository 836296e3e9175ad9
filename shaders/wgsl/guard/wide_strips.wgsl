// The wide path for a whole tile of few rows, which it takes in strips of STRIP. As in the staged GEMV, B
// streams through registers, and A is shared through `shared_patch`. A thread takes one quad of columns, and
// SHARERS neighbours share its K.

// The quads across the tile, rounded up to a power of two.
const ACROSS = 1u << (32u - countLeadingZeros(TILE_N / 4u - 1u));
const SHARERS = THREADS / ACROSS;
// There must be a thread to fetch each quad of A.
const STRIP = min(SIDE, ACROSS);
// A thread fetches for this many steps along K at once.
const STEPS_AT_ONCE = 2u;

alias Strip = array<vec4f, STRIP>;

// What one thread fetches for a step.
struct WideStep {
    of_a: AWideVector,
    of_b: array<BWideVector, 4>,
}

alias WideSteps = array<WideStep, STEPS_AT_ONCE>;

fn fetch_wide_steps(tile: Tile, first_row: u32, k: u32) -> WideSteps {
    let own_k = k + thread % SHARERS * 4u;
    let row = tile.corner.x + first_row + thread / SHARERS % STRIP;
    let column = tile.corner.y + thread / SHARERS * 4u;
    var steps: WideSteps;
    #pragma unroll
    for (var step = 0u; step < STEPS_AT_ONCE; step++) {
        let k_shift = step * 4u * SHARERS;
        steps[step].of_a = a_wide_fetch(tile, AWideRequest(vec2u(row, own_k), vec2u(0u, k_shift), true, true));
        #pragma unroll
        for (var j = 0u; j < 4u; j++) {
            steps[step].of_b[j] = b_wide_fetch(tile, BWideRequest(vec2u(column, own_k), vec2u(j, k_shift), true, true));
        }
    }
    return steps;
}

// The patch has a quad of A from each thread, for each step.
fn share_wide_rows(tile: Tile, steps: WideSteps) {
    workgroupBarrier();
    #pragma unroll
    for (var step = 0u; step < STEPS_AT_ONCE; step++) {
        write_patch_quad(4u * (step * THREADS + thread), a_wide_quad(tile, a_wide_unpack(steps[step].of_a), 0u, true));
    }
    workgroupBarrier();
}

fn add_wide_step(tile: Tile, before: Strip, fetched: WideStep, step: u32, is_ragged: bool) -> Strip {
    var vectors = fetched.of_b;
    if B_WIDE_HAS_NAN {
        // Past the end of K, A is zero. So B need only be finite, which nothing but floats can fail to be.
        if is_ragged {
            #pragma unroll
            for (var j = 0u; j < 4u; j++) {
                vectors[j] = b_wide_cleared(vectors[j]);
            }
        }
    }
    var columns: FourByFour;
    #pragma unroll
    for (var j = 0u; j < 4u; j++) {
        columns[j] = b_wide_quad(tile, b_wide_unpack(vectors[j]), 0u, false);
    }
    let block = rows_along_k(columns);
    var strip = before;
    #pragma unroll
    for (var r = 0u; r < STRIP; r++) {
        strip[r] = add_block_product(strip[r], patch_quad(4u * (step * THREADS + r * SHARERS + thread % SHARERS)), block);
    }
    return strip;
}

// This thread's partial sums of the strip that starts at `first_row` of the tile.
fn partial_strip(tile: Tile, first_row: u32) -> Strip {
    const STRIDE = STEPS_AT_ONCE * 4u * SHARERS;
    var strip: Strip;
    var next = fetch_wide_steps(tile, first_row, tile.k_begin);
    for (var k = tile.k_begin; k < tile.k_end; k += STRIDE) {
        var current = next;
        next = fetch_wide_steps(tile, first_row, k + STRIDE);
        share_wide_rows(tile, current);
        #pragma unroll
        for (var step = 0u; step < STEPS_AT_ONCE; step++) {
            strip = add_wide_step(tile, strip, current[step], step, k + STRIDE > tile.k_end);
        }
    }
    return strip;
}

// Adds up the partial sums of a row, which are in the patch. Each thread takes the quads that the main loop
// gives it, because only it knows which of those it has stored.
fn finish_wide_row(tile: Tile, row: u32, only_doubted: bool) {
    for (var number = 0u; number < ROUNDS * QUADS; number++) {
        let at = place(number / QUADS, number % QUADS);
        if at.x == row && is_missing(tile, number / QUADS, number % QUADS, only_doubted) {
            var sum = vec4f();
            for (var sharer = 0u; sharer < SHARERS; sharer++) {
                sum += patch_quad(at.y * SHARERS + 4u * sharer);
            }
            finish_quad(tile, tile.corner + at, sum);
        }
    }
}

fn redo_tile(tile: Tile, only_doubted: bool) {
    var strip: Strip;
    for (var row = 0u; row < min(TILE_M, tile.bounds.x - tile.corner.x); row++) {
        if row % STRIP == 0u {
            strip = partial_strip(tile, row);
        }
        workgroupBarrier();
        write_patch_quad(4u * thread, strip[0]);
        workgroupBarrier();
        finish_wide_row(tile, row, only_doubted);
        // The rows move up, because an index that is not a constant would put them all in memory.
        #pragma unroll
        for (var r = 1u; r < STRIP; r++) {
            strip[r - 1u] = strip[r];
        }
    }
}
