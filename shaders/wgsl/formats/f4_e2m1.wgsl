// OCP's 4-bit float, the earlier in the low half of a byte. All its values are finite.

const EXPONENT_BIAS = 1u;
const MANTISSA_BITS = 1u;
const NAN_BITS = 0u;

fn decode(word: u32, lane: u32) -> f32 {
    let pair = scaled_halves(high_bytes(e2m1_high_bytes(word, lane % 2u * 4u), lane / 2u), E2M1_BIAS_GAP);
    return select(pair.x, pair.y, lane >= 4u);
}
