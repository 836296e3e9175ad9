// The wide path for a whole tile. Each thread accumulates in f32 the very quads that the main loop gives
// it. A and B reach it through `shared_patch`, one quad of K at a time, as [k][rows of A, columns of B].
//
// The sums are added in the order of K, whatever the tile's shape.

const WIDE_PITCH = TILE_M + TILE_N;

alias Round = Quads;

// With `only_doubted`, the other quads have been stored.
fn redo_tile(tile: Tile, only_doubted: bool) {
    for (var k = tile.k_begin; k < tile.k_end; k += 4u * WIDE_TURNS) {
        let a = a_wide_fetch_lines(tile, k);
        let b = b_wide_fetch_lines(tile, k);
        for (var turn = 0u; turn < WIDE_TURNS; turn++) {
            workgroupBarrier();
            if thread % WIDE_TURNS == turn {
                a_wide_store_lines(a);
                b_wide_store_lines(b);
            }
            workgroupBarrier();
            for (var depth = 0u; depth < 4u; depth++) {
                add_wide_products(depth * WIDE_PITCH);
            }
        }
    }

    for (var round = 0u; round < ROUNDS; round++) {
        let sums = accumulators_of(round);
        #pragma unroll
        for (var i = 0u; i < QUADS; i++) {
            let at = tile.corner + place(round, i);
            var is_missing = is_in_bounds(tile, at);
            if CHECKS_SUMS {
                is_missing = is_missing && (!only_doubted || is_doubted(round, i));
            }
            if is_missing {
                finish_quad(tile, at, sums[i]);
            }
        }
    }
}

fn add_wide_products(first: u32) {
    #pragma unroll
    for (var round = 0u; round < ROUNDS; round++) {
        #pragma unroll
        for (var i = 0u; i < QUADS; i++) {
            let at = patch_corner(round) + in_patch(i);
            let columns = patch_quad(first + TILE_M + at.y);
            accumulators[round][i] = multiply_add(shared_patch[first + at.x], columns, accumulators[round][i]);
        }
    }
}
