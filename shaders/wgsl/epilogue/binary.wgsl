// The binary operations, on the value so far and an operand. Comparisons give 1 or 0.
// The minimum and the maximum are NaN if either side is.

fn op_add(x: vec4f, t: vec4f) -> vec4f { return x + t; }
fn op_sub(x: vec4f, t: vec4f) -> vec4f { return x - t; }
fn op_mul(x: vec4f, t: vec4f) -> vec4f { return x * t; }
fn op_div(x: vec4f, t: vec4f) -> vec4f { return x / t; }
fn op_min(x: vec4f, t: vec4f) -> vec4f { return select(x, t, (t < x) | is_nan(t)); }
fn op_max(x: vec4f, t: vec4f) -> vec4f { return select(x, t, (t > x) | is_nan(t)); }
fn op_ge(x: vec4f, t: vec4f) -> vec4f { return vec4f(x >= t); }
fn op_gt(x: vec4f, t: vec4f) -> vec4f { return vec4f(x > t); }
fn op_le(x: vec4f, t: vec4f) -> vec4f { return vec4f(x <= t); }
fn op_lt(x: vec4f, t: vec4f) -> vec4f { return vec4f(x < t); }
fn op_eq(x: vec4f, t: vec4f) -> vec4f { return vec4f(x == t); }
fn op_ne(x: vec4f, t: vec4f) -> vec4f { return 1.0 - op_eq(x, t); }
fn op_prelu(x: vec4f, t: vec4f) -> vec4f { return select(x * t, x, x > vec4f()); }

fn op_select(x: vec4f, t: vec4f, condition: vec4f) -> vec4f { return select(x, t, condition == vec4f()); }
