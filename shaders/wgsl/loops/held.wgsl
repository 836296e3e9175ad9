// One round of sums that are held in registers. Indexing by `round` would push them into memory.
fn {{ "take" if main.kind != "rows" else "take_held" }}(round: u32) -> {{ "Quads" if main.kind != "rows" else "Batch" }} {
    switch round {
# for r in range(1, main.rounds)
        case {{ r }}u { return {{ held }}[{{ r }}]; }
# endfor
        default { return {{ held }}[0]; }
    }
}

