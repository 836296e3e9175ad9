// SIMT's workgroup memory for an operand whose vectors run along K. It is [buffer][word along K][outer],
// with PITCH quads from one line to the next, so vectors are transposed on their way in.
//
// Different threads write the parts of one quad. So the array holds words: a store to one component
// of a vector may rewrite the others.

var<workgroup> shared_tile: array<array<array<array<Word, 4>, PITCH>, DEPTH>, BUFFERS>;

fn shared_index(buffer: u32, at: vec2u) -> vec3u {
    return vec3u(buffer, at.y / WORD_ELEMENTS, at.x);
}

fn store_shared(index: vec3u, values: Quad) {
    if IS_INTEGER {
        shared_tile[index.x][index.y][index.z / 4u][index.z % 4u] = values;
    } else {
        #pragma unroll
        for (var i = 0u; i < 4u; i++) {
            shared_tile[index.x][index.y + i][index.z / 4u][index.z % 4u] = values[i];
        }
    }
}

// Quad `i` of the register tile at `place_in_grid`.
fn read_shared(buffer: u32, depth: u32, i: u32, place_in_grid: u32) -> vec4<Word> {
    let quad_in_line = place_in_grid + i * GRID[AXIS];
    var words: vec4<Word>;
    #pragma unroll
    for (var lane = 0u; lane < 4u; lane++) {
        words[lane] = shared_tile[buffer][depth][quad_in_line][lane];
    }
    return words;
}

fn shared_element(buffer: u32, at: vec2u) -> Word {
    return shared_tile[buffer][at.y][at.x / 4u][at.x % 4u];
}
