// Element types. `decode_T` reads element `lane` of a word; `encode_T` gives an element's bits.
// Data stays in u32 until it is decoded: a float load may rewrite bits that spell NaN.

fn decode_f32(word: u32, lane: u32) -> f32 { return bitcast<f32>(word); }
fn decode_bf16(word: u32, lane: u32) -> f32 { return bitcast<f32>(select(word << 16u, word & 0xFFFF0000u, lane == 1u)); }
fn decode_s32(word: u32, lane: u32) -> i32 { return bitcast<i32>(word); }
fn decode_s8(word: u32, lane: u32) -> i32 { return bitcast<i32>(word << (24u - 8u * lane)) >> 24u; }
fn decode_s4(word: u32, lane: u32) -> i32 { return bitcast<i32>(word << (28u - 4u * lane)) >> 28u; }
fn decode_u8(word: u32, lane: u32) -> i32 { return i32((word >> (8u * lane)) & 0xFFu); }
fn decode_u4(word: u32, lane: u32) -> i32 { return i32((word >> (4u * lane)) & 0xFu); }

fn decode_f16(word: u32, lane: u32) -> f32 {
    let pair = unpack2x16float(word);
    return select(pair.x, pair.y, lane == 1u);
}

// An unsigned field of a word, less `zero`, exactly. Converting integers is slow on GPUs, so the
// field becomes the low mantissa bits of a power of two, which is then taken away.
fn field_as_float(word: u32, lane: u32, bits: u32, zero: f32) -> f32 {
    let shift = lane * bits % 16u;
    let field = (word >> (lane * bits - shift)) & (((1u << bits) - 1u) << shift);
    let power = (150u - shift) << 23u;
    return bitcast<f32>(field | power) - (bitcast<f32>(power) + zero);
}

fn encode_f32(x: f32) -> u32 { return bitcast<u32>(x); }
fn encode_s8(x: f32) -> u32 { return bitcast<u32>(i32(round(clamp(x, -128.0, 127.0)))) & 0xFFu; }
fn encode_u8(x: f32) -> u32 { return u32(round(clamp(x, 0.0, 255.0))); }

fn encode_s32(x: f32) -> u32 {
    // The conversion stops at the last f32 below 2^31.
    return select(bitcast<u32>(i32(round(x))), 0x7FFFFFFFu, x >= 2147483648.0);
}

// Drops the low bits of `value`, to nearest with ties to even.
fn round_off(value: u32, bits: u32) -> u32 {
    return (value + (1u << (bits - 1u)) - 1u + ((value >> bits) & 1u)) >> bits;
}

fn encode_bf16(x: f32) -> u32 {
    let bits = bitcast<u32>(x);
    return select(round_off(bits, 16u), 0x7FC0u, (bits & 0x7FFFFFFFu) > 0x7F800000u);
}

fn encode_f16(x: f32) -> u32 {
# if rounds_f16
    return pack2x16float(vec2f(x, 0.0));
# else
    // `pack2x16float` may truncate here, and leaves overflow undefined.
    let magnitude = bitcast<u32>(x) & 0x7FFFFFFFu;
    let normal = min(round_off(magnitude - (112u << 23u), 13u), 0x7C00u);
    let subnormal = u32(round(min(abs(x), 1.0) * 0x1p24f));
    let finite = select(normal, subnormal, magnitude < (113u << 23u));
    return select(finite, 0x7E00u, magnitude > 0x7F800000u) | ((bitcast<u32>(x) >> 16u) & 0x8000u);
# endif
}

