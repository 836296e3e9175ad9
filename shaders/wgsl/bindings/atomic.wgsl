// A binding whose elements are atomic words.

const WORDS = 1u;

fn load_own(index: u32) -> vec4u {
    return vec4u(atomicLoad(&binding[index]));
}

fn store_own(index: u32, words: vec4u) {
    if WRITABLE {
        atomicStore(&binding[index], words.x);
    }
}
