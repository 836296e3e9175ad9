// IEEE half precision. It needs no f16 type in the shader.

alias Value = f32;

fn decode(word: u32, lane: u32) -> f32 {
    let pair = unpack2x16float(word);
    return select(pair.x, pair.y, lane == 1u);
}

fn decode_minus(word: u32, lane: u32, zero_point: i32) -> f32 {
    return decode(word, lane) - f32(zero_point);
}

fn encode(x: vec4f) -> vec4u {
    if DRIVER_ROUNDS_F16 {
        let pairs = vec2u(pack2x16float(x.xy), pack2x16float(x.zw));
        return vec4u(pairs.x & 0xFFFFu, pairs.x >> 16u, pairs.y & 0xFFFFu, pairs.y >> 16u);
    } else {
        // `pack2x16float` may truncate, and leaves overflow undefined.
        let magnitude = magnitude_bits(x);
        let normal = min(round_off(magnitude - (112u << 23u), 13u), vec4u(0x7C00u));
        let subnormal = vec4u(round(min(abs(x), vec4f(1.0)) * 0x1p24f));
        let finite = select(normal, subnormal, magnitude < vec4u(113u << 23u));
        let signs = (bitcast<vec4u>(x) >> vec4u(16u)) & vec4u(0x8000u);
        return select(finite, vec4u(0x7E00u), magnitude > INFINITY_BITS) | signs;
    }
}
