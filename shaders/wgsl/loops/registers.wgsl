# set rows = main.rows
# set quads = main.quads
# set word = "u32" if integer else "f32"
# set depth = tile[2] // 4 if integer else tile[2]
# set corrected = integer and integer.offsets
// Register tiles: each invocation keeps {{ rows }}×{{ 4 * quads }} sums, and adds outer products to them.
// A word is one f32, or four s8 neighbours along K.
const ROUNDS = {{ rows }}u;
const QUADS = {{ quads }}u;
const DEPTH = {{ depth }}u;
// The invocations form a grid of this many rows and columns.
const LANES = vec2u(TILE_M / ROUNDS, TILE_N / (4u * QUADS));
# for x in loaders
# set n = x.name
# set N = n | upper

// A slab of {{ N }} as [buffer][depth][outer], in quads.
# if x.k_major
// Runs are transposed on the way in. Different invocations write the parts of one quad, so the
// array holds words: writing one component of a vector may rewrite the others.
const PITCH_{{ N }} = {{ tile[loop.index0] // 4 + 1 }}u;
var<workgroup> slab_{{ n }}: array<{{ word }}, {{ main.buffers }}u * DEPTH * PITCH_{{ N }} * 4u>;

fn index_{{ n }}(buffer: u32, at: vec2u) -> u32 {
    return (buffer * DEPTH + at.y{{ " / 4u" if integer else "" }}) * PITCH_{{ N }} * 4u + at.x;
}

fn put_{{ n }}(index: u32, quad: {{ "u32" if integer else "vec4f" }}) {
# if integer
    slab_{{ n }}[index] = quad;
# else
# for i in range(4)
    slab_{{ n }}[index + {{ i }}u * PITCH_{{ N }} * 4u] = quad[{{ i }}];
# endfor
# endif
}

fn get_{{ n }}(first: u32, shift: u32) -> vec4<{{ word }}> {
    let i = 4u * first + 4u * shift;
    return vec4(slab_{{ n }}[i], slab_{{ n }}[i + 1u], slab_{{ n }}[i + 2u], slab_{{ n }}[i + 3u]);
}
# else
const PITCH_{{ N }} = {{ tile[loop.index0] // 4 }}u;
var<workgroup> slab_{{ n }}: array<vec4f, {{ main.buffers }}u * DEPTH * PITCH_{{ N }}>;

fn index_{{ n }}(buffer: u32, at: vec2u) -> u32 { return (buffer * DEPTH + at.y) * PITCH_{{ N }} + at.x / 4u; }
fn put_{{ n }}(index: u32, quad: vec4f) { slab_{{ n }}[index] = quad; }
fn get_{{ n }}(first: u32, shift: u32) -> vec4f { return slab_{{ n }}[first + shift]; }
# endif
# if summed == n

fn slab_element(buffer: u32, outer: u32, k: u32) -> f32 {
    return slab_{{ n }}[index_{{ n }}(buffer, vec2u(outer, k))]{{ "" if x.k_major else "[outer % 4u]" }};
}
# endif
# endfor

var<private> sums: array<array<vec4<{{ "i32" if integer else "f32" }}>, QUADS>, ROUNDS>;

// This invocation's place in the grid. 32 neighbours cover 4×8 places, so that they share reads.
fn lane() -> vec2u {
    let width = min(8u, LANES.y);
    let row = thread / (2u * width) % (LANES.x / 2u) * 2u + thread % 2u;
    return vec2u(row, thread / (width * LANES.x) * width + thread / 2u % width);
}

fn place(round: u32, i: u32) -> vec2u {
    return 4u * (lane() + vec2u(round / 4u, i) * LANES) + vec2u(round % 4u, 0u);
}
# if integer

// Call `dot4I8Packed` only here. naga's MSL declares a variable for each of its operands, and would
// declare it twice for a value that two calls in one function share.
fn dot4(a: u32, b: u32) -> i32 {
# if main.packed_dot
    return dot4I8Packed(a, b);
# else
    return dot(signed_bytes(a), signed_bytes(b));
# endif
}

fn signed_bytes(word: u32) -> vec4i {
    return bitcast<vec4i>(vec4u(word) << vec4u(24u, 16u, 8u, 0u)) >> vec4u(24u);
}

fn dots(a: u32, b: vec4u) -> vec4i {
    return vec4i(dot4(a, b.x), dot4(a, b.y), dot4(a, b.z), dot4(a, b.w));
}

var<private> totals: array<Quads, ROUNDS>;
# if corrected
// Bytes cannot hold a value less its zero point, so zero points are made up for with these:
// Σ(a - za)(b - zb) = Σab - zb Σa - za Σb + length za zb.
var<private> a_sums: array<vec4i, ROUNDS / 4u>;
var<private> b_sums: array<vec4i, QUADS>;
# endif

fn fold(tile: Tile, k: u32, length: u32) {
# for r in range(rows)
# for j in range(quads)
    {
        let at = tile.corner + place({{ r }}u, {{ j }}u);
        var part = sums[{{ r }}][{{ j }}];
# if corrected
# for offset in integer.offsets
        let z{{ offset.name }} = {{ offset.name ~ "_zero_quad(at, k)" if offset.zero else "vec4i()" }} - {{ offset.shift }};
# endfor
        part -= zb * a_sums[{{ r // 4 }}][{{ r % 4 }}] + za * (b_sums[{{ j }}] - i32(length) * zb);
# endif
        totals[{{ r }}][{{ j }}] += scaled(vec4<Sum>(part), scales(at, k));
        sums[{{ r }}][{{ j }}] = vec4i();
    }
# endfor
# endfor
# if corrected
    a_sums = array<vec4i, ROUNDS / 4u>();
    b_sums = array<vec4i, QUADS>();
# endif
}
# endif

fn multiply_at(first: vec2u, depth: u32) {
# for i in range(rows // 4)
    let a{{ i }} = get_a(first.x, depth * PITCH_A + {{ i }}u * LANES.x);
# endfor
# for j in range(quads)
    let b{{ j }} = get_b(first.y, depth * PITCH_B + {{ j }}u * LANES.y);
# endfor
# for r in range(rows)
# for j in range(quads)
# if integer
    sums[{{ r }}][{{ j }}] += dots(a{{ r // 4 }}[{{ r % 4 }}], b{{ j }});
# else
    sums[{{ r }}][{{ j }}] = fma(vec4f(a{{ r // 4 }}[{{ r % 4 }}]), b{{ j }}, sums[{{ r }}][{{ j }}]);
# endif
# endfor
# endfor
# if corrected
# for i in range(rows // 4)
    a_sums[{{ i }}] += dots(0x01010101u, a{{ i }});
# endfor
# for j in range(quads)
    b_sums[{{ j }}] += dots(0x01010101u, b{{ j }});
# endfor
# endif
}

fn multiply(buffer: u32) {
    let first = buffer * DEPTH * vec2u(PITCH_A, PITCH_B) + lane();
# if not compact
# for d in range(depth)
    multiply_at(first, {{ d }}u);
# endfor
# else
    for (var depth = 0u; depth < DEPTH; depth++) {
        multiply_at(first, depth);
    }
# endif
}

// The sums leave no registers to hold work back in.
fn open(buffer: u32) {}
fn multiply_held(part: u32) {}

# with held = "totals" if integer else "sums"
# include "loops/held.wgsl"
# endwith
# include "loops/tiled.wgsl"
