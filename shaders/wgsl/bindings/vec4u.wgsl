// A binding whose elements are four words.

const WORDS = 4u;

fn load_own(index: u32) -> vec4u {
    return binding[index];
}

fn store_own(index: u32, words: vec4u) {
    if WRITABLE {
        binding[index] = words;
    }
}
