// Stores and loads quads of an output that are one aligned element of its binding.
// A quad's bits are passed with each element in a word of its own. `at` is inside the output.

fn quad_index(tile: Tile, at: vec2u) -> u32 {
    var first = base(tile, view());
    if IS_PARTIAL_SUMS {
        first += tile.slice * params.slice_stride;
    }
    return first / 4u + stored_row(tile, at.x) * (view().row_stride / 4u) + at.y / 4u;
}

fn store_quad(tile: Tile, at: vec2u, bits: vec4u) {
    if BITS == 32u {
        store(quad_index(tile, at), bits);
    } else if BITS == 16u {
        store(quad_index(tile, at), pack_halves(bits).xyxy);
    } else {
        store(quad_index(tile, at), vec4u(pack_bytes(bits)));
    }
}

fn fetch_words(tile: Tile, at: vec2u) -> vec4u {
    return load(quad_index(tile, at));
}

fn elements_in(tile: Tile, at: vec2u, words: vec4u) -> vec4u {
    let holders = vec4u(words[0], words[1u / LANES], words[2u / LANES], words[3u / LANES]);
    return (holders >> (vec4u(0u, 1u, 2u, 3u) % LANES * BITS)) & vec4u(MASK);
}
