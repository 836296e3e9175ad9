// Runs a tile of a routed product whose rows are weighted and summed for each token. It is for kernels whose
// threads have one quad each, in `accumulator`.
//
// `apply_nodes` ends with a row's weight, and `apply_final_nodes` has the nodes that come after the sum.

fn run_summed(token: Tile) {
    let in_tile = place(0u, 0u);
    // Only the first row of the tile is the token's.
    let at = select(NOWHERE, token.corner + in_tile, in_tile.x == 0u);
    var total = vec4f();
    for (var row = token.corner.x; row < token.bounds.x; row++) {
        let tile = routed(token, row, token.bounds.x);
        if tile.exists {
            accumulator = vec4<Accumulator>();
            if !K_MAY_BE_EMPTY || has_terms(tile) {
                accumulate(tile);
            }
            let sum = take_round(tile, 0u)[0];
            if is_in_bounds(token, at) {
                total += bitcast<vec4f>(apply_nodes(sum, fetch_inputs(tile, vec2u(row, at.y))));
                if KEEPS_VALUES {
                    store_kept(tile, vec2u(row, at.y));
                }
            }
        }
    }

    var inputs: Inputs;
    if is_in_bounds(token, at) {
        inputs = arrived(token, at, fetch_inputs(token, at));
    }
    var bits = apply_final_nodes(total, inputs);
    if COMPUTES_SCALES {
        bits = scale_and_encode(token, at, bitcast<vec4f>(bits));
    }
    if is_in_bounds(token, at) {
        c_store_quad(token, at, bits);
    }
}
