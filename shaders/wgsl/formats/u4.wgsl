// Unsigned nibbles, the earlier in the low half of a byte.

alias Value = i32;

fn decode(word: u32, lane: u32) -> i32 {
    return i32((word >> (4u * lane)) & 0xFu);
}

fn decode_minus(word: u32, lane: u32, zero_point: i32) -> f32 {
    return field_to_float(word, 4u * lane, 4u, false, f32(zero_point));
}
