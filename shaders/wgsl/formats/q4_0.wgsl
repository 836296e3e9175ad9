// ggml's Q4_0: 32 weights in 18 bytes. A weight is d · (code - 8).
//
//   bytes 0..2    d, an f16
//   bytes 2..18   the codes: those of weights 0..16 in the low nibbles, and 16..32 in the high ones

const HEADER_BYTES = 2u;
const CODE_BITS = 4u;
const CODES_ARE_SIGNED = false;
const ZERO_CODE = 8.0;
