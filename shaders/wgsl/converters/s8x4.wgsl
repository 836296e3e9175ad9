// Gives a main loop quads of signed bytes in one word, for packed dot products. A byte cannot hold
// a value less its zero point, so the main loop corrects its sums by `offsets` afterwards.

// An unsigned byte is loaded as a signed one that is this much less.
const SHIFT = 128 * i32(BITS == 8u && !IS_SIGNED);

alias Quad = u32;

fn quad(tile: Tile, vector: Unpacked, q: u32, k_guard: bool) -> Quad {
    var bytes: u32;
    if BITS == 8u {
        bytes = vector.data[q] ^ (u32(SHIFT) * 0x01010101u);
    } else {
        // Spreads four nibbles over four bytes.
        bytes = (vector.data[q / 2u] >> (q % 2u * 16u)) & 0xFFFFu;
        bytes = (bytes | (bytes << 8u)) & 0x00FF00FFu;
        bytes = (bytes | (bytes << 4u)) & 0x0F0F0F0Fu;
        if IS_SIGNED {
            // Extends each one's sign, with no carry between the bytes.
            bytes = ((bytes ^ 0x08080808u) + 0x78787878u) ^ 0x80808080u;
        }
    }
    let valid = vector.valid - min(vector.valid, 4u * q);
    return select(bytes, bytes & ((1u << (8u * (valid % 4u))) - 1u), k_guard && valid < 4u);
}

const HAS_OFFSETS = HAS_LATE_ZERO_POINTS || SHIFT != 0;

// What should have been taken from each byte, for a quad of C and the group that holds `k`.
fn offsets(tile: Tile, at: vec2u, k: u32) -> vec4i {
    if HAS_LATE_ZERO_POINTS {
        return zero_values(zero_fetch_quad(tile, at, k)) - SHIFT;
    } else {
        return vec4i(-SHIFT);
    }
}
