// The range guard of a main loop that sums A times bare codes, and scales the sum afterwards. Those
// sums may leave f32's range where the true ones do not.

// A is multiplied by this, so that no sum is subnormal, and flushed, before its scale is applied. Codes
// may come divided by 2^24.
const LIFT = 0x1p48f;

// Undoes the lift, or redoes the quad if a sum overflowed on the way.
fn lowered(tile: Tile, at: vec2u, sum: vec4f) -> vec4f {
    var result = product_first(sum, vec4f(1.0 / LIFT));
    if exponent_of(greatest(magnitude_bits(sum))) >= 127 {
        result = wide_sum(tile, at, 0u, 1u);
    }
    return result;
}
