// Signed nibbles, the earlier in the low half of a byte.

alias Value = i32;

fn decode(word: u32, lane: u32) -> i32 {
    return bitcast<i32>(word << (28u - 4u * lane)) >> 28u;
}

fn decode_minus(word: u32, lane: u32, zero_point: i32) -> f32 {
    return field_to_float(word, 4u * lane, 4u, true, f32(zero_point));
}
