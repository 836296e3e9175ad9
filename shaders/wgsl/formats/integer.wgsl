// Integers of 8, 4 or 2 bits, signed or not. The earliest of a word is in its low bits.

alias Value = i32;

fn decode(word: u32, lane: u32) -> i32 {
    if IS_SIGNED {
        return bitcast<i32>(word << (32u - BITS - BITS * lane)) >> (32u - BITS);
    } else {
        return i32((word >> (BITS * lane)) & MASK);
    }
}

fn decode_minus(word: u32, lane: u32, zero_point: i32) -> f32 {
    return field_to_float(word, BITS * lane, BITS, IS_SIGNED, f32(zero_point));
}

fn encode(x: vec4f) -> vec4u {
    const LEAST = -f32(u32(IS_SIGNED) << (BITS - 1u));
    return bitcast<vec4u>(vec4i(clamp(to_whole(x), vec4f(LEAST), vec4f(LEAST + f32(MASK))))) & vec4u(MASK);
}
