// A slab is one step along K of a tile's A and B. It is fetched into registers, and stashed in
// workgroup memory in PASSES passes. With two, each takes every other quad along K: A and B agree
// on the order, and loads reach twice as far along K as workgroup memory has room for.

struct Slab {
# for x in loaders
    {{ x.name }}: array<Run{{ x.name | upper }}, {{ x.staged.per_thread }}>,
# endfor
}
# for x in loaders
# set N = x.name | upper
# set lines = threads // x.staged.per_line

// Where run `index` of {{ N }} starts in a slab, as (outer, k). An invocation's runs are THREADS apart.
// Bits are only moved here, so the place of a sum of distinct bits is the sum of their places.
fn slot_{{ x.name }}(index: u32) -> vec2u {
    var line = index / {{ x.staged.per_line }}u;
# if x.staged.spread > 1
    // Lines that are stored together lie apart, so that they meet different memory banks.
    line = line / 8u * 8u + line % {{ x.staged.spread }}u * {{ 8 // x.staged.spread }}u + line % 8u / {{ x.staged.spread }}u;
# elif main.passes == 2 and not x.k_major and lines > 4 and x.staged.per_thread > 1
    // An invocation's runs take turns between the passes.
    line = line / {{ 2 * lines }}u * {{ 2 * lines }}u + line % {{ lines }}u / 4u * 8u + line / {{ lines }}u % 2u * 4u + line % 4u;
# endif
    return line * ALONG_{{ N }}.yx + index % {{ x.staged.per_line }}u * RUN_{{ N }} * ALONG_{{ N }};
}
# endfor

fn fetch(tile: Tile, k: u32, ragged: bool) -> Slab {
    var slab: Slab;
# for x in loaders
# set n = x.name
    let {{ n }}_at = vec2u(tile.corner.{{ "x" if n == "a" else "y" }}, k) + slot_{{ n }}(thread % {{ x.staged.runs }}u);
# for i in range(x.staged.per_thread)
    slab.{{ n }}[{{ i }}] = fetch_{{ n }}({{ n }}_at, slot_{{ n }}({{ i }}u * THREADS), tile.k_end, ragged, true);
# endfor
# endfor
    return slab;
}

// Where an element of a slab lies in its pass.
fn in_pass(at: vec2u) -> vec2u {
    return {{ "at" if main.passes == 1 else "vec2u(at.x, at.y / 8u * 4u + at.y % 4u)" }};
}

// Each `shift` is a constant, so it costs no register, and the compiler sees which stores to merge.
fn stash(slab: Slab, buffer: u32, turn: u32, ragged: bool) {
# for x in loaders
# set n = x.name
    {{ "if thread < " ~ x.staged.runs ~ "u " if x.staged.runs < threads else "" }}{
        let slot = slot_{{ n }}(thread % {{ x.staged.runs }}u);
        let first = index_{{ n }}(buffer, in_pass(slot));
# for i in range(x.staged.per_thread)
        let run{{ i }} = ready_{{ n }}(slab.{{ n }}[{{ i }}]);
# for q in range(x.run // 4)
        {
            let shift = slot_{{ n }}({{ i }}u * THREADS) + {{ 4 * q }}u * ALONG_{{ n | upper }};
            if (slot.y | shift.y) / 4u % PASSES == turn {
                put_{{ n }}(first + index_{{ n }}(0u, in_pass(shift)), quad_{{ n }}(run{{ i }}, {{ q }}u, ragged));
            }
        }
# endfor
# endfor
    }
# endfor
}
