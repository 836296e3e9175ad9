// The outer product of the SIMT main loop, for integers: a word is four signed bytes along K.
//
// Zero points are corrected for when a part is folded, from the sums of A's rows and B's columns:
//   Σ (a - za)(b - zb) = Σ ab - zb Σ a - za Σ b + length za zb

alias Word = u32;

const CORRECTS = A_NEEDS_CORRECTING || B_NEEDS_CORRECTING;

// The exact sums since the last fold.
var<private> parts: array<array<vec4i, QUADS>, REGISTER_ROWS>;
var<private> row_sums: array<vec4i, REGISTER_ROWS / 4u>;
var<private> column_sums: array<vec4i, QUADS>;

fn add_outer_product(a: AFragment, b: BFragment) {
    #pragma unroll
    for (var r = 0u; r < REGISTER_ROWS; r++) {
        #pragma unroll
        for (var j = 0u; j < QUADS; j++) {
            parts[r][j] += dots(a[r / 4u][r % 4u], b[j]);
        }
    }
    if CORRECTS {
        #pragma unroll
        for (var i = 0u; i < REGISTER_ROWS / 4u; i++) {
            row_sums[i] += dots(0x01010101u, a[i]);
        }
        #pragma unroll
        for (var j = 0u; j < QUADS; j++) {
            column_sums[j] += dots(0x01010101u, b[j]);
        }
    }
}

fn fold(tile: Tile, k: u32, length: u32) {
    #pragma unroll
    for (var r = 0u; r < REGISTER_ROWS; r++) {
        #pragma unroll
        for (var j = 0u; j < QUADS; j++) {
            let at = tile.corner + place(r, j);
            var part = parts[r][j];
            if CORRECTS {
                let za = a_excess(tile, at, k);
                let zb = b_excess(tile, at, k);
                part -= zb * row_sums[r / 4u][r % 4u] + za * (column_sums[j] - i32(length) * zb);
            }
            accumulators[r][j] += scaled(vec4<Accumulator>(part), group_scales(tile, at, k));
            parts[r][j] = vec4i();
        }
    }
    row_sums = array<vec4i, REGISTER_ROWS / 4u>();
    column_sums = array<vec4i, QUADS>();
}
