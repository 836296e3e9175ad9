// A binding whose elements are pairs of words.

const WORDS = 2u;

fn load_own(index: u32) -> vec4u {
    return binding[index].xyxy;
}

fn store_own(index: u32, words: vec4u) {
    if WRITABLE {
        binding[index] = words.xy;
    }
}
