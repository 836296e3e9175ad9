// OCP's 8-bit float with five bits of exponent: the high byte of an f16.

const EXPONENT_BIAS = 15u;
const MANTISSA_BITS = 2u;
const NAN_BITS = 0x7Eu;

fn decode(word: u32, lane: u32) -> f32 {
    let pair = scaled_halves(high_bytes(word, lane), 0);
    return select(pair.x, pair.y, lane >= 2u);
}
