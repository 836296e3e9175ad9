// A minifloat becomes an f16 when its bits move to the same fields there. Its exponent then has f16's bias
// in place of its own, so the half is a power of two too small. These work on two or four at a time.

// Byte `lane` of a word and the one 16 bits away, as the high bytes of two halves.
fn high_bytes(word: u32, lane: u32) -> u32 {
    return (word << (8u - lane % 2u * 8u)) & 0xFF00FF00u;
}

// The e2m1 at bit `shift` of each byte, as the high byte of its half.
fn e2m1_high_bytes(word: u32, shift: u32) -> u32 {
    return (shift_right(word, i32(shift) - 1) & 0x0E0E0E0Eu) | ((word << (4u - shift)) & 0x80808080u);
}

// Twice the e2m1 in the low nibble of each byte, as a signed byte: 0, 1, 2, 3, 4, 6, 8 or 12.
fn doubled_e2m1(nibbles: u32) -> u32 {
    let fields = nibbles & 0x07070707u;
    // From the field 4 on, a step counts twice, and the last counts twice again.
    let excess = fields & (((nibbles >> 2u) & 0x01010101u) * 3u);
    let magnitudes = fields + excess + (excess & (excess << 1u) & 0x02020202u);
    // With bit 7 set, a negated zero carries no further than that bit.
    return negate_bytes(magnitudes | 0x80808080u, (nibbles >> 3u) & 0x01010101u) ^ 0x80808080u;
}

// The e8m0 in a word's low byte, which is the exponent of an f32. So 0 gives zero, and 255 is made a NaN.
fn e8m0_to_float(word: u32) -> f32 {
    return bitcast<f32>(((word & 0xFFu) << 23u) | u32((word & 0xFFu) == 0xFFu));
}
