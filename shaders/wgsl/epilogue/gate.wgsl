// A quad of a gated product is two pairs, each a gate and an up value. A pair's result takes both of its lanes,
// so the nodes that follow need not know of it. Only the first is stored.

// `activated` is the activation of `x`.
fn gate(x: vec4f, activated: vec4f) -> vec4f {
    return activated.xxzz * x.yyww;
}

fn clamped_gate(x: vec4f, alpha: f32, limit: f32) -> vec4f {
    return gate(op_clip(x, -limit, limit) + 1.0, op_swish(op_min(x, vec4f(limit)), alpha, 0.0));
}
