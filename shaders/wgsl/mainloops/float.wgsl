// The arithmetic of a product of floats.

alias Operand = f32;

fn multiply_add(a: f32, b: vec4f, c: vec4f) -> vec4f {
    return fma(vec4f(a), b, c);
}
