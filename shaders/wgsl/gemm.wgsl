// One GEMM kernel. A scheduler gives each workgroup a tile of C, a main loop accumulates it, and the
// epilogue turns the accumulators into C's elements.
//
// A main loop supplies:
//   fn accumulate(tile)            adds up the tile's slice of K
//   ROUNDS, QUADS                  a thread yields QUADS quads in each of ROUNDS rounds
//   fn take_round(tile, round)     one round's Quads; every thread of the workgroup calls it
//   fn place(round, i) -> vec2u    where quad `i` of that round lies in the tile, or NOWHERE

// No tile reaches C from here.
const NOWHERE = vec2u(0x80000000u, 0u);

alias Quads = array<vec4<Accumulator>, QUADS>;

fn run(workgroup_number: u32) {
    if HAS_LEVELS {
        share_levels();
    }
    let sizes = sizes_of_call();
    let tile = schedule(workgroup_number, sizes);
    if tile.exists && (!READS_SIZES || sizes.batches != 0u) {
        if ROWS_SUMMED != 0u {
            run_summed(tile);
        } else if K_MAY_BE_EMPTY {
            run_unless_empty(tile);
        } else if GUARDED {
            run_guarded(tile);
        } else {
            accumulate(tile);
            store_tile(tile);
        }
    }
}

// With no terms there is nothing that a loader may read, and the accumulators are still zero.
fn run_unless_empty(tile: Tile) {
    let is_empty = !has_terms(tile);
    if !is_empty {
        if GUARDED {
            run_guarded(tile);
        } else {
            accumulate(tile);
        }
    }
    if is_empty || !GUARDED {
        store_tile(tile);
    }
}
