// The derivatives of the activations. Each is `slope_NAME(t)`, or `slope_NAME(t, a, b)` if it has parameters.
// As in `activations.wgsl`, none overflows on its way.

fn slope_relu(t: vec4f) -> vec4f { return vec4f(t > ZERO); }
fn slope_logistic(t: vec4f) -> vec4f { return op_logistic(t) * op_logistic(-t); }
fn slope_tanh(t: vec4f) -> vec4f { return 4.0 * slope_logistic(2.0 * bounded(t)); }

// Every smooth activation here is as good as straight past this.
fn bounded(t: vec4f) -> vec4f {
    return op_clip(t, -100.0, 100.0);
}

fn slope_gelu_erf(t: vec4f) -> vec4f {
    let near = bounded(t);
    return normal_distribution(t) + near * 0.39894228 * exp(-0.5 * near * near);
}

fn slope_gelu_tanh(t: vec4f) -> vec4f {
    let near = bounded(t);
    let inner = gelu_tanh_logit(near);
    return op_logistic(inner) + near * slope_logistic(inner) * 1.59576912 * (1.0 + 3.0 * 0.044715 * near * near);
}

fn slope_mish(t: vec4f) -> vec4f {
    let near = bounded(t);
    let inner = op_soft_relu(near, 1.0, 0.0);
    return op_tanh(inner) + near * slope_tanh(inner) * op_logistic(near);
}

fn slope_leaky_relu(t: vec4f, a: f32, b: f32) -> vec4f { return select(vec4f(a), ONE, t > ZERO); }
fn slope_elu(t: vec4f, a: f32, b: f32) -> vec4f { return select(a * exp(min(t, ZERO)), ONE, t > ZERO); }
fn slope_soft_relu(t: vec4f, a: f32, b: f32) -> vec4f { return op_logistic(a * t); }
fn slope_clip(t: vec4f, a: f32, b: f32) -> vec4f { return vec4f((t > vec4f(a)) & (t < vec4f(b))); }
fn slope_hardsigmoid(t: vec4f, a: f32, b: f32) -> vec4f { return a * slope_clip(a * t + b, 0.0, 1.0); }

fn slope_swish(t: vec4f, a: f32, b: f32) -> vec4f {
    let inner = bounded(a * t);
    return op_logistic(inner) + inner * slope_logistic(inner);
}

fn slope_hardswish(t: vec4f, a: f32, b: f32) -> vec4f {
    let inner = op_hardsigmoid(t, a, b);
    return select(inner, inner + a * t, slope_clip(inner, 0.0, 1.0) == ONE);
}
