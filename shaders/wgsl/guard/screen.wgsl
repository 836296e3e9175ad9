// A quick test of bf16 elements, two to a word, which spares `watched.wgsl` most of its work. Nearly all
// ordinary elements lie within the 32 powers of two that f16 holds exactly once they are scaled. Only
// zeros and the rare others need a closer look.

// Scaled, those powers start here.
const LEAST_EXPONENT = -15;

var<private> outside: u32;

fn screen(staged: Staged) {
    // Added to an element, this counts its exponent from the least. The top three bits are then zero.
    let offset = (u32(scale_exponent - LEAST_EXPONENT - 127) << 7u) % 0x8000u * 0x10001u;
    #pragma unroll
    for (var i = 0u; i < VECTORS_PER_THREAD; i++) {
        #pragma unroll
        for (var w = 0u; w < VECTOR_WIDTH / 2u; w++) {
            outside |= staged[i].data[w] + offset;
            // Those elements' bits are finite as halves too, and sort in the same order.
            seen_halves = max(seen_halves, abs(bitcast<vec2<f16>>(staged[i].data[w])));
        }
    }
}

// Whether anything that was screened since the last call does.
fn needs_closer_look() -> bool {
    let needs = (outside & 0x70007000u) != 0u;
    outside = 0u;
    return needs;
}

// The bits of the largest magnitude that passed, as an f32.
fn largest_screened() -> u32 {
    return bitcast<u32>(vec2<f16>(0.0, max(seen_halves.x, seen_halves.y)));
}
