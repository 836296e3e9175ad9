// One round of sums that are held in registers. Indexing by `round` would push them into memory.
fn {{ "take" if main.kind != "rows" else "take_held" }}(round: u32) -> {{ "Quads" if main.kind != "rows" else "Batch" }} {
# if main.rounds == 1
    // FXC does not see that a `switch` with only a default returns.
    return {{ held }}[0];
# else
    switch round {
# for r in range(1, main.rounds)
        case {{ r }}u { return {{ held }}[{{ r }}]; }
# endfor
        default { return {{ held }}[0]; }
    }
# endif
}

