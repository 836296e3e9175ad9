// Integer products on matrix units. Small integers are exact in f16, and their sums are exact in f32 up
// to 2^24. The fragments are folded into totals in registers before EXACT_TERMS terms can pass that.

alias Round = Quads;

// One group's scales for the tile's rows, and then for its columns. Each is fetched once, by one thread.
var<workgroup> shared_scales: array<f32, TILE_M + TILE_N>;

fn share_scales(tile: Tile, k: u32) {
    #pragma unroll
    for (var i = 0u; i < (TILE_M + TILE_N + THREADS - 1u) / THREADS; i++) {
        let line = thread + i * THREADS;
        let at = select(vec2u(0u, line - TILE_M), vec2u(line, 0u), line < TILE_M);
        let scales = group_scales(tile, tile.corner + at, k);
        if line < TILE_M + TILE_N {
            shared_scales[line] = select(scales.of_b.x, scales.of_a.x, line < TILE_M);
        }
    }
}

fn scales_at(at: vec2u) -> GroupScales {
    let first = TILE_M + at.y;
    let of_b = vec4f(shared_scales[first], shared_scales[first + 1u], shared_scales[first + 2u], shared_scales[first + 3u]);
    return GroupScales(vec4f(shared_scales[at.x]), of_b);
}

fn fold(tile: Tile, k: u32, length: u32) {
    if GROUP != 0u {
        // The last fold may still be reading them. The first round has a barrier before they are read.
        workgroupBarrier();
        share_scales(tile, k);
    }
    #pragma unroll
    for (var round = 0u; round < ROUNDS; round++) {
        let parts = read_patch(round);
        #pragma unroll
        for (var i = 0u; i < QUADS; i++) {
            if GROUP != 0u {
                accumulators[round][i] += scaled(parts[i], scales_at(patch_corner(round) + in_patch(i)));
            } else {
                accumulators[round][i] += parts[i];
            }
        }
    }
    #pragma unroll
    for (var f = 0u; f < A_FRAGMENTS * B_FRAGMENTS; f++) {
        accumulator_fragments[f / B_FRAGMENTS][f % B_FRAGMENTS] = AccumulatorFragment();
    }
}
