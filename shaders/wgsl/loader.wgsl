# set n = x.name
# set N = x.name | upper
# set extent = "m" if n == "a" else "n"
// The loader of {{ N }}. It sees a matrix [outer, k], outer being M for A and N for B, and reads it
// in runs: neighbours along {{ "K" if x.k_major else "the outer axis" }}.
//
// It never reads outside its binding. Past the outer edge it gives other data, which reaches only
// sums that are never stored. Past `k_end`, which only a `ragged` run may cross, it gives zeros.
const RUN_{{ N }} = {{ x.run }}u;
const ALONG_{{ N }} = {{ "vec2u(0u, 1u)" if x.k_major else "vec2u(1u, 0u)" }};
# if x.type.block
# include "blocks.wgsl"
# endif

struct Run{{ N }} {
    // Its first element and the matrix's last, as (outer, k).
    first: vec2u,
    last: vec2u,
    // How many of its elements are before `k_end`.
    valid: u32,
# if x.type.block
    block: Block{{ N }},
# else
    words: array<u32, {{ x.words }}>,
# endif
# for table in x.tables if x.uniform_tables
    {{ table }}: vec2u,
# endfor
}

// Element `i` of a run, as a point (m, n, k).
fn point_{{ n }}(run: Run{{ N }}, i: u32) -> vec3u {
    let at = min(run.first + i * ALONG_{{ N }}, run.last);
    return vec3u({{ "at.x, 0u" if n == "a" else "0u, at.x" }}, at.y);
}

// The run that starts at `base + shift`, as (outer, k). Runs that differ by a constant `shift` share
// most of their arithmetic. Unless `edge`, the run is known to start before the outer edge.
fn fetch_{{ n }}(base: vec2u, shift: vec2u, k_end: u32, ragged: bool, edge: bool) -> Run{{ N }} {
    let at = base + shift;
    var run: Run{{ N }};
    run.last = select(vec2u(0xFFFFFFFFu), vec2u(params.{{ extent }}, k_end) - 1u, vec2(edge, ragged));
    run.first = select(at, min(at, run.last - run.last % RUN_{{ N }} * ALONG_{{ N }}), vec2(edge, ragged));
    run.valid = {{ "k_end - min(at.y, k_end)" if x.k_major else "select(0u, RUN_" ~ N ~ ", at.y < k_end)" }};
    let start = origin(params.{{ n }});
    let strides = params.{{ n }}.at.yz;
# if x.type.block
    let block = start + dot(run.first / vec2u(1u, {{ x.type.block }}u), strides);
    run.block = fetch_block_{{ n }}(block, piece_{{ n }}(run.first.y % {{ x.type.block }}u / RUN_{{ N }} * RUN_{{ N }}, 0u));
# elif x.vector
# if x.k_major
    // One bound on the index serves all lines. A bound on the line would take a register for each.
    let pitch = strides.x / RUN_{{ N }};
    let bound = select(0xFFFFFFFFu, start / RUN_{{ N }} + (params.{{ extent }} - 1u) * pitch + (params.k - 1u) / RUN_{{ N }}, edge);
    let first = min(start / RUN_{{ N }} + base.x * pitch + select(base.y, run.first.y, ragged) / RUN_{{ N }}, bound);
    let words = load_{{ n }}(min(first + shift.x * pitch + select(shift.y, 0u, ragged) / RUN_{{ N }}, bound));
# else
    let pitch = strides.y / RUN_{{ N }};
    let first = (start + run.first.x) / RUN_{{ N }} + select(base.y, run.first.y, ragged) * pitch;
    let words = load_{{ n }}(first + select(shift.y, 0u, ragged) * pitch);
# endif
# for w in range(x.words)
    run.words[{{ w }}] = words{{ "[" ~ w ~ "]" if x.words > 1 else "" }};
# endfor
# else
# for i in range(x.run)
    run.words[{{ i // x.type.lanes }}] |= element_{{ n }}(start + dot(point_{{ n }}(run, {{ i }}u).{{ "xz" if n == "a" else "yz" }}, strides)) << {{ i % x.type.lanes * x.type.bits }}u;
# endfor
# endif
# for table in x.tables if x.uniform_tables
    run.{{ table }} = fetch_{{ n }}_{{ table }}(point_{{ n }}(run, 0u));
# endfor
    return run;
}
# if not x.vector and not x.type.block

fn element_{{ n }}(index: u32) -> u32 {
    return (load_{{ n }}(index / {{ x.type.lanes }}u) >> (index % {{ x.type.lanes }}u * {{ x.type.bits }}u)) & {{ x.type.mask }}u;
}
# endif
# if x.form != "words"

# include "decoder.wgsl"
# endif

