# macro old_as(type)
vec4f(vec4(decode_{{ type }}(old.x, 0u), decode_{{ type }}(old.y, 0u), decode_{{ type }}(old.z, 0u), decode_{{ type }}(old.w, 0u))){{ "" -}}
# endmacro
# if not epilogue
// Partial sums are stored as they are. The reduction applies the epilogue.
fn finish(at: vec2u, sum: vec4<Sum>) -> vec4u { return bitcast<vec4u>(sum); }
# else
# if epilogue.post_ops
# include "post_ops.wgsl"
# endif
// From a quad of sums to the bits of C.
fn finish(at: vec2u, sum: vec4<Sum>) -> vec4u {
    var scale = vec4f(params.alpha);
# for name in epilogue.scales
    scale *= {{ name }}_quad(at, 0u);
# endfor
    var x = scale * vec4f(sum);
# if epilogue.bias
    let bias_value = bias_quad(at, 0u);
    x += vec4f(bias_value);
# endif
# if epilogue.reads_c
    // With beta zero, C may hold anything and is not read.
    var old = vec4u();
    if {{ "true" if epilogue.sums_c else "params.beta != 0.0" }} {
        old = load(at);
    }
# endif
# if epilogue.beta
    x = select(x, x + params.beta * {{ old_as(output.type.name) }}, params.beta != 0.0);
# endif
# for op in epilogue.post_ops
# if op.kind == "binary"
    x = op_{{ op.function }}(x, vec4f({{ op.name }}_quad(at, 0u)));
# elif op.kind == "sum"
    x += params.{{ op.name }}.x * ({{ old_as(op.function) }} - params.{{ op.name }}.y);
# else
    x = op_{{ op.function }}(x{{ ", params." ~ op.name ~ ".x, params." ~ op.name ~ ".y" if op.kind == "parametric" else "" }});
# endif
# endfor
# if epilogue.c_scale
    x /= c_scale_quad(at, 0u);
# endif
# if epilogue.c_zero
    x += vec4f(c_zero_quad(at, 0u));
# endif
    let bits = encode_{{ output.type.name }}(x);
# if epilogue.exact

    // f32 has 24 bits, so with whole factors the sum is made again in i32. Where that wraps, it
    // is far from `x`, which saturates instead.
    var whole = i32(params.alpha) * sum;
# if epilogue.beta
    whole += i32(params.beta) * bitcast<vec4i>(old);
# endif
# if epilogue.c_zero
    whole += c_zero_quad(at, 0u);
# endif
# if epilogue.bias
    whole += vec4i(bias_value);
    let odd = whole & vec4i(1);
    whole += vec4i(round(vec4f(bias_value) - trunc(vec4f(bias_value)) + vec4f(odd))) - odd;
# endif
    let factors = vec2f(params.alpha, params.beta);
    if all(factors == vec2f(vec2i(factors))) {
        return select(bits, bitcast<vec4u>(whole), abs(vec4f(whole) - x) < vec4f(65536.0));
    }
# endif
    return bits;
}
# endif
