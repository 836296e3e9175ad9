// The functions of `field_via_f32.wgsl`, in f16. The first is exact for fields and zero points of up to
// 8 bits. It also converts the field 16 bits away. The compiler shares that work with the call for
// that field, so each instruction serves two.
enable f16;

fn field_to_float(word: u32, place: u32, bits: u32, is_signed: bool, zero_point: f32) -> f32 {
    let flip = u32(is_signed) << (bits - 1u);
    let shift = place % 8u;
    let fields = (word >> (place % 16u - shift)) & ((((1u << bits) - 1u) << shift) * 0x10001u);
    let powers = (((25u - shift) << 10u) | (flip << shift)) * 0x10001u + opaque_zero();
    let pair = bitcast<vec2<f16>>(fields ^ powers) - (bitcast<vec2<f16>>(powers) + f16(zero_point));
    return f32(pair[place / 16u]);
}

fn scaled_halves(word: u32, exponent: i32) -> vec2f {
    return vec2f(bitcast<vec2<f16>>(word) * f16(power_of_two(exponent)));
}

fn both_halves(word: u32) -> vec2f {
    return vec2f(bitcast<vec2<f16>>(word));
}
