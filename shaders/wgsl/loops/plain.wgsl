// The plain loop, which accepts every problem: one quad for each invocation, and nothing shared.
const ROUNDS = 1u;
const QUADS = 1u;

var<private> sum: vec4<Sum>;

fn place(round: u32, i: u32) -> vec2u {
    return vec2u(thread / (TILE_N / 4u), thread % (TILE_N / 4u) * 4u);
}

fn sum_tile(tile: Tile) {
    let at = tile.corner + place(0u, 0u);
# if integer
    var part = vec4i();
# endif
    for (var k = tile.k_begin; k < tile.k_end; k += 4u) {
        let row = quad_a(ready_a(fetch_a(vec2u(at.x, k), vec2u(), tile.k_end, true, true)), 0u, true);
# for j in range(4)
        let col{{ j }} = quad_b(ready_b(fetch_b(vec2u(at.y, k), vec2u({{ j }}u, 0u), tile.k_end, true, true)), 0u, true);
# endfor
# for i in range(4)
        {{ "part" if integer else "sum" }} += row[{{ i }}] * vec4(col0[{{ i }}], col1[{{ i }}], col2[{{ i }}], col3[{{ i }}]);
# if integer and integer.group
        if (k + {{ i + 1 }}u) % GROUP == 0u && k + {{ i + 1 }}u < tile.k_end {
            sum += scaled(vec4<Sum>(part), scales(at, k + {{ i }}u));
            part = vec4i();
        }
# endif
# endfor
    }
# if integer
    sum += scaled(vec4<Sum>(part), scales(at, tile.k_end - 1u));
# endif
}

fn take(round: u32) -> Quads { return Quads(sum); }

