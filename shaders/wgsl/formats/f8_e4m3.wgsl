// OCP's 8-bit float with four bits of exponent. It has no infinity, and NaN is all ones after the sign.

const EXPONENT_BIAS = 7u;
const MANTISSA_BITS = 3u;
const NAN_BITS = 0x7Fu;

fn decode(word: u32, lane: u32) -> f32 {
    let pair = scaled_halves(e4m3_halves(word, lane), E4M3_BIAS_GAP);
    return select(pair.x, pair.y, lane >= 2u);
}
