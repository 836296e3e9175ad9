// The binding of the outer namespace, seen as elements of WORDS words.

fn load(index: u32) -> vec4u {
    var words: vec4u;
    #pragma unroll
    for (var w = 0u; w < WORDS; w++) {
        words[w] = load_word(index * WORDS + w);
    }
    return words;
}
