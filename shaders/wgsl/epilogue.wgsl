# macro old_as(type)
vec4f(vec4(decode_{{ type }}(old.x, 0u), decode_{{ type }}(old.y, 0u), decode_{{ type }}(old.z, 0u), decode_{{ type }}(old.w, 0u))){{ "" -}}
# endmacro
# macro side(name)
decode_{{ name }}_quad(inputs.{{ name }}){{ "" -}}
# endmacro
// All that the epilogue reads from memory for one quad.
struct Inputs {
    old: vec4u,
# for name in (epilogue.sides if epilogue else [])
    {{ name }}: array<vec2u, 4>,
# endfor
}

fn fetch_inputs(at: vec2u) -> Inputs {
    var inputs: Inputs;
# for name in (epilogue.sides if epilogue else [])
    inputs.{{ name }} = fetch_{{ name }}_quad(at, 0u);
# endfor
# if epilogue and epilogue.reads_c
    // With beta zero, C may hold anything and is not read.
    if {{ "true" if epilogue.sums_c else "params.beta != 0.0" }} {
        inputs.old = load(at);
    }
# endif
    return inputs;
}

# if not epilogue
// Partial sums are stored as they are. The reduction applies the epilogue.
fn finish(sum: vec4<Sum>, inputs: Inputs) -> vec4u { return bitcast<vec4u>(sum); }
# else
# if epilogue.post_ops
# include "post_ops.wgsl"
# endif
// From a quad of sums to the bits of C.
fn finish(sum: vec4<Sum>, inputs: Inputs) -> vec4u {
    var scale = vec4f(params.alpha);
# for name in epilogue.scales
    scale *= {{ side(name) }};
# endfor
    var x = scale * vec4f(sum);
# if epilogue.bias
    let bias_value = {{ side("bias") }};
    x += vec4f(bias_value);
# endif
    let old = inputs.old;
# if epilogue.beta
    x = select(x, x + params.beta * {{ old_as(output.type.name) }}, params.beta != 0.0);
# endif
# for op in epilogue.post_ops
# if op.kind == "binary"
    x = op_{{ op.function }}(x, vec4f({{ side(op.name) }}));
# elif op.kind == "sum"
    x += params.{{ op.name }}.x * ({{ old_as(op.function) }} - params.{{ op.name }}.y);
# else
    x = op_{{ op.function }}(x{{ ", params." ~ op.name ~ ".x, params." ~ op.name ~ ".y" if op.kind == "parametric" else "" }});
# endif
# endfor
# if epilogue.c_scale
    x /= {{ side("c_scale") }};
# endif
# if epilogue.c_zero
    x += vec4f({{ side("c_zero") }});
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
    whole += {{ side("c_zero") }};
# endif
# if epilogue.bias
    // The second term is what the conversion clamps off a float.
    whole += vec4i(bias_value) + vec4i(trunc(vec4f(bias_value)) - vec4f(vec4i(bias_value)));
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
