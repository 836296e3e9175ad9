// OCP's 8-bit float with five bits of exponent: the high byte of an f16.

const EXPONENT_BIAS = 15u;
const MANTISSA_BITS = 2u;
const NAN_BITS = 0x7Eu;

fn to_halves(word: u32, lane: u32) -> u32 {
    return high_bytes(word, lane);
}
