// The packed main loop for few rows, on the grid of `gemv/grid.wgsl`. B streams from memory through
// registers once, and A comes from the cache.

const SLOTS = DEPTH / 16u;
const VECTORS_PER_COLUMN = DEPTH / B_VECTOR_WIDTH;

var<private> rows: array<array<AVector, SLOTS>, TILE_M>;

fn fetch_rows(tile: Tile, k: u32) {
    #pragma unroll
    for (var r = 0u; r < TILE_M; r++) {
        #pragma unroll
        for (var slot = 0u; slot < SLOTS; slot++) {
            rows[r][slot] = a_fetch(tile, ARequest(vec2u(tile.corner.x, b_slot_start(k, slot)), vec2u(r, 0u), true, true));
        }
    }
}

// For the GROUP_SLOTS slots from `first`, and quad `j` of the thread's columns.
fn multiply_group(tile: Tile, first: u32, j: u32) {
    var sums: array<vec4i, TILE_M>;
    var factors: mat4x2f;
    #pragma unroll
    for (var lane = 0u; lane < 4u; lane++) {
        #pragma unroll
        for (var i = 0u; i < GROUP_SLOTS; i++) {
            let slot = first + i;
            let vector = register_tile[(4u * j + lane) * VECTORS_PER_COLUMN + slot / B_VECTOR_SLOTS];
            let codes = b_slot_codes(tile, vector, slot % B_VECTOR_SLOTS, false);
            if i == 0u {
                factors[lane] = b_slot_factors(tile, vector, slot % B_VECTOR_SLOTS);
            }
            #pragma unroll
            for (var r = 0u; r < TILE_M; r++) {
                // K is a whole number of blocks.
                sums[r][lane] = add_dots(sums[r][lane], a_slot_codes(tile, rows[r][slot], 0u, !B_IS_BLOCKS), codes);
            }
        }
    }

    let by_column = transpose(factors);
    #pragma unroll
    for (var r = 0u; r < TILE_M; r++) {
        // Where two threads share a group of A, each takes half of its sum.
        var of_a = unpack_scale_and_sum(rows[r][first].entries.scale.x) * vec2f(1.0, f32(GROUP_SLOTS) / 2.0);
        if NEEDS_SLOT_SUMS {
            of_a.y = slot_sum(a_slot_codes(tile, rows[r][first], 0u, false));
        }
        let index = r * COLUMN_QUADS + j;
        let before = accumulators[index / ROUND_QUADS][index % ROUND_QUADS];
        accumulators[index / ROUND_QUADS][index % ROUND_QUADS] = add_scaled_dots(before, sums[r], of_a, by_column[0], by_column[1]);
    }
}

fn accumulate(tile: Tile) {
    for (var k = tile.k_begin + grid_place().y * DEPTH; k < tile.k_end; k += STRIDE) {
        let fetched = fetch_register_tile(tile, k, !B_IS_BLOCKS, true);
        fetch_rows(tile, k);
        unpack_register_tile(fetched);
        #pragma unroll
        for (var group = 0u; group < SLOTS / GROUP_SLOTS; group++) {
            #pragma unroll
            for (var j = 0u; j < COLUMN_QUADS; j++) {
                multiply_group(tile, group * GROUP_SLOTS, j);
            }
        }
    }
}
