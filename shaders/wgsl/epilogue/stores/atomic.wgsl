// Stores and loads quads of an output whose elements are narrower than a word. The rest of a word may
// be another thread's element, or bytes that are not the output's at all, so atomics change only ours.

fn store_quad(tile: Tile, at: vec2u, bits: vec4u) {
    let index = indices(tile, at);
    let words = index / LANES;
    let shifts = index % LANES * BITS;
    // The mask and the bits that have been collected for one word.
    var pending = vec2u(MASK, bits.x) << vec2u(shifts.x);
    #pragma unroll
    for (var i = 1u; i < 4u; i++) {
        if i % LANES_SHARING == 0u && at.y + i < tile.bounds.y {
            if words[i] != words[i - 1u] {
                store_masked(words[i - 1u], pending.x, pending.y);
                pending = vec2u();
            }
            pending |= vec2u(MASK, bits[i]) << vec2u(shifts[i]);
        }
    }
    store_masked(words.w, pending.x, pending.y);
}

fn fetch_words(tile: Tile, at: vec2u) -> vec4u {
    return load_each(indices(tile, at) / LANES);
}

fn elements_in(tile: Tile, at: vec2u, words: vec4u) -> vec4u {
    return (words >> (indices(tile, at) % LANES * BITS)) & vec4u(MASK);
}
