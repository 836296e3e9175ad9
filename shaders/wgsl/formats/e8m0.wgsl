// OCP's scale for microscaling: a byte that is only an exponent.

alias Value = f32;

fn decode(word: u32, lane: u32) -> f32 {
    return e8m0_to_float(word >> (8u * lane));
}
