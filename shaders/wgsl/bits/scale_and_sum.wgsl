// Quantized activations have one word for each group of 32 codes. It is the group's scale as an f32, whose
// low bits are given over to the sum of the codes. Weights with a minimum or a zero point need that sum.

const QUANTIZED_GROUP = 32u;
const LARGEST_CODE = 127.0;
const SUM_BITS = 13u;
const SUM_MASK = (1u << SUM_BITS) - 1u;
// The sum is stored plus this.
const SUM_OFFSET = 4096.0;

// The least scale that such a word can hold, and that is not under `scale`.
fn storable_scale(scale: f32) -> f32 {
    return bitcast<f32>((bitcast<u32>(scale) + SUM_MASK) & ~SUM_MASK);
}

fn pack_scale_and_sum(scale: f32, sum: f32) -> u32 {
    return bitcast<u32>(scale) | u32(sum + SUM_OFFSET);
}

fn unpack_scale_and_sum(word: u32) -> vec2f {
    return vec2f(bitcast<f32>(word & ~SUM_MASK), f32(word & SUM_MASK) - SUM_OFFSET);
}
