// An operand's blocks in the main loop's `shared_tile`, which is buffers of BUFFER_LENGTH elements. A block
// is laid out as the operand is, in lines that are PITCH elements apart. An element is SHARED_WIDTH halves:
// four where the driver can load a fragment through a pointer to vectors, and else one.

fn shared_index(buffer: u32, at: vec2u) -> u32 {
    return buffer * BUFFER_LENGTH + dot(at, ALONG.yx) * PITCH + dot(at, ALONG) / SHARED_WIDTH;
}

fn load_fragment(index: u32) -> Fragment {
    // The `T` form is row-major, as A is when it is K-major, and B when it is not.
    if K_MAJOR == (AXIS == 0u) {
        return coopLoadT<Fragment>(&shared_tile[index], PITCH);
    } else {
        return coopLoad<Fragment>(&shared_tile[index], PITCH);
    }
}

fn store_shared(index: u32, values: vec4<f16>) {
    if SHARED_WIDTH == 4u {
        shared_tile[index] = values;
    } else {
        #pragma unroll
        for (var i = 0u; i < 4u; i++) {
            shared_tile[index + i] = values[i];
        }
    }
}
