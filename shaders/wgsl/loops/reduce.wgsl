// The second pass of split-K: adds up the `params.k` slices of partial sums in `a`, always in the
// same order. With no slices, it is the product for K = 0.
const ROUNDS = 1u;
const QUADS = 1u;
const TILE_QUADS = TILE_M * TILE_N / 4u;
// How many invocations share the slices of one quad.
const LANES = THREADS / TILE_QUADS;

var<private> sum: vec4<Sum>;
var<workgroup> shares: array<vec4<Sum>, THREADS>;

fn in_tile() -> vec2u {
    return vec2u(thread % TILE_QUADS / (TILE_N / 4u), thread % (TILE_N / 4u) * 4u);
}

fn place(round: u32, i: u32) -> vec2u {
    return select(NOWHERE, in_tile(), thread < TILE_QUADS);
}

fn sum_tile(tile: Tile) {
# if main.has_slices
    let at = inside(tile.corner + in_tile(), 0u);
    let first = (origin(params.a) + at.x * params.a.at.y + at.y) / 4u;
    let stride = params.slice_stride / 4u;
    // Four loads are in flight at once.
    for (var slice = thread / TILE_QUADS; slice < params.k; slice += 4u * LANES) {
# for i in range(4)
        let part{{ i }} = load_a(first + min(slice + {{ i }}u * LANES, params.k - 1u) * stride);
# endfor
# for i in range(4)
        sum += bitcast<vec4<Sum>>(select(vec4u(), part{{ i }}, slice + {{ i }}u * LANES < params.k));
# endfor
    }
# endif
}

fn take(round: u32) -> Quads {
    if LANES > 1u {
        shares[thread] = sum;
        workgroupBarrier();
        for (var other = thread + TILE_QUADS; thread < TILE_QUADS && other < THREADS; other += TILE_QUADS) {
            sum += shares[other];
        }
    }
    return Quads(sum);
}

