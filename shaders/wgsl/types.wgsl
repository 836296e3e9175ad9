// Element types. `decode_T` reads element `lane` of a word; `encode_T` gives a quad's bits.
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

// Zero, though the compiler cannot know it.
fn opaque_zero() -> u32 { return params.k >> 31u; }

// The field at bit `place` of a word, less `zero`, exactly. Converting integers is slow on
// GPUs, so the field becomes the low mantissa bits of a power of two, which is then taken away.
fn field_as_float(word: u32, place: u32, bits: u32, has_sign: bool, zero: f32) -> f32 {
    // With its sign bit flipped, a signed field is an unsigned one with another zero.
    let flip = u32(has_sign) << (bits - 1u);
    // This keeps `power` in a register. An instruction takes only one constant, and masking and
    // merging can then be one.
    let opaque = opaque_zero();
# if decodes_pairs
    // The field 16 bits away is decoded by the same instructions.
    let shift = place % 8u;
    let fields = (word >> (place % 16u - shift)) & ((((1u << bits) - 1u) << shift) * 0x10001u);
    let power = (((25u - shift) << 10u) | (flip << shift)) * 0x10001u + opaque;
    return f32((bitcast<vec2<f16>>(fields ^ power) - (bitcast<vec2<f16>>(power) + f16(zero)))[place / 16u]);
# else
    let shift = place % 16u;
    let field = (word >> (place - shift)) & (((1u << bits) - 1u) << shift);
    let power = ((150u - shift) << 23u) | (flip << shift);
    return bitcast<f32>(field ^ (power + opaque)) - (bitcast<f32>(power) + zero);
# endif
}

// Each byte's low nibble from one word, and its high nibble from another.
fn merge_nibbles(low: u32, high: u32) -> u32 { return (low & 0x0F0F0F0Fu) | (high & 0xF0F0F0F0u); }

// A negative count shifts left.
fn shift_right(word: u32, count: i32) -> u32 { return (word >> u32(max(count, 0))) << u32(max(-count, 0)); }

fn encode_f32(x: vec4f) -> vec4u { return bitcast<vec4u>(x); }
fn encode_s8(x: vec4f) -> vec4u { return bitcast<vec4u>(vec4i(round(clamp(x, vec4f(-128.0), vec4f(127.0))))) & vec4u(0xFFu); }
fn encode_u8(x: vec4f) -> vec4u { return vec4u(round(clamp(x, vec4f(0.0), vec4f(255.0)))); }

fn encode_s32(x: vec4f) -> vec4u {
    // The conversion stops at the last f32 below 2^31.
    return select(bitcast<vec4u>(vec4i(round(x))), vec4u(0x7FFFFFFFu), x >= vec4f(2147483648.0));
}

// Drops the low bits of `value`, to nearest with ties to even.
fn round_off(value: vec4u, bits: u32) -> vec4u {
    return (value + ((1u << (bits - 1u)) - 1u) + ((value >> vec4u(bits)) & vec4u(1u))) >> vec4u(bits);
}

// Magnitudes sort as their bits do, and NaNs come after infinity.
const INFINITY = vec4u(0x7F800000u);
fn magnitude(x: vec4f) -> vec4u { return bitcast<vec4u>(x) & vec4u(0x7FFFFFFFu); }

fn encode_bf16(x: vec4f) -> vec4u {
    return select(round_off(bitcast<vec4u>(x), 16u), vec4u(0x7FC0u), magnitude(x) > INFINITY);
}

fn encode_f16(x: vec4f) -> vec4u {
# if rounds_f16
    let pairs = vec2u(pack2x16float(x.xy), pack2x16float(x.zw));
    return vec4u(pairs.x & 0xFFFFu, pairs.x >> 16u, pairs.y & 0xFFFFu, pairs.y >> 16u);
# else
    // `pack2x16float` may truncate here, and leaves overflow undefined.
    let normal = min(round_off(magnitude(x) - (112u << 23u), 13u), vec4u(0x7C00u));
    let subnormal = vec4u(round(min(abs(x), vec4f(1.0)) * 0x1p24f));
    let finite = select(normal, subnormal, magnitude(x) < vec4u(113u << 23u));
    let signs = (bitcast<vec4u>(x) >> vec4u(16u)) & vec4u(0x8000u);
    return select(finite, vec4u(0x7E00u), magnitude(x) > INFINITY) | signs;
# endif
}

// Four 16-bit elements in two words.
fn pack_halves(bits: vec4u) -> vec2u { return bits.xz | (bits.yw << vec2u(16u)); }

