// Unsigned bytes.

alias Value = i32;

fn decode(word: u32, lane: u32) -> i32 {
    return i32((word >> (8u * lane)) & 0xFFu);
}

fn decode_minus(word: u32, lane: u32, zero_point: i32) -> f32 {
    return field_to_float(word, 8u * lane, 8u, false, f32(zero_point));
}

fn encode(x: vec4f) -> vec4u {
    return vec4u(clamp(to_whole(x), vec4f(0.0), vec4f(255.0)));
}
