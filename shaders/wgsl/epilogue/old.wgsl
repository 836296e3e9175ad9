// Reads the bits of C's old elements as this namespace's format.

fn decode_old(bits: vec4u) -> vec4f {
    return vec4f(vec4(decode(bits.x, 0u), decode(bits.y, 0u), decode(bits.z, 0u), decode(bits.w, 0u)));
}
