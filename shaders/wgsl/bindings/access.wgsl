// Loads from an operand's storage buffer, and stores to it. Whatever the binding's element is, it is
// passed as the first WORDS words of a vec4u. The file for that type supplies `load_own` and `store_own`.
//
// WebGPU forbids writable bindings that overlap. There a call may put an operand inside the binding
// of another, its host, and HAS_HOSTS is true.

fn load_alone(index: u32) -> vec4u {
    if !HAS_HOSTS {
        return load_own(index);
    } else if WORDS == 1u {
        // Such loads are many, and SwiftShader's compiler runs out of memory if each one branches.
        let is_own = host() == BINDING;
        return select(load_from_host(index), load_own(select(0u, index, is_own)), is_own);
    } else {
        var words: vec4u;
        if host() == BINDING {
            words = load_own(index);
        } else {
            words = load_from_host(index);
        }
        return words;
    }
}

fn store(index: u32, words: vec4u) {
    if !HAS_HOSTS {
        store_own(index, words);
    } else {
        if host() == BINDING {
            store_own(index, words);
        }
        store_to_host(index, words);
    }
}
