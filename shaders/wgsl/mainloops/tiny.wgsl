// The tiny main loop. A tile is TILE_M rows of one quad, and one thread computes it straight from storage.
// Neighbouring threads read the same few lines of memory, so the cache does the sharing.

const ROUNDS = TILE_M;
const QUADS = 1u;

alias Round = Quads;

fn place(round: u32, i: u32) -> vec2u {
    return vec2u(round, 0u);
}

fn accumulate(tile: Tile) {
    for (var k = tile.k_begin; k < tile.k_end; k += 4u) {
        var lines: FourByFour;
        #pragma unroll
        for (var i = 0u; i < 4u; i++) {
            lines[i] = b_quad_at(tile, vec2u(tile.corner.y, k) + i * B_ALONG.yx);
        }
        #pragma unroll
        for (var r = 0u; r < TILE_M; r++) {
            let row = a_quad_at(tile, vec2u(tile.corner.x + r, k));
            accumulators[r][0] = add_block_product(accumulators[r][0], row, rows_along_k(lines));
        }
    }
}

fn take_round(tile: Tile, round: u32) -> Quads {
    return accumulators_of(round);
}
