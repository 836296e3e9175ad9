// ggml's Q5_0: 32 weights in 22 bytes. A weight is d · (code - 16).
//
//   bytes 0..2    d, an f16
//   bytes 2..6    the fifth bit of each code
//   bytes 6..22   their low four bits: those of weights 0..16 in the low nibbles, and 16..32 in the high ones

const HEADER_BYTES = 6u;
const CODE_BITS = 5u;
const CODES_ARE_SIGNED = false;
const ZERO_CODE = 16.0;
