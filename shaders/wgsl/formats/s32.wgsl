// Signed 32-bit integers.

alias Value = i32;

fn decode(word: u32, lane: u32) -> i32 {
    return bitcast<i32>(word);
}

fn encode(x: vec4f) -> vec4u {
    // The conversion stops at the last f32 below 2^31.
    return select(bitcast<vec4u>(vec4i(to_whole(x))), vec4u(0x7FFFFFFFu), x >= vec4f(2147483648.0));
}
