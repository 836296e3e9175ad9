// Gives a main loop quads of signed bytes in one word, for packed dot products. Where a byte cannot
// hold a value less its zero point, the main loop corrects its sums by `excess` afterwards.

// An unsigned byte is loaded as a signed one that is this much less.
const SHIFT = 128 * i32(BITS == 8u && !IS_SIGNED);

alias Quad = u32;

fn quad(tile: Tile, vector: Unpacked, q: u32, k_guard: bool) -> Quad {
    var bytes: u32;
    if BITS == 8u {
        bytes = vector.data[q] ^ (u32(SHIFT) * 0x01010101u);
    } else {
        // Spreads four narrow fields over four bytes, in two steps.
        const ONES = 0x01010101u;
        bytes = (vector.data[4u * q / LANES] >> (4u * q % LANES * BITS)) & ((1u << (4u * BITS)) - 1u);
        bytes = (bytes | (bytes << (16u - 2u * BITS))) & (((1u << (2u * BITS)) - 1u) * 0x00010001u);
        bytes = (bytes | (bytes << (8u - BITS))) & (MASK * ONES);
        if IS_SIGNED {
            // Extends each one's sign, with no carry between the bytes.
            const SIGNS = ONES << (BITS - 1u);
            bytes = ((bytes ^ SIGNS) + (0x80808080u - SIGNS)) ^ 0x80808080u;
        } else if CODES_ARE_E2M1 {
            bytes = doubled_e2m1(bytes);
        }
    }
    if HAS_ZERO_POINTS && !HAS_LATE_ZERO_POINTS {
        // With 128 added, no byte borrows from the next.
        bytes = ((bytes ^ 0x80808080u) - bitcast<u32>(zero_point_of(tile, vector, 0u)) * 0x01010101u) ^ 0x80808080u;
    }
    let valid = vector.valid - min(vector.valid, 4u * q);
    return select(bytes, bytes & ((1u << (8u * (valid % 4u))) - 1u), k_guard && valid < 4u);
}

const NEEDS_CORRECTING = HAS_LATE_ZERO_POINTS || SHIFT != 0;

// What should have been taken from each byte, for a quad of C and the group that holds `k`.
fn excess(tile: Tile, at: vec2u, k: u32) -> vec4i {
    if HAS_LATE_ZERO_POINTS {
        return zero_values(zero_fetch_quad(tile, at, k)) - SHIFT;
    } else {
        return vec4i(-SHIFT);
    }
}
