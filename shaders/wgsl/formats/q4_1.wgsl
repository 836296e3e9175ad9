// ggml's Q4_1: 32 weights in 20 bytes. A weight is d · code + m.
//
//   bytes 0..4    d and m, each an f16
//   bytes 4..20   the codes: those of weights 0..16 in the low nibbles, and 16..32 in the high ones

const HEADER_BYTES = 4u;
const CODE_BITS = 4u;
const CODES_ARE_SIGNED = false;
const ZERO_CODE = 0.0;
