// bfloat16: the high half of an f32.

alias Value = f32;

fn decode(word: u32, lane: u32) -> f32 {
    return bitcast<f32>(select(word << 16u, word & 0xFFFF0000u, lane == 1u));
}

fn decode_minus(word: u32, lane: u32, zero_point: i32) -> f32 {
    return decode(word, lane) - f32(zero_point);
}

fn encode(x: vec4f) -> vec4u {
    return select(round_off(bitcast<vec4u>(x), 16u), vec4u(0x7FC0u), is_nan(x));
}
