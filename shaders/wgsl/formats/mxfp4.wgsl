// ggml's MXFP4: 32 weights in 17 bytes. A weight is the scale times its code, which is an e2m1.
//
//   byte 0        the scale, an e8m0
//   bytes 1..17   the codes: those of weights 0..16 in the low nibbles, and 16..32 in the high ones

const HEADER_BYTES = 1u;

fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    return vec2f(e8m0_to_float(word_at(block.header, 0u)), 0.0);
}
