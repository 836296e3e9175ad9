// The epilogue of an integer product into an s32 C, with no scales or post-ops. An f32 has only 24 bits,
// so where alpha and beta are whole numbers, the result is worked out again in integers.

// A whole number of up to 48 bits. Sums of them may wrap on the way.
struct Whole {
    // Its low 32 bits.
    low: vec4i,
    // About a 65,536th of it. That is enough to tell whether it fits in `low`.
    coarse: vec4i,
}

fn whole_of(x: vec4i) -> Whole {
    return Whole(x, x >> vec4u(16u));
}

// The low 32 bits of a float that is a whole number.
fn low_bits(x: vec4f) -> vec4i {
    let rest = x - 0x1p32f * round(x * 0x1p-32f);
    return vec4i(select(rest, -rest, rest >= vec4f(0x1p31f)));
}

fn whole_product(factor: i32, x: vec4i) -> Whole {
    let x_low = x & vec4i(0xFFFF);
    let carry = vec4i((u32(factor & 0xFFFF) * vec4u(x_low)) >> vec4u(16u));
    return Whole(factor * x, factor * (x >> vec4u(16u)) + (factor >> 16u) * x_low + carry);
}

fn whole_sum(first: Whole, second: Whole) -> Whole {
    return Whole(first.low + second.low, first.coarse + second.coarse);
}

// `x` is the result in f32. Where terms cancel it may be off by 2^40, so it only says which results
// are too large for a Whole.
fn encode_exactly(x: vec4f, sum: vec4i, inputs: Inputs) -> vec4u {
    var total = whole_product(i32(params.alpha), sum);
    if READS_C {
        total = whole_sum(total, whole_product(i32(params.beta), bitcast<vec4i>(inputs.old_c)));
    }
    if HAS_C_ZERO_POINT {
        total = whole_sum(total, whole_of(c_zero_values(inputs.c_zero)));
    }
    if HAS_FLOAT_BIAS {
        let bias = bias_values(inputs.bias);
        total = whole_sum(total, Whole(low_bits(trunc(bias)), low_bits(trunc(bias * 0x1p-16f))));
        // Its fraction rounds the total to nearest, with ties to even.
        let odd = total.low & vec4i(1);
        total.low += vec4i(round(bias - trunc(bias) + vec4f(odd))) - odd;
    } else if HAS_BIAS {
        total = whole_sum(total, whole_of(bias_values(inputs.bias)));
    }

    let fits = abs(vec4f(total.coarse) - vec4f(total.low) * 0x1p-16f) < vec4f(0x1p14f);
    let saturated = select(vec4u(0x7FFFFFFFu), vec4u(0x80000000u), total.coarse < vec4i());
    let factors = vec2f(params.alpha, params.beta);
    let is_known = vec4(all(factors == vec2f(vec2i(factors)))) & (magnitude_bits(x) < bitcast<vec4u>(vec4f(0x1p46f)));
    return select(c_encode(x), select(saturated, bitcast<vec4u>(total.low), fits), is_known);
}
