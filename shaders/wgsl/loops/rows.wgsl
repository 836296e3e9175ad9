# set a = loaders[0]
# set b = loaders[1]
# set quads = main.cols // 4
# set depth = main.depth // b.pieces
# set gated = not b.tables
# set value = "i32" if integer else "f32"
// Few rows: B streams from memory through registers once, and A comes from the cache. Each
// invocation sums all rows of a few columns over its share of K; the shares meet at the end.
const COLS = {{ main.cols }}u;
// The length of K that an invocation takes at a time.
const DEPTH = {{ main.depth }}u;
const LANES_N = TILE_N / COLS;
const LANES_K = THREADS / LANES_N;
const ROUNDS = {{ main.rounds }}u;
const QUADS = 1u;
// How many of an invocation's quads meet in a round.
const BATCH = {{ main.batch }}u;
alias Batch = array<vec4<Sum>, BATCH>;

// This invocation's place along N and K. Neighbours read neighbouring runs of B.
fn lane() -> vec2u {
    return {{ "vec2u(thread / LANES_K, thread % LANES_K)" if b.k_major else "vec2u(thread % LANES_N, thread / LANES_N)" }};
}

// COLS×DEPTH elements of B.
alias Patch = array<RunB, COLS * DEPTH / RUN_B>;
alias ReadyPatch = array<ReadyB, COLS * DEPTH / RUN_B>;

// A patch that is not `ragged` lies inside B.
fn fetch(tile: Tile, k: u32, ragged: bool) -> Patch {
    let first = vec2u(tile.corner.y + lane().x * COLS, k);
    return Patch(
# for line in range(main.cols if b.k_major else main.depth)
# for along in range(0, main.depth if b.k_major else main.cols, b.run)
        fetch_b(first, {{ line }}u * ALONG_B.yx + {{ along }}u * ALONG_B, tile.k_end, ragged, {{ "ragged" if b.k_major else "true" }}),
# endfor
# endfor
    );
}

fn ready(runs: Patch) -> ReadyPatch {
    return ReadyPatch(
# for i in range(main.cols * main.depth // b.run)
        ready_b(runs[{{ i }}]),
# endfor
    );
}

// Quad `j` of row `r` is at index `r * COLS / 4 + j`, counted through the batches.
var<private> sums: array<Batch, ROUNDS>;

// Adds a quad of A times a 4×4 block of B, given as four {{ "columns" if b.k_major else "rows" }}.
fn add_product(sum: vec4<{{ value }}>, a: vec4<{{ value }}>, b: array<vec4<{{ value }}>, 4>) -> vec4<{{ value }}> {
    var result = sum;
# for i in range(4)
# set row = "vec4(b[0][" ~ i ~ "], b[1][" ~ i ~ "], b[2][" ~ i ~ "], b[3][" ~ i ~ "])" if b.k_major else "b[" ~ i ~ "]"
    result = {{ "a[" ~ i ~ "] * " ~ row ~ " + result" if integer else "fma(vec4f(a[" ~ i ~ "]), " ~ row ~ ", result)" }};
# endfor
    return result;
}

fn multiply(tile: Tile, runs: ReadyPatch, k: u32, ragged: bool) {
# for piece in range(b.pieces)
    {
        let k_a = {{ "piece_b(k, " ~ piece ~ "u)" if b.pieces > 1 else "k" }};
# for r in range(tile[0])
# for i in range(depth // a.run)
        let a{{ r }}_{{ i }} = ready_a(fetch_a(vec2u(tile.corner.x, k_a), vec2u({{ r }}u, {{ i }}u * RUN_A), tile.k_end, ragged, TILE_M > 1u));
# endfor
# endfor
# if gated and piece == 0
        // NVIDIA's compiler saves registers by putting loads off, and then waits for each in turn.
        // So the first products seem to need them all.
        var gate = 0u;
# for i in range(main.cols * main.depth // b.run)
        gate |= witness_b(runs[{{ i }}]);
# endfor
# for r in range(tile[0] if tile[0] >= 8 and b.type.name in ["f32", "f16", "bf16"] else 0)
        gate |= witness_a(a{{ r }}_0);
# endfor
# endif
# if integer or b.scales_sums
        var parts = array<vec4<{{ value }}>, TILE_M * COLS / 4u>();
# endif
# if b.type.has_minimums
        var a_sums = array<f32, TILE_M>();
# endif
# for d in range(0, depth, 4)
# for j in range(quads)
        let b{{ d }}_{{ j }} = array(
# for i in range(4)
# set element = (4 * j + i) * main.depth + piece * depth + d if b.k_major else (d + i) * main.cols + 4 * j
            quad_b(runs[{{ element // b.run }}], {{ element % b.run // 4 }}u, ragged),
# endfor
        );
# endfor
# for r in range(tile[0])
        var a_quad{{ r }}_{{ d }} = quad_a(a{{ r }}_{{ d // a.run }}, {{ d % a.run // 4 }}u, ragged);
# if gated and piece == 0 and d == 0
        a_quad{{ r }}_0.x = bitcast<{{ value }}>(bitcast<u32>(a_quad{{ r }}_0.x) | (gate & opaque_zero()));
# endif
# if b.type.has_minimums
        a_sums[{{ r }}] += dot(a_quad{{ r }}_{{ d }}, vec4f(1.0));
# endif
# for j in range(quads)
# set index = r * quads + j
# set sum = "parts[" ~ index ~ "]" if integer or b.scales_sums else "sums[" ~ index // main.batch ~ "][" ~ index % main.batch ~ "]"
        {{ sum }} = add_product({{ sum }}, a_quad{{ r }}_{{ d }}, b{{ d }}_{{ j }});
# endfor
# endfor
# endfor
# for j in range(quads if b.scales_sums else 0)
        let factors{{ j }} = transpose(mat4x2f(
# for i in range(4)
            factors_b(runs[{{ 4 * j + i }}], {{ piece }}u),
# endfor
        ));
# endfor
# for index in range(tile[0] * quads)
# set sum = "sums[" ~ index // main.batch ~ "][" ~ index % main.batch ~ "]"
# if integer
        {{ sum }} += scaled(vec4<Sum>(parts[{{ index }}]), scales(tile.corner + place_of(lane().x, {{ index }}u), k));
# elif b.scales_sums
        {{ sum }} += parts[{{ index }}] * factors{{ index % quads }}[0];
# if b.type.has_minimums
        {{ sum }} -= a_sums[{{ index // quads }}] * factors{{ index % quads }}[1];
# endif
# endif
# endfor
    }
# endfor
}

fn sum_tile(tile: Tile) {
    const STRIDE = LANES_K * DEPTH;
    var k = tile.k_begin + lane().y * DEPTH;
# if not (compact and b.type.block)
    // This loop has no guards. It asks for several patches before it uses one, to keep memory busy.
    const STEP = {{ main.unroll }}u * STRIDE;
    const REACH = STEP - STRIDE + DEPTH;
    if {{ "tile.corner.y + (lane().x + 1u) * COLS <= params.n && " if b.k_major else "" }}k + REACH <= tile.k_end {
        for (; k + REACH <= tile.k_end; k += STEP) {
# for u in range(main.unroll)
            let runs{{ u }} = ready(fetch(tile, k + {{ u }}u * STRIDE, false));
# endfor
# for u in range(main.unroll)
            multiply(tile, runs{{ u }}, k + {{ u }}u * STRIDE, false);
# endfor
        }
    }
# endif
# if b.type.block
    // K is a whole number of blocks, so a run of them never crosses its end.
# endif
    for (; k < tile.k_end; k += STRIDE) {
        multiply(tile, ready(fetch(tile, k, true)), k, {{ "false" if b.type.block else "true" }});
    }
}

fn place_of(lane_n: u32, index: u32) -> vec2u {
    return vec2u(index / (COLS / 4u), lane_n * COLS + index % (COLS / 4u) * 4u);
}

// In each round, the first invocations add up one quad each.
const MEETING = BATCH * LANES_N;
var<workgroup> shares: array<vec4<Sum>, LANES_K * (MEETING + 1u)>;

fn place(round: u32, i: u32) -> vec2u {
    return select(NOWHERE, place_of(thread / BATCH, round * BATCH + thread % BATCH), thread < MEETING);
}

fn add_shares(first: u32, step: u32, end: u32) -> vec4<Sum> {
    var sum = vec4<Sum>();
    for (var share = 0u; share < end; share += step) {
        sum += shares[(first + share) * (MEETING + 1u) + thread % MEETING];
    }
    return sum;
}

# with held = "sums"
# include "loops/held.wgsl"
# endwith
fn take(round: u32) -> Quads {
    let held = take_held(round);
    if ROUNDS > 1u {
        workgroupBarrier();
    }
# for i in range(main.batch)
    shares[lane().y * (MEETING + 1u) + lane().x * BATCH + {{ i }}u] = held[{{ i }}];
# endfor
    workgroupBarrier();
    // Many shares are added in two steps, so that no invocation has a long chain.
    var count = LANES_K;
    if LANES_K >= 32u {
        count = 8u;
        if thread < count * MEETING {
            let first = thread / MEETING;
            shares[first * (MEETING + 1u) + thread % MEETING] = add_shares(first, count, LANES_K);
        }
        workgroupBarrier();
    }
    if thread >= MEETING {
        return Quads();
    }
    return Quads(add_shares(0u, 1u, count));
}

