// An operand of a gated product may have only the gates' columns, which are the product's even ones. Its twin
// then has the odd ones, at the same strides. That lies further on in the same binding, or if TWIN_IS_APART, it is
// the operand `up`. A loader says which column it wants, and then sees one operand.

var<private> wants_twin: bool;

fn choose_column(column: u32) {
    if HAS_TWIN {
        wants_twin = column % 2u == 1u;
    }
}

fn chosen_view() -> View {
    var chosen = view();
    if TWIN_IS_APART {
        chosen.offset = select(chosen.offset, up_view().offset, wants_twin);
    } else if HAS_TWIN {
        chosen.offset += select(0u, twin_distance(), wants_twin);
    }
    return chosen;
}

fn load(index: u32) -> vec4u {
    if TWIN_IS_APART {
        // A load in a branch is waited for at once. So both bindings are read, the unwanted one at its start.
        let gate = load_alone(select(index, 0u, wants_twin));
        let up = up_load_alone(select(0u, index, wants_twin));
        return select(gate, up, wants_twin);
    } else {
        return load_alone(index);
    }
}

// `index` counts words, whatever the binding's element is.
fn load_word(index: u32) -> u32 {
    if TWIN_IS_APART || HAS_HOSTS || WORDS == 1u {
        return load(index / WORDS)[index % WORDS];
    } else {
        return binding[index / WORDS][index % WORDS];
    }
}
