# set n = x.name
# set N = x.name | upper
// The loader of {{ N }}. It sees a matrix [outer, k], outer being M for A and N for B, and reads it
// in runs: neighbours along {{ "K" if x.k_major else "the outer axis" }}.
//
// It never reads outside the matrix. Past the outer edge it repeats data, which reaches only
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

fn fetch_{{ n }}(outer: u32, k: u32, k_end: u32, ragged: bool) -> Run{{ N }} {
    var run: Run{{ N }};
    run.last = vec2u(params.{{ "m" if n == "a" else "n" }} - 1u, select(0xFFFFFFFFu, k_end - 1u, ragged));
    run.first = min(vec2u(outer, k), run.last - run.last % RUN_{{ N }} * ALONG_{{ N }});
    if !ragged {
        run.first.y = k;
    }
    run.valid = {{ "k_end - min(k, k_end)" if x.k_major else "select(0u, RUN_" ~ N ~ ", k < k_end)" }};
    let start = origin(params.{{ n }});
    let strides = params.{{ n }}.at.yz;
# if x.type.block
    let block = start + dot(run.first / vec2u(1u, {{ x.type.block }}u), strides);
    run.block = fetch_block_{{ n }}(block, run.first.y % {{ x.type.block }}u / RUN_{{ N }} * RUN_{{ N }});
# elif x.vector
# if x.k_major
    let words = {{ n }}[(start + run.first.x * strides.x) / RUN_{{ N }} + run.first.y / RUN_{{ N }}];
# else
    let words = {{ n }}[(start + run.first.x) / RUN_{{ N }} + run.first.y * (strides.y / RUN_{{ N }})];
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
    return ({{ n }}[index / {{ x.type.lanes }}u] >> (index % {{ x.type.lanes }}u * {{ x.type.bits }}u)) & {{ x.type.mask }}u;
}
# endif
# if x.form != "words"

# include "decoder.wgsl"
# endif

