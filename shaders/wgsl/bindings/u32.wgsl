// A binding whose elements are single words.

const WORDS = 1u;

fn load_own(index: u32) -> vec4u {
    return vec4u(binding[index]);
}

fn store_own(index: u32, words: vec4u) {
    if WRITABLE {
        binding[index] = words.x;
    }
}
