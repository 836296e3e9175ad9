// The outer product of the SIMT main loop, for floats.

alias Word = f32;

fn add_outer_product(a: AFragment, b: BFragment) {
    #pragma unroll
    for (var r = 0u; r < REGISTER_ROWS; r++) {
        #pragma unroll
        for (var j = 0u; j < QUADS; j++) {
            accumulators[r][j] = multiply_add(a[r / 4u][r % 4u], b[j], accumulators[r][j]);
        }
    }
}
