// The packed main loop for many rows, on the register tiles of `simt/grid.wgsl`. For each group along K, a
// thread holds all of its columns of B, and takes its rows of A past them one by one. A row's dot products
// are then scaled at once, and need no registers to wait in.
//
// `tiled/pipeline.wgsl` supplies the loop over K.

// One group of one line.
alias Codes = array<vec4u, GROUP_SLOTS>;

var<private> columns: array<Codes, REGISTER_COLUMNS>;
var<private> column_factors: array<array<vec4u, 2>, QUADS>;

fn read_columns(at: u32, group: u32) {
    #pragma unroll
    for (var c = 0u; c < REGISTER_COLUMNS; c++) {
        #pragma unroll
        for (var slot = 0u; slot < GROUP_SLOTS; slot++) {
            columns[c][slot] = b_shared_slots[group * GROUP_SLOTS + slot].lines[c][at];
        }
    }
    #pragma unroll
    for (var j = 0u; j < QUADS; j++) {
        column_factors[j] = b_read_factors(at, j, 16u * GROUP_SLOTS * group);
    }
}

fn multiply_row(at: u32, group: u32, r: u32, scale_and_sum: vec2f) {
    var of_a = scale_and_sum;
    var sums: array<vec4i, QUADS>;
    #pragma unroll
    for (var slot = 0u; slot < GROUP_SLOTS; slot++) {
        let row = a_shared_slots[group * GROUP_SLOTS + slot].lines[r][at];
        if NEEDS_SLOT_SUMS {
            of_a.y = slot_sum(row);
        }
        #pragma unroll
        for (var c = 0u; c < REGISTER_COLUMNS; c++) {
            sums[c / 4u][c % 4u] = add_dots(sums[c / 4u][c % 4u], row, columns[c][slot]);
        }
    }
    #pragma unroll
    for (var j = 0u; j < QUADS; j++) {
        let scales = bitcast<vec4f>(column_factors[j][0]);
        let offsets = bitcast<vec4f>(column_factors[j][1]);
        accumulators[r][j] = add_scaled_dots(accumulators[r][j], sums[j], of_a, scales, offsets);
    }
}

fn multiply_group(at: vec2u, group: u32) {
    read_columns(at.y, group);
    #pragma unroll
    for (var i = 0u; i < REGISTER_ROWS / 4u; i++) {
        let words = a_read_factors(at.x, i, 16u * GROUP_SLOTS * group)[0];
        #pragma unroll
        for (var lane = 0u; lane < 4u; lane++) {
            multiply_row(at.x, group, 4u * i + lane, unpack_scale_and_sum(words[lane]));
        }
    }
}

fn multiply(buffer: u32) {
    for (var group = 0u; group < TILE_K / (16u * GROUP_SLOTS); group++) {
        multiply_group(grid_place(), group);
    }
}
