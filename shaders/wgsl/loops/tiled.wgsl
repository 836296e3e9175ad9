// The loop over K that register tiles and cooperative matrices share. Each step multiplies one
// slab of A and B from workgroup memory, while the next ones are on their way into registers.
//
// The multiply step supplies `index_a`, `put_a`, the same for B, `multiply`,
// `fold` for integers and `slab_element` for `sum_ab`.

struct Slab {
# for x in loaders
    {{ x.name }}: array<Run{{ x.name | upper }}, {{ x.staged.per_thread }}>,
# endfor
}
# for x in loaders
# set N = x.name | upper

// Where this invocation's first run of {{ N }} starts in a slab, as (outer, k).
fn slot_{{ x.name }}() -> vec2u {
    let index = thread % {{ x.staged.runs }}u;
    var line = index / {{ x.staged.per_line }}u;
# if x.staged.spread > 1
    // Lines that are stored together lie apart, so that they meet different memory banks.
    line = line / 8u * 8u + line % {{ x.staged.spread }}u * {{ 8 // x.staged.spread }}u + line % 8u / {{ x.staged.spread }}u;
# endif
    return line * ALONG_{{ N }}.yx + index % {{ x.staged.per_line }}u * RUN_{{ N }} * ALONG_{{ N }};
}

// From there to quad `q` of its run `i`. This is a constant, so it costs no register, and the
// compiler sees which stores it can merge.
fn shift_{{ x.name }}(i: u32, q: u32) -> vec2u {
    let index = i * THREADS;
    return index / {{ x.staged.per_line }}u * ALONG_{{ N }}.yx + (index % {{ x.staged.per_line }}u * RUN_{{ N }} + 4u * q) * ALONG_{{ N }};
}
# endfor

fn fetch(tile: Tile, k: u32, ragged: bool) -> Slab {
    var slab: Slab;
# for x in loaders
# set n = x.name
    let {{ n }}_at = vec2u(tile.corner.{{ "x" if n == "a" else "y" }}, k) + slot_{{ n }}();
# for i in range(x.staged.per_thread)
    slab.{{ n }}[{{ i }}] = fetch_{{ n }}({{ n }}_at.x + shift_{{ n }}({{ i }}u, 0u).x, {{ n }}_at.y + shift_{{ n }}({{ i }}u, 0u).y, tile.k_end, ragged);
# endfor
# endfor
    return slab;
}

fn stash(slab: Slab, buffer: u32, ragged: bool) {
# for x in loaders
# set n = x.name
    {{ "if thread < " ~ x.staged.runs ~ "u " if x.staged.runs < threads else "" }}{
        let first = index_{{ n }}(buffer, slot_{{ n }}());
# for i in range(x.staged.per_thread)
# for q in range(x.run // 4)
        put_{{ n }}(first + index_{{ n }}(0u, shift_{{ n }}({{ i }}u, {{ q }}u)), quad_{{ n }}(slab.{{ n }}[{{ i }}], {{ q }}u, ragged));
# endfor
# endfor
    }
# endfor
}

# if summed
# include "sums.wgsl"
# endif
fn sum_tile(tile: Tile) {
    // A slab that crosses the end of K goes first, so that the loop needs no guards.
    let rest = (tile.k_end - tile.k_begin) % TILE_K;
    let whole_end = tile.k_end - rest;
    // Where the slab in workgroup memory starts, and the one after it.
    var k = select(whole_end, tile.k_begin, rest == 0u);
    var next = tile.k_begin + select(0u, TILE_K, rest == 0u);
    var buffer = 0u;
# if integer
    var unfolded = select(rest, TILE_K, rest == 0u);
# endif

    // Past the end, the last slab is fetched again. Fetching only `if` there is more would make
    // the compiler copy the registers, and so wait for the loads at once.
    let last = max(whole_end, tile.k_begin + TILE_K) - TILE_K;
    let first = fetch(tile, k, true);
# for d in range(main.ahead)
    var slab{{ d }} = fetch(tile, min(next + {{ d }}u * TILE_K, last), true);
# endfor
    stash(first, buffer, true);
    workgroupBarrier();

    if next < whole_end {
        loop {
# for d in range(main.ahead)
            multiply(buffer);
# if summed
            add_lines(tile, buffer);
# endif
# if integer and (integer.group or integer.exact_run)
            if {{ "next % GROUP == 0u" if integer.group else "false" }}{{ " || unfolded + TILE_K > " ~ integer.exact_run ~ "u" if integer.exact_run else "" }} {
                fold(tile, k, unfolded);
                unfolded = 0u;
            }
# endif
# if integer
            unfolded += TILE_K;
# endif
# if main.buffers == 2
            buffer ^= 1u;
# else
            workgroupBarrier();
# endif
            stash(slab{{ d }}, buffer, false);
            slab{{ d }} = fetch(tile, min(next + {{ main.ahead }}u * TILE_K, last), false);
            workgroupBarrier();
            k = next;
            next += TILE_K;
            if next >= whole_end {
                break;
            }
# endfor
        }
    }
    multiply(buffer);
# if summed
    add_lines(tile, buffer);
    store_lines(tile);
# endif
# if integer
    fold(tile, k, unfolded);
# endif
}

