// Gives each group of neighbours in a row of C a scale that brings it into the range of C's type, and stores
// that scale. It is for kernels whose threads have one quad each, side by side along the rows of a tile.

const GROUP_THREADS = C_SCALE_COLUMN_GROUP / 4u;

var<workgroup> largest_of_quads: array<u32, THREADS>;

// The bits of a group's scale, and what its elements are multiplied by.
struct ComputedScale {
    bits: u32,
    reciprocal: f32,
}

// OCP's rule for microscaling: the largest element gets the largest exponent that C's type has.
fn power_of_two_scale(largest: u32) -> ComputedScale {
    let exponent = max(exponent_of(largest) - i32(firstLeadingBit(C_LARGEST_CODE)), -127);
    return ComputedScale(u32(exponent + 127), power_of_two(-exponent));
}

// The largest element becomes C's largest value, as nearly as the scale's type allows.
fn rounded_scale(largest: u32) -> ComputedScale {
    let exact = max(bitcast<f32>(largest) / f32(C_LARGEST_CODE), 0x1p-126f);
    let bits = max(c_scale_encode(vec4f(exact)).x, 1u);
    return ComputedScale(select(bits, 0u, largest == 0u), 1.0 / c_scale_decode(bits, 0u));
}

// Every thread of the workgroup must call it. It gives the bits of the quad's elements.
fn scale_and_encode(tile: Tile, at: vec2u, x: vec4f) -> vec4u {
    let is_inside = at.y + vec4u(0u, 1u, 2u, 3u) < vec4u(tile.bounds.y);
    largest_of_quads[thread] = greatest(select(vec4u(), magnitude_bits(x), is_inside));
    workgroupBarrier();
    var largest = 0u;
    #pragma unroll
    for (var i = 0u; i < GROUP_THREADS; i++) {
        largest = max(largest, largest_of_quads[thread / GROUP_THREADS * GROUP_THREADS + i]);
    }

    var scale: ComputedScale;
    if SCALES_ARE_POWERS_OF_TWO {
        scale = power_of_two_scale(largest);
    } else {
        scale = rounded_scale(largest);
    }
    if thread % GROUP_THREADS == 0u && is_in_bounds(tile, at) {
        // All ones is a NaN in each type of scale. It marks a group with an element that is not finite.
        let bits = select(scale.bits, C_SCALE_MASK, exponent_of(largest) == 128);
        let index = c_scale_index_of(tile, vec3u(at, 0u));
        let shift = index % C_SCALE_LANES * C_SCALE_BITS;
        c_scale_store_masked(index / C_SCALE_LANES, C_SCALE_MASK << shift, bits << shift);
    }
    return c_encode(x * scale.reciprocal);
}
