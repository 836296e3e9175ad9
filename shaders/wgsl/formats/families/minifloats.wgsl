// What the floats of 8 and 4 bits share. A format's file supplies:
//   EXPONENT_BIAS, MANTISSA_BITS
//   NAN_BITS                           what NaN is stored as
//   fn to_halves(word, lane) -> u32    an element and the one 16 bits away, as `bits/minifloats.wgsl` says

const BIAS_GAP = 15 - i32(EXPONENT_BIAS);

alias Value = f32;

fn decode(word: u32, lane: u32) -> f32 {
    let pair = scaled_halves(to_halves(word, lane), BIAS_GAP);
    return select(pair.x, pair.y, lane >= LANES / 2u);
}

fn decode_minus(word: u32, lane: u32, zero_point: i32) -> f32 {
    return decode(word, lane) - f32(zero_point);
}

// To nearest with ties to even. What is too large saturates, and so does infinity.
fn encode(x: vec4f) -> vec4u {
    let magnitude = min(magnitude_bits(x), bitcast<vec4u>(vec4f(f32(LARGEST_CODE))));
    let normal = round_off(magnitude - ((127u - EXPONENT_BIAS) << 23u), 23u - MANTISSA_BITS);
    let subnormal = vec4u(round(bitcast<vec4f>(magnitude) * f32(1u << (EXPONENT_BIAS - 1u + MANTISSA_BITS))));
    let finite = select(normal, subnormal, magnitude < vec4u((128u - EXPONENT_BIAS) << 23u));
    let signs = (bitcast<vec4u>(x) >> vec4u(31u)) << vec4u(BITS - 1u);
    return select(finite | signs, vec4u(NAN_BITS), is_nan(x));
}
