// IEEE single precision.

alias Value = f32;

fn decode(word: u32, lane: u32) -> f32 {
    return bitcast<f32>(word);
}

fn decode_minus(word: u32, lane: u32, zero_point: i32) -> f32 {
    return decode(word, lane) - f32(zero_point);
}

fn encode(x: vec4f) -> vec4u {
    return bitcast<vec4u>(x);
}
