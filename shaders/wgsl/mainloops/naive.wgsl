// The naive main loop, which accepts every problem. Each thread computes one quad of C, and shares nothing.

const ROUNDS = 1u;
const QUADS = 1u;

var<private> accumulator: vec4<Accumulator>;

fn place(round: u32, i: u32) -> vec2u {
    return vec2u(thread / (TILE_N / 4u), thread % (TILE_N / 4u) * 4u);
}

fn accumulate(tile: Tile) {
    let at = tile.corner + place(0u, 0u);
    var sum = vec4<Operand>();
    for (var k = tile.k_begin; k < tile.k_end; k += 4u) {
        let row = a_quad_at(tile, vec2u(at.x, k));
        var columns: array<vec4<Operand>, 4>;
        #pragma unroll
        for (var j = 0u; j < 4u; j++) {
            columns[j] = b_quad_at(tile, vec2u(at.y + j, k));
        }
        #pragma unroll
        for (var i = 0u; i < 4u; i++) {
            sum = multiply_add(row[i], vec4(columns[0][i], columns[1][i], columns[2][i], columns[3][i]), sum);
            if GROUP != 0u {
                if (k + i + 1u) % GROUP == 0u && k + i + 1u < tile.k_end {
                    accumulator += scaled(vec4<Accumulator>(sum), group_scales(tile, at, k + i));
                    sum = vec4<Operand>();
                }
            }
        }
    }
    if IS_INTEGER {
        accumulator += scaled(vec4<Accumulator>(sum), group_scales(tile, at, tile.k_end - 1u));
    } else {
        accumulator = sum;
    }
}

fn take_round(tile: Tile, round: u32) -> Quads {
    return Quads(accumulator);
}
