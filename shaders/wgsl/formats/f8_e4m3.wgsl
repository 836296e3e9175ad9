// OCP's 8-bit float with four bits of exponent. It has no infinity, and NaN is all ones after the sign.

const EXPONENT_BIAS = 7u;
const MANTISSA_BITS = 3u;
const NAN_BITS = 0x7Fu;

fn to_halves(word: u32, lane: u32) -> u32 {
    // The sign is now at the top of the exponent. Adding it to itself moves it up.
    let moved = shift_right(word, i32(lane % 2u * 8u) - 7) & 0x7F807F80u;
    // All the other bits of a NaN are ones. Their carry flips what is added, so the exponent ends as all ones.
    return moved + ((moved + 0x00800080u) & 0x40004000u);
}
