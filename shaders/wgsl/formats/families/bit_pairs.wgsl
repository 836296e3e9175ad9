// What ggml's formats with four weights to a byte share. A block is two halves of four sub-blocks of 32. A
// half has 32 bytes, each with two bits of every sub-block, from the lowest bits up.

// The bytes of a vector's bit pairs, where those of the block start at `offset`.
fn fetch_bit_pairs(at: u32, offset: u32, j: u32) -> ByteRange {
    return fetch_range_past(at, offset + j / 128u * 32u + j % 32u, PIECE_WIDTH);
}

// Those of quad `q`, with the first piece's at the bottom of each byte. The pieces share this shift.
fn bit_pairs_of(range: ByteRange, j: u32, q: u32) -> u32 {
    return word_at(range, 4u * q) >> (2u * sub_block(j, 0u, 4u));
}

// The byte for a piece, at the bottom of a word, out of eight that each serve 16 weights of its half.
fn byte_of_piece(bytes: vec2u, j: u32, piece: u32) -> u32 {
    let quarter = sub_block(j, piece, 4u);
    let shifted = bytes >> vec2u(j / 16u % 2u * 8u);
    return select(shifted.x, shifted.y, quarter >= 2u) >> (quarter % 2u * 16u);
}
