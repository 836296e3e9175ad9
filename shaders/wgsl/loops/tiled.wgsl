// The loop over K that register tiles and cooperative matrices share. It multiplies one slab from
// workgroup memory, while the next ones are on their way into registers.
//
// The multiply step supplies `index_a`, `put_a`, the same for B, `fold` for integers,
// `slab_element` for `sum_ab`, and:
//   fn open(buffer)         starts reading what was just stashed
//   fn multiply(buffer)     reads the rest, and multiplies all that it does not hold back
//   fn multiply_held(part)  multiplies what it held back, in two parts
// Holding work back keeps the arithmetic busy while workgroup memory is refilled.
const PASSES = {{ main.passes }}u;

# include "loops/slabs.wgsl"
# if summed
# include "sums.wgsl"
# endif

// Multiplies a pass and stashes the next. Gives the buffer that holds it.
fn exchange(tile: Tile, buffer: u32, slab: Slab, turn: u32, ragged: bool) -> u32 {
    multiply(buffer);
# if summed
    add_lines(tile, buffer);
# endif
# if main.buffers == 1
    workgroupBarrier();
# endif
    let other = (buffer + 1u) % {{ main.buffers }}u;
    stash(slab, other, turn, ragged);
    multiply_held(0u);
    return other;
}

fn begin(buffer: u32) {
    workgroupBarrier();
    open(buffer);
}

// The slab to take in place of the one at `k`. Tiles that share a slab would all wait while it comes
// from memory. Instead each walks a stretch of K in its own order, and finds most of it in the cache.
fn staggered(tile: Tile, k: u32) -> u32 {
# if not integer
    const STRIDE = max(TILE_K, 64u);
    let along = k - tile.k_begin;
    let phase = (tile.corner.x / TILE_M + tile.corner.y / TILE_N) % 8u * STRIDE;
    return select(k, tile.k_begin + (along ^ phase), (along | (8u * STRIDE - 1u)) < tile.k_end - tile.k_begin);
# else
    // Integer sums are folded in the order of their groups.
    return k;
# endif
}

fn sum_tile(tile: Tile) {
    // A slab that crosses the end of K goes first, so that the loop needs no guards.
    let rest = (tile.k_end - tile.k_begin) % TILE_K;
    let whole_end = tile.k_end - rest;
    // Where the slab in workgroup memory starts, and the one after it, before they are staggered.
    var k = select(whole_end, tile.k_begin, rest == 0u);
    var next = tile.k_begin + select(0u, TILE_K, rest == 0u);
    var buffer = 0u;
# if integer
    var unfolded = select(rest, TILE_K, rest == 0u);
# endif

    // Past the end, the last slab is fetched again. Fetching only `if` there is more would make
    // the compiler copy the registers, and so wait for the loads at once.
    let last = max(whole_end, tile.k_begin + TILE_K) - TILE_K;
    let first = fetch(tile, staggered(tile, k), true);
# if main.passes == 2
    stash(first, buffer, 0u, true);
    begin(buffer);
    buffer = exchange(tile, buffer, first, 1u, true);
    begin(buffer);
    multiply_held(1u);
# endif
# for d in range(main.ahead)
    var slab{{ d }} = fetch(tile, staggered(tile, min(next + {{ d }}u * TILE_K, last)), true);
# endfor
# if main.passes == 1
    stash(first, buffer, 0u, true);
    begin(buffer);
# endif

    if next < whole_end {
        loop {
# for d in range(main.ahead)
# set guarded = main.breaks_only_at_end and not loop.first
# if guarded
            // FXC moves multiply-adds past a `break` in the middle of a loop, and loses them.
            if next < whole_end {
# endif
# for turn in range(main.passes)
            buffer = exchange(tile, buffer, slab{{ d }}, {{ turn }}u, false);
# if main.buffers == 1
            // NVIDIA's cores wait for all loads in flight together. The barrier keeps new ones from
            // starting before the stash has had its wait.
            begin(buffer);
# endif
# if loop.last
            slab{{ d }} = fetch(tile, staggered(tile, min(next + {{ main.ahead }}u * TILE_K, last)), false);
# endif
# if main.buffers == 2
            begin(buffer);
# endif
            multiply_held(1u);
# if loop.first and integer and (integer.group or integer.exact_run)
            if {{ "next % GROUP == 0u" if integer.group else "false" }}{{ " || unfolded + TILE_K > " ~ integer.exact_run ~ "u" if integer.exact_run else "" }} {
                fold(tile, k, unfolded);
                unfolded = 0u;
            }
# endif
# endfor
# if integer
            unfolded += TILE_K;
# endif
            k = next;
            next += TILE_K;
# if guarded
            }
# endif
# if loop.last or not main.breaks_only_at_end
            if next >= whole_end {
                break;
            }
# endif
# endfor
        }
    }
    multiply(buffer);
    multiply_held(0u);
    multiply_held(1u);
# if summed
    add_lines(tile, buffer);
    store_lines(tile);
# endif
# if integer
    fold(tile, k, unfolded);
# endif
}
