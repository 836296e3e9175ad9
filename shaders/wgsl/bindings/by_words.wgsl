// The binding of the outer namespace, seen as single words.

const WORDS = 1u;

fn load(index: u32) -> vec4u {
    return vec4u(load_word(index));
}
