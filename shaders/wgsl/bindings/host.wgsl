// A binding that may hold another operand, its guest. The guest's element `index` is `guest_words`
// wide, which is a whole number of this binding's elements. `chosen` is the guest's host in this call.

// It gives zeros unless this binding is the chosen one, so that the guest can ask every host and
// combine their answers without a branch.
fn load_for_guest(index: u32, guest_words: u32, chosen: u32) -> vec4u {
    let first = select(0u, index * (guest_words / WORDS), chosen == BINDING);
    let step = u32(chosen == BINDING);
    var words: vec4u;
    #pragma unroll
    for (var w = 0u; w < 4u; w++) {
        words[w] = load_own(first + w % guest_words / WORDS * step)[w % WORDS];
    }
    return select(vec4u(), words, chosen == BINDING);
}

fn store_for_guest(index: u32, guest_words: u32, chosen: u32, words: vec4u) {
    if chosen == BINDING {
        #pragma unroll
        for (var part = 0u; part < 4u / WORDS; part++) {
            if part * WORDS < guest_words {
                let element = vec4u(words[part * WORDS], words[(part * WORDS + 1u) % 4u], words.zw);
                store_own(index * (guest_words / WORDS) + part, element);
            }
        }
    }
}
