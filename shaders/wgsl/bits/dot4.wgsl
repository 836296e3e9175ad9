// Dot products of four signed bytes.

fn signed_bytes(word: u32) -> vec4i {
    return bitcast<vec4i>(vec4u(word) << vec4u(24u, 16u, 8u, 0u)) >> vec4u(24u);
}

// Call `dot4I8Packed` only here. naga's MSL declares a variable for each of its operands, and would
// declare it twice for a value that two calls in one function share.
fn dot4(a: u32, b: u32) -> i32 {
    if HAS_PACKED_DOT {
        return dot4I8Packed(a, b);
    } else {
        return dot(signed_bytes(a), signed_bytes(b));
    }
}

fn dots(a: u32, b: vec4u) -> vec4i {
    return vec4i(dot4(a, b.x), dot4(a, b.y), dot4(a, b.z), dot4(a, b.w));
}
