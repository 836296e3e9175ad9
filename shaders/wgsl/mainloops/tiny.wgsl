// The tiny main loop. A tile is one quad, and one thread computes it straight from storage. Neighbouring
// threads read the same few lines of memory, so the cache does the sharing.

const ROUNDS = 1u;
const QUADS = 1u;

var<private> accumulator: vec4<Accumulator>;

fn place(round: u32, i: u32) -> vec2u {
    return vec2u();
}

fn accumulate(tile: Tile) {
    for (var k = tile.k_begin; k < tile.k_end; k += 4u) {
        let row = a_quad_at(tile, vec2u(tile.corner.x, k));
        var lines: FourByFour;
        #pragma unroll
        for (var i = 0u; i < 4u; i++) {
            // Loads are most of the work, so rows of B past the end of K are not fetched.
            if B_K_MAJOR || k + i < tile.k_end {
                lines[i] = b_quad_at(tile, vec2u(tile.corner.y, k) + i * B_ALONG.yx);
            }
        }
        accumulator = add_block_product(accumulator, row, rows_along_k(lines));
    }
}

fn take_round(tile: Tile, round: u32) -> Quads {
    return Quads(accumulator);
}
