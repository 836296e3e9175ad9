// The unary post-ops. Each is `op_NAME(x)`, or `op_NAME(x, a, b)` if it has parameters.
//
// None overflows on the way to a result that is finite. None relies on infinity either, which
// fast-math compilers assume away.
const ZERO = vec4f(0.0);
const ONE = vec4f(1.0);

fn op_abs(x: vec4f) -> vec4f { return abs(x); }
fn op_exp(x: vec4f) -> vec4f { return exp(x); }
fn op_log(x: vec4f) -> vec4f { return log(x); }
fn op_round(x: vec4f) -> vec4f { return round(x); }
fn op_sqrt(x: vec4f) -> vec4f { return sqrt(x); }
fn op_square(x: vec4f) -> vec4f { return x * x; }
fn op_relu(x: vec4f) -> vec4f { return select(x, ZERO, x < ZERO); }

fn op_logistic(x: vec4f) -> vec4f {
    let small = exp(-abs(x));
    return select(small, ONE, x >= ZERO) / (1.0 + small);
}

// The built-in overflows on some drivers, and has few digits on others.
fn op_tanh(x: vec4f) -> vec4f {
    let small = exp(-2.0 * abs(x));
    let far = sign(x) * (1.0 - small) / (1.0 + small);
    let near = clamp(x, -ONE, ONE);
    let square = near * near;
    let series = near * (1.0 + square * (-1.0 / 3.0 + square * (2.0 / 15.0 - square * (17.0 / 315.0))));
    return select(far, series, abs(x) < vec4f(0.2));
}

// The share of the normal distribution that lies under `x`. Its tail is formula 7.1.26 of Abramowitz and Stegun,
// good to 1e-7.
fn normal_distribution(x: vec4f) -> vec4f {
    let z = min(abs(x), vec4f(16.0)) * 0.70710678;
    let t = 1.0 / (1.0 + 0.3275911 * z);
    let series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    let tail = 0.5 * series * exp(-z * z);
    return select(tail, 1.0 - tail, x >= ZERO);
}

// The logistic of this stands in for that share.
fn gelu_tanh_logit(x: vec4f) -> vec4f {
    let near = clamp(x, vec4f(-16.0), vec4f(16.0));
    return 1.59576912 * near * (1.0 + 0.044715 * near * near);
}

fn op_gelu_erf(x: vec4f) -> vec4f { return x * normal_distribution(x); }
fn op_gelu_tanh(x: vec4f) -> vec4f { return x * op_logistic(gelu_tanh_logit(x)); }

fn op_mish(x: vec4f) -> vec4f {
    let e = exp(min(x, vec4f(20.0)));
    let n = e * (e + 2.0);
    return x * (n / (n + 2.0));
}

fn op_leaky_relu(x: vec4f, a: f32, b: f32) -> vec4f { return select(a * x, x, x > ZERO); }
fn op_linear(x: vec4f, a: f32, b: f32) -> vec4f { return a * x + b; }
fn op_swish(x: vec4f, a: f32, b: f32) -> vec4f { return x * op_logistic(a * x); }
fn op_hardsigmoid(x: vec4f, a: f32, b: f32) -> vec4f { return op_clip(a * x + b, 0.0, 1.0); }
fn op_hardswish(x: vec4f, a: f32, b: f32) -> vec4f { return x * op_hardsigmoid(x, a, b); }

// Comparisons keep a NaN, where `min` and `max` need not.
fn op_clip(x: vec4f, a: f32, b: f32) -> vec4f {
    let raised = select(x, vec4f(a), x < vec4f(a));
    return select(raised, vec4f(b), raised > vec4f(b));
}

fn op_elu(x: vec4f, a: f32, b: f32) -> vec4f {
    let near = clamp(x, -ONE, ZERO);
    let series = near * (1.0 + near * (0.5 + near * (1.0 / 6.0 + near / 24.0)));
    return select(x, a * select(exp(min(x, ZERO)) - 1.0, series, x > vec4f(-0.05)), x < ZERO);
}

fn op_soft_relu(x: vec4f, a: f32, b: f32) -> vec4f {
    let small = exp(-abs(a * x));
    let series = small * (1.0 - small * (0.5 - small * (1.0 / 3.0 - small * 0.25)));
    return select(ZERO, x, a * x > ZERO) + select(log(1.0 + small), series, small < vec4f(0.03)) / a;
}

// `size` is not negative. The built-in goes through a logarithm, which loses digits, so small whole
// powers are multiplied out.
fn power_of_size(size: vec4f, b: f32) -> vec4f {
    var power = ONE;
    if b == trunc(b) && abs(b) <= 64.0 {
        var square = select(size, 1.0 / size, b < 0.0);
        for (var bits = u32(abs(b)); bits != 0u; bits /= 2u) {
            power *= select(ONE, square, bits % 2u == 1u);
            square *= square;
        }
    } else if b == 0.5 {
        power = sqrt(size);
    } else {
        power = pow(size, vec4f(b));
    }
    let infinity = bitcast<vec4f>(INFINITY_BITS | vec4u(opaque_zero()));
    return select(power, select(infinity, ZERO, b > 0.0), (size == ZERO) & vec4(b != 0.0));
}

// This follows C's `pow`, where the built-in takes only positive bases.
fn op_pow(x: vec4f, a: f32, b: f32) -> vec4f {
    let power = bitcast<vec4u>(power_of_size(abs(x), b));
    let is_odd = abs(b - 2.0 * trunc(0.5 * b)) == 1.0;
    let signed_power = power | (bitcast<vec4u>(x) & vec4u(u32(is_odd) << 31u));
    let has_none = vec4(b != trunc(b)) & (x < ZERO) & (magnitude_bits(x) < INFINITY_BITS);
    return a * bitcast<vec4f>(select(signed_power, vec4u(0x7FC00000u), has_none));
}
