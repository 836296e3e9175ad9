// The loop over K that register tiles and cooperative matrices share. Each step multiplies one
// slab of A and B from workgroup memory, while the next is on its way into registers.
//
// The multiply step supplies `put_a`, `put_b`, `multiply` and, for integers, `fold`.

struct Slab {
# for x in loaders
    {{ x.name }}: array<Run{{ x.name | upper }}, {{ x.staged.per_thread }}>,
# endfor
}
# for x in loaders
# set N = x.name | upper

// Where this invocation's `i`th run of {{ N }} starts in a slab, as (outer, k).
fn slot_{{ x.name }}(i: u32) -> vec2u {
    let index = (thread + i * THREADS) % {{ x.staged.runs }}u;
    var line = index / {{ x.staged.per_line }}u;
# if x.staged.spread > 1
    // Lines that are stored together lie apart, so that they meet different memory banks.
    line = line / 8u * 8u + line % {{ x.staged.spread }}u * {{ 8 // x.staged.spread }}u + line % 8u / {{ x.staged.spread }}u;
# endif
    return line * ALONG_{{ N }}.yx + index % {{ x.staged.per_line }}u * RUN_{{ N }} * ALONG_{{ N }};
}
# endfor

fn fetch(tile: Tile, k: u32, ragged: bool) -> Slab {
    var slab: Slab;
# for x in loaders
# for i in range(x.staged.per_thread)
    slab.{{ x.name }}[{{ i }}] = fetch_{{ x.name }}(tile.corner.{{ "x" if x.name == "a" else "y" }} + slot_{{ x.name }}({{ i }}u).x, k + slot_{{ x.name }}({{ i }}u).y, tile.k_end, ragged);
# endfor
# endfor
    return slab;
}

fn stash(slab: Slab, buffer: u32, ragged: bool) {
# for x in loaders
# for i in range(x.staged.per_thread)
    {{ "if thread < " ~ (x.staged.runs - i * threads) ~ "u " if (i + 1) * threads > x.staged.runs else "" }}{
# for q in range(x.run // 4)
        put_{{ x.name }}(buffer, slot_{{ x.name }}({{ i }}u) + {{ 4 * q }}u * ALONG_{{ x.name | upper }}, quad_{{ x.name }}(slab.{{ x.name }}[{{ i }}], {{ q }}u, ragged));
# endfor
    }
# endfor
# endfor
}

fn sum_tile(tile: Tile) {
    // A slab that crosses the end of K goes first, so that the loop needs no guards.
    let rest = (tile.k_end - tile.k_begin) % TILE_K;
    let whole_end = tile.k_end - rest;
    var k = select(whole_end, tile.k_begin, rest == 0u);
    var next = tile.k_begin + select(0u, TILE_K, rest == 0u);
    var buffer = 0u;
# if integer
    var unfolded = select(rest, TILE_K, rest == 0u);
# endif
    stash(fetch(tile, k, true), buffer, true);
    workgroupBarrier();

# if main.peel
    for (; next < whole_end; next += TILE_K) {
        let slab = fetch(tile, next, false);
        multiply(buffer);
# else
    var slab: Slab;
    for (; ; next += TILE_K) {
        if next < whole_end {
            slab = fetch(tile, next, false);
        }
        multiply(buffer);
        if next >= whole_end {
            break;
        }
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
        stash(slab, buffer, false);
        workgroupBarrier();
        k = next;
    }
# if main.peel
    multiply(buffer);
# endif
# if integer
    fold(tile, k, unfolded);
# endif
}

