// ggml's IQ4_NL: 32 weights in 18 bytes. A weight is d times the level that its code picks.
//
//   bytes 0..2    d, an f16
//   bytes 2..18   the codes: those of weights 0..16 in the low nibbles, and 16..32 in the high ones

const HEADER_BYTES = 2u;
