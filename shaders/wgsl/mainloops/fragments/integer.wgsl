// Integer products on matrix units. Small integers are exact in f16, and their sums are exact in
// f32 up to 2^24. The fragments are folded into totals in registers before EXACT_TERMS terms can pass that.

alias Round = Quads;

fn fold(tile: Tile, k: u32, length: u32) {
    // All the scales are fetched first, so that the waits for them overlap.
    var scales: array<array<GroupScales, QUADS>, ROUNDS>;
    #pragma unroll
    for (var round = 0u; round < ROUNDS; round++) {
        #pragma unroll
        for (var i = 0u; i < QUADS; i++) {
            scales[round][i] = group_scales(tile, tile.corner + place(round, i), k);
        }
    }
    #pragma unroll
    for (var round = 0u; round < ROUNDS; round++) {
        let parts = read_patch(round);
        #pragma unroll
        for (var i = 0u; i < QUADS; i++) {
            accumulators[round][i] += scaled(parts[i], scales[round][i]);
        }
    }
    #pragma unroll
    for (var f = 0u; f < A_FRAGMENTS * B_FRAGMENTS; f++) {
        accumulator_fragments[f / B_FRAGMENTS][f % B_FRAGMENTS] = AccumulatorFragment();
    }
}
