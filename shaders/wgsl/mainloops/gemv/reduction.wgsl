// The cross-thread reduction of the GEMV main loop. THREADS_K threads hold partial sums of the same
// quads. In each round, every thread puts ROUND_QUADS of its quads in workgroup memory, and the first
// threads add up one quad each.

const ROUNDS = THREAD_QUADS / ROUND_QUADS;
const QUADS = 1u;
// The quads that a round finishes.
const FINISHED = ROUND_QUADS * THREADS_N;

alias Round = array<vec4<Accumulator>, ROUND_QUADS>;

// A line for each thread along K, PARTIALS_PITCH quads apart.
var<workgroup> partial_sums: array<vec4<Accumulator>, THREADS_K * PARTIALS_PITCH>;

fn place(round: u32, i: u32) -> vec2u {
    let at = quad_place(thread / ROUND_QUADS, round * ROUND_QUADS + thread % ROUND_QUADS);
    return select(NOWHERE, at, thread < FINISHED);
}

// Adds up this thread's quad in every `step`th of `count` lines, from line `first`.
fn add_partial_sums(first: u32, step: u32, count: u32) -> vec4<Accumulator> {
    var sum = vec4<Accumulator>();
    for (var line = 0u; line < count; line += step) {
        sum += partial_sums[(first + line) * PARTIALS_PITCH + thread % FINISHED];
    }
    return sum;
}

fn take_round(tile: Tile, round: u32) -> Quads {
    let own = accumulators_of(round);
    if ROUNDS > 1u {
        workgroupBarrier();
    }
    #pragma unroll
    for (var i = 0u; i < ROUND_QUADS; i++) {
        partial_sums[grid_place().y * PARTIALS_PITCH + grid_place().x * ROUND_QUADS + i] = own[i];
    }
    workgroupBarrier();

    var lines = THREADS_K;
    if THREADS_K >= 32u {
        // Many lines are first reduced to eight, so that no thread has a long chain of additions.
        lines = 8u;
        if thread < lines * FINISHED {
            let first = thread / FINISHED;
            partial_sums[first * PARTIALS_PITCH + thread % FINISHED] = add_partial_sums(first, lines, THREADS_K);
        }
        workgroupBarrier();
    }
    if thread >= FINISHED {
        return Quads();
    }
    var sum = add_partial_sums(0u, 1u, lines);
    if LIFTS_A {
        sum = lowered(tile, tile.corner + place(round, 0u), sum);
    }
    return Quads(sum);
}
