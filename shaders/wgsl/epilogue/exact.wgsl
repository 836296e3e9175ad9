// The epilogue of an integer product into an s32 C, with no scales or post-ops. An f32 has only 24 bits,
// so where alpha and beta are whole numbers, the result is worked out again in i32.
//
// `x` is the result in f32. Where the i32 wrapped, it is far from `x`, and `x` saturates instead.
fn encode_exactly(x: vec4f, sum: vec4i, inputs: Inputs) -> vec4u {
    var whole = i32(params.alpha) * sum;
    if READS_C {
        whole += i32(params.beta) * bitcast<vec4i>(inputs.old_c);
    }
    if HAS_C_ZERO_POINT {
        whole += c_zero_values(inputs.c_zero);
    }
    if HAS_BIAS {
        let bias = bias_values(inputs.bias);
        let integral = trunc(vec4f(bias));
        // The second term is what the conversion clamps off a large float.
        whole += vec4i(bias) + vec4i(integral - vec4f(vec4i(bias)));
        // Its fraction rounds the total to nearest, with ties to even.
        let odd = whole & vec4i(1);
        whole += vec4i(round(vec4f(bias) - integral + vec4f(odd))) - odd;
    }
    var bits = c_encode(x);
    let factors = vec2f(params.alpha, params.beta);
    if all(factors == vec2f(vec2i(factors))) {
        bits = select(bits, bitcast<vec4u>(whole), abs(vec4f(whole) - x) < vec4f(65536.0));
    }
    return bits;
}
