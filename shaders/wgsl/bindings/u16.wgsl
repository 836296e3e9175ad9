// A binding whose elements are 16-bit integers.
enable wgpu_int16;

const WORDS = 1u;

fn load_own(index: u32) -> vec4u {
    return vec4u(u32(binding[index]));
}

fn store_own(index: u32, words: vec4u) {
    if WRITABLE {
        binding[index] = u16(words.x);
    }
}
