// Bit tricks that the formats share.

// Zero, though the compiler cannot know it: K is at most 2^30.
fn opaque_zero() -> u32 {
    return params.k >> 31u;
}

// `x · y`, rounded before anything else is done with it. Compilers regroup chains of products, and a
// group may then leave f32's range where the chain does not.
fn product_first(x: vec4f, y: vec4f) -> vec4f {
    return fma(x, y, vec4f(bitcast<f32>(opaque_zero())));
}

fn signed_byte(word: u32, lane: u32) -> i32 {
    return bitcast<i32>(word << (24u - 8u * lane)) >> 24u;
}

// Each byte's low nibble from one word, and its high nibble from another.
fn merge_nibbles(low: u32, high: u32) -> u32 {
    return (low & 0x0F0F0F0Fu) | (high & 0xF0F0F0F0u);
}

// Each byte's low nibble, with one of the low four bits of `fifths` above it. The product moves bit
// `i` to bit 4 of byte `i`.
fn with_fifth_bits(nibbles: u32, fifths: u32) -> u32 {
    return merge_nibbles(nibbles, (fifths & 0xFu) * 0x02040810u);
}

// A negative count shifts left.
fn shift_right(word: u32, count: i32) -> u32 {
    return (word >> u32(max(count, 0))) << u32(max(-count, 0));
}

// Drops the low bits of `value`, to nearest with ties to even.
fn round_off(value: vec4u, bits: u32) -> vec4u {
    return (value + ((1u << (bits - 1u)) - 1u) + ((value >> vec4u(bits)) & vec4u(1u))) >> vec4u(bits);
}

// Magnitudes sort as their bits do, and NaNs come after infinity.
const INFINITY_BITS = vec4u(0x7F800000u);

fn magnitude_bits(x: vec4f) -> vec4u {
    return bitcast<vec4u>(x) & vec4u(0x7FFFFFFFu);
}

fn is_nan(x: vec4f) -> vec4<bool> {
    return magnitude_bits(x) > INFINITY_BITS;
}

// To nearest with ties to even. NaN gives zero.
fn to_whole(x: vec4f) -> vec4f {
    return select(round(x), vec4f(), is_nan(x));
}

fn greatest(x: vec4u) -> u32 {
    return max(max(x.x, x.y), max(x.z, x.w));
}

// 2^exponent, for an exponent from -126 to 127.
fn power_of_two(exponent: i32) -> f32 {
    return bitcast<f32>(u32(exponent + 127) << 23u);
}

// The exponent of the f32 whose magnitude has these bits. It is -127 for zero, and 128 if that is not finite.
fn exponent_of(magnitude: u32) -> i32 {
    return i32(magnitude >> 23u) - 127;
}

// Four 16-bit elements in two words.
fn pack_halves(bits: vec4u) -> vec2u {
    return bits.xz | (bits.yw << vec2u(16u));
}

// Bit 0 of byte `i` is bit `i` of `bits`, and the rest is zero.
fn spread_bits(bits: u32) -> u32 {
    return ((bits & 0xFu) * 0x00204081u) & 0x01010101u;
}

// Negates the bytes whose own byte of `flags` is 1. Those must not be zero, or a carry would cross.
fn negate_bytes(bytes: u32, flags: u32) -> u32 {
    return (bytes ^ (flags * 0xFFu)) + flags;
}

// Four bytes in one word.
fn pack_bytes(bits: vec4u) -> u32 {
    return bits.x | (bits.y << 8u) | (bits.z << 16u) | (bits.w << 24u);
}
