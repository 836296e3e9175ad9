// Accumulators that stay in a thread's registers until the epilogue takes them, a Round at a time.

var<private> accumulators: array<Round, ROUNDS>;

// This is `accumulators[round]`, but an index that is not a constant would put them all in memory.
fn accumulators_of(round: u32) -> Round {
    #pragma unroll
    for (var r = 1u; r < ROUNDS; r++) {
        if round == r {
            return accumulators[r];
        }
    }
    return accumulators[0];
}
