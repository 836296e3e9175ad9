// OCP's 4-bit float, the earlier in the low half of a byte. All its values are finite.

const EXPONENT_BIAS = 1u;
const MANTISSA_BITS = 1u;
const NAN_BITS = 0u;

fn to_halves(word: u32, lane: u32) -> u32 {
    return high_bytes(e2m1_high_bytes(word, lane % 2u * 4u), lane / 2u);
}
