// ggml's Q5_1: 32 weights in 24 bytes. A weight is d · code + m.
//
//   bytes 0..4    d and m, each an f16
//   bytes 4..8    the fifth bit of each code
//   bytes 8..24   their low four bits: those of weights 0..16 in the low nibbles, and 16..32 in the high ones

const HEADER_BYTES = 8u;
const CODE_BITS = 5u;
const CODES_ARE_SIGNED = false;
const ZERO_CODE = 0.0;
