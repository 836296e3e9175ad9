// Signed bytes.

alias Value = i32;

fn decode(word: u32, lane: u32) -> i32 {
    return signed_byte(word, lane);
}

fn decode_minus(word: u32, lane: u32, zero_point: i32) -> f32 {
    return field_to_float(word, 8u * lane, 8u, true, f32(zero_point));
}

fn encode(x: vec4f) -> vec4u {
    return bitcast<vec4u>(vec4i(clamp(to_whole(x), vec4f(-128.0), vec4f(127.0)))) & vec4u(0xFFu);
}
