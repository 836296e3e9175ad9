// Gives a main loop a block's codes as quads of signed bytes in one word, for packed dot products. They
// are never masked, because what they multiply is zero past the end of K.

alias Quad = u32;

fn quad(tile: Tile, vector: Unpacked, q: u32, k_guard: bool) -> Quad {
    return code_bytes(vector.code_words[q], code_shift(piece_of(q), q % PIECE_QUADS));
}
