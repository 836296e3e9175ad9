// SIMT's workgroup memory for an operand whose vectors run along K. It is [buffer][word along K][outer],
// with PITCH quads from one line to the next, so vectors are transposed on their way in.
//
// Different threads write the parts of one quad. So the array holds words: a store to one component
// of a vector may rewrite the others.

var<workgroup> shared_tile: array<Word, BUFFERS * DEPTH * PITCH * 4u>;

fn shared_index(buffer: u32, at: vec2u) -> u32 {
    return (buffer * DEPTH + at.y / WORD_ELEMENTS) * PITCH * 4u + at.x;
}

fn store_shared(index: u32, values: Quad) {
    if IS_INTEGER {
        shared_tile[index] = values;
    } else {
        #pragma unroll
        for (var i = 0u; i < 4u; i++) {
            shared_tile[index + i * PITCH * 4u] = values[i];
        }
    }
}

// The quad that is `shift` quads after quad `first`.
fn read_shared(first: u32, shift: u32) -> vec4<Word> {
    let i = 4u * first + 4u * shift;
    return vec4(shared_tile[i], shared_tile[i + 1u], shared_tile[i + 2u], shared_tile[i + 3u]);
}

fn shared_element(buffer: u32, at: vec2u) -> Word {
    return shared_tile[shared_index(buffer, at)];
}
