// `sum_ab`, fused: the sums along K of this operand's lines. Of the tiles that share a line, the first
// adds it up as it passes through workgroup memory. A thread takes whole lines.

const LINES_PER_THREAD = (STAGED_OUTER + THREADS - 1u) / THREADS;

var<private> line_sums: array<f32, LINES_PER_THREAD>;

fn sums_line(tile: Tile, line: u32) -> bool {
    return tile.corner[1u - AXIS] == 0u && line < STAGED_OUTER;
}

fn add_to_line_sums(tile: Tile, buffer: u32) {
    #pragma unroll
    for (var i = 0u; i < LINES_PER_THREAD; i++) {
        let line = thread + i * THREADS;
        if sums_line(tile, line) {
            for (var k = 0u; k < TILE_K / PASSES; k++) {
                line_sums[i] += shared_element(buffer, vec2u(line, k));
            }
        }
    }
}

fn store_line_sums(tile: Tile) {
    #pragma unroll
    for (var i = 0u; i < LINES_PER_THREAD; i++) {
        let line = tile.corner[AXIS] + thread + i * THREADS;
        if sums_line(tile, thread + i * THREADS) && line < tile.bounds[AXIS] {
            let index = base(tile, sum_ab_view()) + line * sum_ab_view().row_stride;
            if params.sums_beta != 0.0 {
                line_sums[i] += params.sums_beta * bitcast<f32>(sum_ab_load(index).x);
            }
            sum_ab_store(index, vec4u(bitcast<u32>(line_sums[i])));
        }
    }
}
