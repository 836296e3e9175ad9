// A binding whose elements are halves, each passed as its bits.
enable f16;

const WORDS = 1u;

fn load_own(index: u32) -> vec4u {
    return vec4u(pack2x16float(vec2f(f32(binding[index]), 0.0)));
}

fn store_own(index: u32, words: vec4u) {
    if WRITABLE {
        binding[index] = f16(unpack2x16float(words.x).x);
    }
}
