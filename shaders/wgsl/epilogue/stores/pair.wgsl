// Stores and loads quads of a gated product's output. Each is two elements, which are one aligned element of the
// binding. `at` is inside the output.

fn pair_index(tile: Tile, at: vec2u) -> u32 {
    return base(tile, view()) / 2u + stored_row(tile, at.x) * (view().row_stride / 2u) + at.y / 4u;
}

fn store_quad(tile: Tile, at: vec2u, bits: vec4u) {
    if BITS == 32u {
        store(pair_index(tile, at), bits.xzxz);
    } else {
        store(pair_index(tile, at), pack_halves(bits.xzxz).xxxx);
    }
}

fn fetch_words(tile: Tile, at: vec2u) -> vec4u {
    return load(pair_index(tile, at));
}

fn elements_in(tile: Tile, at: vec2u, words: vec4u) -> vec4u {
    return (vec2u(words[0], words[1u / LANES]).xxyy >> (vec4u(0u, 0u, 1u, 1u) % LANES * BITS)) & vec4u(MASK);
}
