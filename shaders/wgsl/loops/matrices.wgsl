# set side = main.side
# set rows = main.fragments[0]
# set cols = main.fragments[1]
# set depth = tile[2] // main.passes
# set matrix = "coop_mat" ~ side ~ "x" ~ side
// Cooperative matrices: each subgroup keeps {{ rows }}×{{ cols }} fragments of sums. Subgroups take the tile's
// fragments in turn, so that the same fragment of them all makes one block of C.
const SIDE = {{ side }}u;
const SUBGROUPS = vec2u({{ main.subgroups[0] }}u, {{ main.subgroups[1] }}u);
// How many fragments of a row each subgroup hands over in a round.
const SPAN = {{ main.span }}u;
const ROUNDS = {{ main.rounds }}u;
const QUADS = {{ main.quads }}u;
// Halves in an element of a slab. Metal takes only pointers to scalars.
const WIDTH = {{ 4 if main.vector_pointers else 1 }}u;

var<private> subgroup: u32;

// Where this subgroup's first fragment lies in the tile.
fn first_fragment() -> vec2u {
    return SIDE * vec2u(subgroup / SUBGROUPS.y, subgroup % SUBGROUPS.y);
}

// A driver that picks a smaller subgroup size makes more subgroups. The rest only load.
fn multiplies() -> bool {
    return {{ "subgroup < SUBGROUPS.x * SUBGROUPS.y" if main.size_varies else "true" }};
}
# for x in loaders
# set n = x.name
# set N = n | upper
# set outer = tile[loop.index0]

// A pass of {{ N }}, laid out as {{ N }} is. Padding each line by 16 bytes spreads lines over the banks.
const PITCH_{{ N }} = {{ (depth if x.k_major else outer) + 8 }}u / WIDTH;
const SIZE_{{ N }} = {{ outer if x.k_major else depth }}u * PITCH_{{ N }};
var<workgroup> slab_{{ n }}: array<{{ "vec4<f16>" if main.vector_pointers else "f16" }}, SIZE_{{ N }}>;

fn index_{{ n }}(buffer: u32, at: vec2u) -> u32 {
    return {{ "at.x" if x.k_major else "at.y" }} * PITCH_{{ N }} + {{ "at.y" if x.k_major else "at.x" }} / WIDTH;
}

fn put_{{ n }}(index: u32, quad: vec4<f16>) {
# if main.vector_pointers
    slab_{{ n }}[index] = quad;
# else
# for i in range(4)
    slab_{{ n }}[index + {{ i }}u] = quad[{{ i }}];
# endfor
# endif
}
# if summed == n

fn slab_element(buffer: u32, outer: u32, k: u32) -> f32 {
    return f32(slab_{{ n }}[index_{{ n }}(buffer, vec2u(outer, k))]{{ ("[k % 4u]" if x.k_major else "[outer % 4u]") if main.vector_pointers else "" }});
}
# endif
# endfor

# for i in range(rows)
# for j in range(cols)
var<private> sums_{{ i }}_{{ j }}: {{ matrix }}<f32, C>;
# endfor
# endfor

// Fragments of A and B are read one step ahead of their use, into two sets that take turns.
# for bank in range(2)
# for i in range(rows)
var<private> a_{{ bank }}_{{ i }}: {{ matrix }}<f16, A>;
# endfor
# for j in range(cols)
var<private> b_{{ bank }}_{{ j }}: {{ matrix }}<f16, B>;
# endfor

// The `T` forms are row-major.
fn read_{{ bank }}(k: u32) {
    let a_first = index_a(0u, vec2u(first_fragment().x, 0u));
    let b_first = index_b(0u, vec2u(first_fragment().y, 0u));
# for i in range(rows)
    let a_at{{ i }} = a_first + index_a(0u, vec2u({{ i }}u * SIDE * SUBGROUPS.x, k));
    a_{{ bank }}_{{ i }} = coopLoad{{ "T" if loaders[0].k_major else "" }}<{{ matrix }}<f16, A>>(&slab_a[a_at{{ i }}], PITCH_A);
# endfor
# for j in range(cols)
    let b_at{{ j }} = b_first + index_b(0u, vec2u({{ j }}u * SIDE * SUBGROUPS.y, k));
    b_{{ bank }}_{{ j }} = coopLoad{{ "" if loaders[1].k_major else "T" }}<{{ matrix }}<f16, B>>(&slab_b[b_at{{ j }}], PITCH_B);
# endfor
}

// Multiplies the set's columns of fragments from `first` to `end`.
fn add_{{ bank }}(first: u32, end: u32) {
# for j in range(cols)
    if first <= {{ j }}u && {{ j }}u < end {
# for i in range(rows)
        sums_{{ i }}_{{ j }} = coopMultiplyAdd(a_{{ bank }}_{{ i }}, b_{{ bank }}_{{ j }}, sums_{{ i }}_{{ j }});
# endfor
    }
# endfor
}

# endfor
fn open(buffer: u32) {
    if multiplies() {
        read_0(0u);
    }
}

// It holds back a step and a half.
fn multiply(buffer: u32) {
    if multiplies() {
# for step in range(1, depth // side)
        read_{{ step % 2 }}({{ step }}u * SIDE);
        add_{{ 1 - step % 2 }}(0u, {{ cols // 2 if loop.last else cols }}u);
# endfor
    }
}

fn multiply_held(part: u32) {
    if multiplies() {
        if part == 0u {
            add_0({{ cols // 2 }}u, {{ cols }}u);
        } else {
            add_1(0u, {{ cols }}u);
        }
    }
}

// Fragments have no element access, so sums leave through workgroup memory, a block a round.
const BLOCK = SIDE * SUBGROUPS * vec2u(1u, SPAN);
const BLOCK_PITCH = BLOCK.y + {{ main.block_padding }}u;
const BLOCK_QUADS = BLOCK.x * BLOCK.y / 4u;
var<workgroup> block: array<f32, BLOCK.x * BLOCK_PITCH>;

fn in_block(i: u32) -> vec2u {
    let index = (thread + i * THREADS) % BLOCK_QUADS;
    return vec2u(index / (BLOCK.y / 4u), index % (BLOCK.y / 4u) * 4u);
}

fn place(round: u32, i: u32) -> vec2u {
    let corner = vec2u(round / (TILE_N / BLOCK.y), round % (TILE_N / BLOCK.y)) * BLOCK;
    return select(corner + in_block(i), NOWHERE, BLOCK_QUADS % THREADS != 0u && thread + i * THREADS >= BLOCK_QUADS);
}

fn read_block(i: u32) -> vec4f {
    let index = in_block(i).x * BLOCK_PITCH + in_block(i).y;
    return vec4f(block[index], block[index + 1u], block[index + 2u], block[index + 3u]);
}

fn {{ "hand_over" if integer else "take" }}(round: u32) -> array<vec4f, QUADS> {
# for s in range(main.span)
    let at{{ s }} = first_fragment().x * BLOCK_PITCH + first_fragment().y + {{ s }}u * SIDE * SUBGROUPS.y;
# endfor
    workgroupBarrier();
    if multiplies() {
        switch round {
# for round in range(main.rounds)
            case {{ round }}u{{ ", default" if loop.last else "" }} {
# for s in range(main.span)
                coopStoreT(sums_{{ round * main.span // cols }}_{{ round * main.span % cols + s }}, &block[at{{ s }}], BLOCK_PITCH);
# endfor
            }
# endfor
        }
    }
    workgroupBarrier();
    return array(
# for i in range(main.quads)
        read_block({{ i }}u),
# endfor
    );
}

# if integer
// Small integers are exact in f16, and their sums in f32 up to 2^24. They are folded before that.
var<private> totals: array<Quads, ROUNDS>;

fn fold(tile: Tile, k: u32, length: u32) {
    // All the scales are asked for first, so that their waits overlap.
# for round in range(main.rounds)
# for i in range(main.quads)
    let scales{{ round }}_{{ i }} = scales(tile.corner + place({{ round }}u, {{ i }}u), k);
# endfor
# endfor
# for round in range(main.rounds)
    let parts{{ round }} = hand_over({{ round }}u);
# for i in range(main.quads)
    totals[{{ round }}][{{ i }}] += scaled(vec4<Sum>(parts{{ round }}[{{ i }}]), scales{{ round }}_{{ i }});
# endfor
# endfor
# for i in range(rows)
# for j in range(cols)
    sums_{{ i }}_{{ j }} = {{ matrix }}<f32, C>();
# endfor
# endfor
}

# with held = "totals"
# include "loops/held.wgsl"
# endwith
# endif
# include "loops/tiled.wgsl"
