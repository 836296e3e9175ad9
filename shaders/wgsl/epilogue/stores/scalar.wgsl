// Stores and loads quads of an output whose elements are those of its binding, one by one.

fn store_quad(tile: Tile, at: vec2u, bits: vec4u) {
    let index = indices(tile, at);
    #pragma unroll
    for (var i = 0u; i < 4u; i++) {
        if i % LANES_SHARING == 0u && at.y + i < tile.bounds.y {
            store(index[i], vec4u(bits[i]));
        }
    }
}

fn fetch_words(tile: Tile, at: vec2u) -> vec4u {
    return load_each(indices(tile, at));
}

fn elements_in(tile: Tile, at: vec2u, words: vec4u) -> vec4u {
    return words;
}
