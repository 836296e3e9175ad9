// The wide path for a whole tile. Each thread accumulates in f32 the very quads that the main loop gives
// it. A and B reach it through `shared_patch`, in slabs that are one quad of K deep. A slab has A as
// [row][k], and after it B as [k][column]. The patch holds SLABS_AT_ONCE.
//
// The sums are added in the order of K, whatever the tile's shape.

const SLAB = 4u * (TILE_M + TILE_N);

alias Round = Quads;

fn redo_tile(tile: Tile, only_doubted: bool) {
    var next_a = a_wide_fetch_lines(tile, tile.k_begin);
    var next_b = b_wide_fetch_lines(tile, tile.k_begin);
    for (var k = tile.k_begin; k < tile.k_end; k += 4u * WIDE_SLABS) {
        let a = a_wide_decode_lines(tile, next_a);
        let b = b_wide_decode_lines(tile, next_b);
        next_a = a_wide_fetch_lines(tile, k + 4u * WIDE_SLABS);
        next_b = b_wide_fetch_lines(tile, k + 4u * WIDE_SLABS);
        for (var turn = 0u; turn < WIDE_SLABS / SLABS_AT_ONCE; turn++) {
            workgroupBarrier();
            if thread % WIDE_SLABS / SLABS_AT_ONCE == turn {
                a_wide_store_lines(a);
                b_wide_store_lines(b);
            }
            workgroupBarrier();
            #pragma unroll
            for (var slab = 0u; slab < SLABS_AT_ONCE; slab++) {
                add_wide_products(slab * SLAB);
            }
        }
    }

    for (var round = 0u; round < ROUNDS; round++) {
        let sums = accumulators_of(round);
        #pragma unroll
        for (var i = 0u; i < QUADS; i++) {
            if is_missing(tile, round, i, only_doubted) {
                finish_quad(tile, tile.corner + place(round, i), sums[i]);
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
            let row = patch_quad(first + 4u * at.x);
            #pragma unroll
            for (var depth = 0u; depth < 4u; depth++) {
                let columns = patch_quad(first + 4u * TILE_M + depth * TILE_N + at.y);
                accumulators[round][i] = multiply_add(row[depth], columns, accumulators[round][i]);
            }
        }
    }
}
