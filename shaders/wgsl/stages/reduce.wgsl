// The second dispatch of split-K, in place of a main loop. It adds up the slices of partial sums in `a`,
// always in the same order. There are as many as the tile's K. With none, it is the product for K = 0.

const ROUNDS = 1u;
const QUADS = 1u;
const TILE_QUADS = TILE_M * TILE_N / 4u;
// How many threads share the slices of one quad.
const THREADS_PER_QUAD = THREADS / TILE_QUADS;

var<private> accumulator: vec4<Accumulator>;
var<workgroup> partial_sums: array<vec4<Accumulator>, THREADS>;

fn in_tile() -> vec2u {
    return vec2u(thread % TILE_QUADS / (TILE_N / 4u), thread % (TILE_N / 4u) * 4u);
}

fn place(round: u32, i: u32) -> vec2u {
    return select(NOWHERE, in_tile(), thread < TILE_QUADS);
}

fn accumulate(tile: Tile) {
    if HAS_SLICES {
        let at = clamp_to_bounds(tile, tile.corner + in_tile());
        let first = (base(tile, a_view()) + at.x * a_view().row_stride + at.y) / 4u;
        let stride = params.slice_stride / 4u;
        let slices = tile.bounds.z;
        // Four loads are in flight at once.
        for (var slice = thread / TILE_QUADS; slice < slices; slice += 4u * THREADS_PER_QUAD) {
            var parts: array<vec4u, 4>;
            #pragma unroll
            for (var i = 0u; i < 4u; i++) {
                parts[i] = a_load(first + min(slice + i * THREADS_PER_QUAD, slices - 1u) * stride);
            }
            #pragma unroll
            for (var i = 0u; i < 4u; i++) {
                accumulator += bitcast<vec4<Accumulator>>(select(vec4u(), parts[i], slice + i * THREADS_PER_QUAD < slices));
            }
        }
    }
}

fn take_round(tile: Tile, round: u32) -> Quads {
    if THREADS_PER_QUAD > 1u {
        partial_sums[thread] = accumulator;
        workgroupBarrier();
        for (var other = thread + TILE_QUADS; thread < TILE_QUADS && other < THREADS; other += TILE_QUADS) {
            accumulator += partial_sums[other];
        }
    }
    return Quads(accumulator);
}
