// Gives a main loop a block's codes as quads of signed bytes in one word, for packed dot products. They
// are never masked, because what they multiply is zero past the end of K.

alias Quad = u32;

fn quad(tile: Tile, vector: Unpacked, q: u32, k_guard: bool) -> Quad {
    let codes = (vector.code_words[q] >> code_shift(piece_of(q), q % PIECE_QUADS)) & (((1u << CODE_BITS) - 1u) * 0x01010101u);
    if u32(ZERO_CODE) == 0u {
        return codes;
    } else {
        // This subtracts with no borrow between the bytes.
        return (codes + (128u - u32(ZERO_CODE)) * 0x01010101u) ^ 0x80808080u;
    }
}
