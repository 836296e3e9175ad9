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

// Changes only the bits of `mask`, if this binding is the `chosen` host. A guest that is atomic has only
// atomic hosts.
fn store_masked_if(chosen: u32, index: u32, mask: u32, bits: u32) {
    if chosen == BINDING {
        if mask == 0xFFFFFFFFu {
            atomicStore(&binding[index], bits);
        } else {
            atomicAnd(&binding[index], ~mask);
            atomicOr(&binding[index], bits);
        }
    }
}

fn store_masked(index: u32, mask: u32, bits: u32) {
    if HAS_HOSTS {
        store_masked_if(host(), index, mask, bits);
        store_masked_to_host(index, mask, bits);
    } else {
        store_masked_if(BINDING, index, mask, bits);
    }
}
