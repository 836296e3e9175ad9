// What ggml's formats with nibbles 16 apart share. A block is a header of HEADER_BYTES, and then 16 bytes for
// each 32 weights, with weights 0..16 in their low nibbles, and 16..32 in their high ones.

const DISTINCT_QUADS = 4u;
const CODE_BYTES = min(PIECE_WIDTH, 16u);
const LONGEST_RANGE = HEADER_BYTES + CODE_BYTES;

alias Block = HeaderAndCodes;

fn fetch_block(at: u32, j: u32) -> Block {
    return fetch_header_and_codes(at, HEADER_BYTES, j / 32u * 16u + j % 16u, CODE_BYTES);
}

// The nibbles of quad `q`, each at the bottom of its byte.
fn nibbles_of(block: Block, j: u32, q: u32) -> u32 {
    return word_of_codes(block, HEADER_BYTES, 4u * q % 16u) >> (quad_in_sub_block(j, 0u, q) / 4u * 4u);
}

// Where a code is only its nibble, a piece of 32 takes the same words twice, with no shift. The second
// time its codes are the high nibbles.
fn code_word(block: Block, j: u32, piece: u32, q: u32) -> u32 {
    if CODE_BITS == 4u {
        return nibbles_of(block, j, q % 4u);
    } else {
        // The header ends with the fifth bit of each code.
        return with_fifth_bits(nibbles_of(block, j, q), (word_at(block.header, HEADER_BYTES - 4u) >> j) >> (4u * q));
    }
}

fn code_shift(piece: u32, q: u32) -> u32 {
    return select(0u, q / 4u * 4u, CODE_BITS == 4u);
}
