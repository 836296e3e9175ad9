// Split math. Scales a line by a power of two, so that its largest element is just under 2^15,
// and writes its terms end to end in f16: "high" is the rounded value and "low" what that lost.

var<workgroup> largest: array<atomic<u32>, LINES>;

fn eight(line: u32, k: u32) -> array<vec4f, 2> {
    return array(
        quad_a(ready_a(fetch_a(vec2u(line, k), vec2u(), params.k, true, true)), 0u, true),
        quad_a(ready_a(fetch_a(vec2u(line, k), vec2u(0u, 4u), params.k, true, true)), 0u, true),
    );
}

// By bits, because some compilers take a conversion to f16 and back for no change at all.
fn rounded(x: vec4f) -> vec4f { return bitcast<vec4f>(round_off(bitcast<vec4u>(x), 13u) << vec4u(13u)); }
fn high(x: vec4f) -> vec2u { return pack_halves(encode_f16(x)); }
fn low(x: vec4f) -> vec2u { return high(x - rounded(x)); }

fn prepare(line: u32, slice: u32, thread: u32) {
    let runs = (params.k + 7u) / 8u;
    if lane(thread).y == 0u {
        atomicStore(&largest[lane(thread).x], 0u);
    }
    workgroupBarrier();
    var bits = vec4u();
    for (var run = lane(thread).y; run < runs; run += LANES) {
        let x = eight(line, 8u * run);
        bits = max(bits, max(magnitude(x[0]), magnitude(x[1])));
    }
    atomicMax(&largest[lane(thread).x], max(max(bits.x, bits.y), max(bits.z, bits.w)));
    workgroupBarrier();
    if line >= params.m {
        return;
    }

    // The biased exponent of the scale that undoes ours.
    let exponent = clamp(atomicLoad(&largest[lane(thread).x]) >> 23u, 15u, 254u) - 14u;
    let factor = bitcast<f32>((254u - exponent) << 23u);
    if lane(thread).y == 0u {
        store_c_scale(origin(params.c_scale) + line, exponent << 23u);
    }
    for (var run = lane(thread).y; run < runs; run += LANES) {
        let x = eight(line, 8u * run);
# for term in terms
        store_c(line_start(line, 8u) + {{ loop.index0 }}u * runs + run, vec4u({{ term }}(x[0] * factor), {{ term }}(x[1] * factor)));
# endfor
    }
}
