# set side = 0 if summed == "a" else 1
# set count = (tile[side] + threads - 1) // threads
// `sum_ab`, fused. The first tile along each line of {{ summed | upper }} adds it up as its slabs pass through
// workgroup memory. An invocation takes whole lines, so nothing has to be combined.
const LINES = {{ tile[side] }}u;

var<private> line_sums: array<f32, {{ count }}>;

fn add_lines(tile: Tile, buffer: u32) {
# for i in range(count)
    if tile.corner[{{ 1 - side }}] == 0u && thread + {{ i }}u * THREADS < LINES {
        for (var k = 0u; k < TILE_K / PASSES; k++) {
            line_sums[{{ i }}] += slab_element(buffer, thread + {{ i }}u * THREADS, k);
        }
    }
# endfor
}

fn store_lines(tile: Tile) {
# for i in range(count)
    let line{{ i }} = tile.corner[{{ side }}] + thread + {{ i }}u * THREADS;
    if tile.corner[{{ 1 - side }}] == 0u && line{{ i }} < min(tile.corner[{{ side }}] + LINES, params.{{ "mn"[side] }}) {
        let index = origin(params.sum_ab) + line{{ i }} * params.sum_ab.at.y;
        if params.sums_beta != 0.0 {
            line_sums[{{ i }}] += params.sums_beta * decode_f32(load_sum_ab(index), 0u);
        }
        store_sum_ab(index, bitcast<u32>(line_sums[{{ i }}]));
    }
# endfor
}

