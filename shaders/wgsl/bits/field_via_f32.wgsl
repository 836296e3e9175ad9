// Converts the integer in `bits` bits of a word, from bit `place` up, to a float, and subtracts
// `zero_point`. The result is exact.
//
// GPUs convert integers slowly. So the field is made the low mantissa bits of a power of two, and that
// power is then subtracted. With its sign bit flipped, a signed field is an unsigned one with an offset.
fn field_to_float(word: u32, place: u32, bits: u32, is_signed: bool, zero_point: f32) -> f32 {
    let flip = u32(is_signed) << (bits - 1u);
    let shift = place % 16u;
    let field = (word >> (place - shift)) & (((1u << bits) - 1u) << shift);
    let power = ((150u - shift) << 23u) | (flip << shift);
    // An instruction takes only one constant. With `power` hidden in a register, the mask and the
    // merge become one instruction.
    return bitcast<f32>(field ^ (power + opaque_zero())) - (bitcast<f32>(power) + zero_point);
}

// The two halves in a word, times 2^exponent.
fn scaled_halves(word: u32, exponent: i32) -> vec2f {
    return product_first(unpack2x16float(word).xyxy, vec4f(power_of_two(exponent))).xy;
}

fn both_halves(word: u32) -> vec2f {
    return unpack2x16float(word);
}
