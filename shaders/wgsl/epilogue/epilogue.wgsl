// Takes a tile's accumulators from the main loop, runs the epilogue's nodes on them, and stores them.
//
// `kernels/epilogue.rs` writes, from the list of nodes:
//   Inputs                                  all that the nodes read from memory for one quad
//   fn fetch_inputs(tile, at) -> Inputs
//   fn apply_nodes(sum, inputs) -> vec4u    the bits of the quad's elements
//   fn store_kept(tile, at)                 stores the further outputs that those nodes kept
//
// A file of `stores/` supplies, for C and each further output:
//   fn store_quad(tile, at, bits)
//   fn fetch_words(tile, at) -> vec4u           the words that hold a quad
//   fn elements_in(tile, at, words) -> vec4u    the bits of its elements

// The rounds go in equal groups, whose size is a power of two.
const ROUNDS_TOGETHER = min(MOST_ROUNDS_TOGETHER, 1u << countTrailingZeros(ROUNDS));

alias InputsOfRounds = array<array<Inputs, QUADS>, ROUNDS_TOGETHER>;

// With `guarded`, nothing is fetched for the quads that are outside C.
fn fetch_rounds(tile: Tile, first: u32, guarded: bool) -> InputsOfRounds {
    var inputs: InputsOfRounds;
    #pragma unroll
    for (var r = 0u; r < ROUNDS_TOGETHER; r++) {
        #pragma unroll
        for (var i = 0u; i < QUADS; i++) {
            let in_tile = place(first + r, i);
            let is_inside = select(in_tile.x != NOWHERE.x, is_in_bounds(tile, tile.corner + in_tile), guarded);
            if !INPUTS_MAY_BE_C || is_inside {
                inputs[r][i] = fetch_inputs(tile, tile.corner + in_tile);
            }
        }
    }
    return inputs;
}

// The inputs of all these rounds are fetched first, so that the waits for them overlap.
fn store_rounds(tile: Tile, first: u32) {
    var inputs: InputsOfRounds;
    if !INPUTS_MAY_BE_C {
        inputs = fetch_rounds(tile, first, false);
    } else if MOST_ROUNDS_TOGETHER == 1u {
        // Past C's edge, reads would be clamped onto elements that another thread may be writing.
        inputs = fetch_rounds(tile, first, true);
    } else {
        // A load in a branch of its own is waited for at once. So a whole tile takes one branch for all.
        if is_in_bounds(tile, tile.corner + vec2u(TILE_M, TILE_N) - 1u) && (!READS_C || needs_old_c()) {
            inputs = fetch_rounds(tile, first, false);
        } else {
            inputs = fetch_rounds(tile, first, true);
        }
    }
    #pragma unroll
    for (var r = 0u; r < ROUNDS_TOGETHER; r++) {
        let sums = take_round(tile, first + r);
        #pragma unroll
        for (var i = 0u; i < QUADS; i++) {
            let at = tile.corner + place(first + r, i);
            var bits = apply_nodes(sums[i], arrived(tile, at, inputs[r][i]));
            if COMPUTES_SCALES {
                bits = scale_and_encode(tile, at, bitcast<vec4f>(bits));
            }
            var is_final = is_in_bounds(tile, at);
            if CHECKS_SUMS {
                is_final = is_final && !is_doubted(first + r, i);
            }
            if is_final {
                c_store_quad(tile, at, bits);
                if KEEPS_VALUES {
                    store_kept(tile, at);
                }
            }
        }
    }
}

fn store_tile(tile: Tile) {
    if UNROLLS_ROUNDS && ROUNDS <= 16u {
        #pragma unroll
        for (var round = 0u; round < ROUNDS; round++) {
            store_rounds(tile, round);
        }
    } else {
        for (var round = 0u; round < ROUNDS; round += ROUNDS_TOGETHER) {
            store_rounds(tile, round);
        }
    }
}

// The whole epilogue for one quad that is inside C.
fn finish_quad(tile: Tile, at: vec2u, sum: vec4<Accumulator>) {
    c_store_quad(tile, at, apply_nodes(sum, arrived(tile, at, fetch_inputs(tile, at))));
    if KEEPS_VALUES {
        store_kept(tile, at);
    }
}

// With a beta of zero, C may hold anything, and is not read.
fn needs_old_c() -> bool {
    return ALWAYS_READS_C || params.beta != 0.0;
}

// The words that hold C's elements before the call, if a node needs them.
fn fetch_old_c(tile: Tile, at: vec2u) -> vec4u {
    var words = vec4u();
    if READS_C {
        if needs_old_c() {
            words = c_fetch_words(tile, at);
        }
    }
    return words;
}

// The same inputs, with C's elements picked out of their words.
fn arrived(tile: Tile, at: vec2u, fetched: Inputs) -> Inputs {
    var inputs = fetched;
    if READS_C {
        inputs.old_c = c_elements_in(tile, at, fetched.old_c);
    }
    return inputs;
}

// `x · first · second`, in an order that leaves f32's range only where the result does.
fn times_scales(x: vec4f, first: vec4f, second: vec4f) -> vec4f {
    let pull_apart = (abs(first) < vec4f(1.0)) != (abs(second) < vec4f(1.0));
    let halfway = product_first(x, select(first, first * second, pull_apart));
    return product_first(halfway, select(second, vec4f(1.0), pull_apart));
}

// As in BLAS, an alpha of zero leaves the product out, whatever A and B hold.
fn times_alpha(x: vec4f) -> vec4f {
    return select(vec4f(), params.alpha * x, params.alpha != 0.0);
}

fn add_beta_times(x: vec4f, old: vec4f) -> vec4f {
    return select(x, x + params.beta * old, params.beta != 0.0);
}

// The sum post-op. Its numbers are a scale and a zero point.
fn add_scaled(x: vec4f, old: vec4f, numbers: vec2f) -> vec4f {
    return x + numbers.x * (old - numbers.y);
}
