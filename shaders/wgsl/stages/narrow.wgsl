// Copies a line to f16, scaled by a power of two so that its largest element is just under 2^15, and
// writes the line's LineRange for `guard/copied.wgsl`.
//
// Under split math the copy has two TERMS, end to end. The high term is the rounded value, and the low
// term is what that rounding lost.

// Under this, f16 has fewer bits than the last term needs.
const TINY = select(0x1p-14f, 0x1p-3f, TERMS == 2u);
// Rounding moves a tiny element by no more than this. Losses are added up in whole parts of it, because
// integers give the same total in any order.
const WORST_LOSS = 0x1p-25f;
const LOSS_PARTS = 256.0;

var<workgroup> line_largest: array<atomic<u32>, TILE_M>;
var<workgroup> line_loss: array<atomic<u32>, TILE_M>;

// A thread fetches two vectors of `c` at a time, of eight elements each, so that their waits overlap.
alias Sixteen = array<vec4f, 4>;

fn fetch_sixteen(tile: Tile, line: u32, index: u32) -> Sixteen {
    const QUADS_PER_VECTOR = A_VECTOR_WIDTH / 4u;
    var quads: Sixteen;
    #pragma unroll
    for (var i = 0u; i < 16u / A_VECTOR_WIDTH; i++) {
        let k = 8u * (index + i * A_VECTOR_WIDTH / 8u * THREADS_PER_LINE) + i * A_VECTOR_WIDTH % 8u;
        let vector = a_unpack(a_fetch(tile, ARequest(vec2u(line, k), vec2u(), true, true)));
        #pragma unroll
        for (var q = 0u; q < A_VECTOR_WIDTH / 4u; q++) {
            quads[i * QUADS_PER_VECTOR + q] = a_quad(tile, vector, q, true);
        }
    }
    return quads;
}

fn halves_of(x: vec4f, term: u32) -> vec2u {
    if TERMS == 1u {
        return pack_halves(c_encode(x));
    } else {
        // It is rounded by bits, because some compilers take a conversion to f16 and back for no change.
        let high = bitcast<vec4f>(round_off(bitcast<vec4u>(x), 13u) << vec4u(13u));
        return pack_halves(c_encode(select(high, x - high, term == 1u)));
    }
}

// In parts of WORST_LOSS. A tiny element that rounding leaves alone counts for one part, because matrix
// units keep fewer bits of what they add beside it.
fn loss_of(original: vec4f, scaled: vec4f) -> f32 {
    let is_tiny = (magnitude_bits(original) != vec4u()) & (abs(scaled) < vec4f(TINY));
    // f16's least step is twice WORST_LOSS.
    let steps = abs(scaled) * (0.5 / WORST_LOSS);
    var moved = abs(steps - round(steps));
    if TERMS == 2u {
        // The high term is rounded twice.
        moved = min(steps, vec4f(0.5));
    }
    return dot(select(vec4f(), max(2.0 * LOSS_PARTS * moved, vec4f(1.0)), is_tiny), vec4f(1.0));
}

// The bits of the line's largest magnitude.
fn find_largest(tile: Tile, line: u32, vectors: u32) -> u32 {
    let at = grid_place();
    if at.y == 0u {
        atomicStore(&line_largest[at.x], 0u);
        atomicStore(&line_loss[at.x], 0u);
    }
    workgroupBarrier();
    var bits = vec4u();
    for (var index = at.y; index < vectors; index += 2u * THREADS_PER_LINE) {
        let x = fetch_sixteen(tile, line, index);
        bits = max(bits, max(max(magnitude_bits(x[0]), magnitude_bits(x[1])), max(magnitude_bits(x[2]), magnitude_bits(x[3]))));
    }
    atomicMax(&line_largest[at.x], greatest(bits));
    workgroupBarrier();
    return atomicLoad(&line_largest[at.x]);
}

// Writes this thread's vectors of the copy, and gives their loss.
fn write_copy(tile: Tile, line: u32, vectors: u32, factor: f32, is_finite: bool) -> f32 {
    var loss = 0.0;
    for (var index = grid_place().y; index < vectors; index += 2u * THREADS_PER_LINE) {
        let x = fetch_sixteen(tile, line, index);
        #pragma unroll
        for (var i = 0u; i < 2u; i++) {
            let scaled = array(x[2u * i] * factor, x[2u * i + 1u] * factor);
            loss += loss_of(x[2u * i], scaled[0]) + loss_of(x[2u * i + 1u], scaled[1]);
            if index + i * THREADS_PER_LINE < vectors {
                #pragma unroll
                for (var term = 0u; term < TERMS; term++) {
                    let first = line_start(tile, line, 8u) + term * (c_view().row_stride / 16u);
                    let halves = vec4u(halves_of(scaled[0], term), halves_of(scaled[1], term));
                    c_store(first + index + i * THREADS_PER_LINE, select(vec4u(), halves, is_finite));
                }
            }
        }
    }
    return loss;
}

fn prepare(tile: Tile, line: u32) {
    let at = grid_place();
    let vectors = select(0u, (tile.bounds.z + 7u) / 8u, line < tile.bounds.x);
    let largest = find_largest(tile, line, vectors);
    // A line that is not finite is copied as zeros, and its veto sends all of its sums to the wide path.
    let is_finite = exponent_of(largest) < 128;
    let shift = min(14 - exponent_of(largest), 126);

    let loss = write_copy(tile, line, vectors, power_of_two(shift), is_finite);
    if loss > 0.0 {
        atomicAdd(&line_loss[at.x], u32(ceil(loss)));
    }
    workgroupBarrier();
    if at.y == 0u && line < tile.bounds.x {
        let total_loss = f32(atomicLoad(&line_loss[at.x])) * (WORST_LOSS / LOSS_PARTS);
        let scaled_largest = select(0.0, bitcast<f32>(largest) * power_of_two(shift), is_finite);
        let sizes = vec3f(scaled_largest, total_loss, select(0x1p100f, 0.0, is_finite));
        c_ranges_store(base(tile, c_ranges_view()) / 4u + line, vec4u(bitcast<u32>(-shift), bitcast<vec3u>(sizes)));
    }
}
