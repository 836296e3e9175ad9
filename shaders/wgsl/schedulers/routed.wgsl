// The scheduler of a routed product whose rows are not sorted. A slot is one row, or where they are summed,
// the ROWS_SUMMED rows of one token.

var<workgroup> shared_route: vec4u;

fn schedule(workgroup_number: u32, sizes: Sizes) -> Tile {
    let slot = slot_of(workgroup_number, sizes);
    if ROWS_SUMMED == 0u {
        return routed(slot.tile, slot.number, sizes.m);
    } else {
        return with_rows(slot.tile, vec2u(slot.number * ROWS_SUMMED, min((slot.number + 1u) * ROWS_SUMMED, sizes.m)), 0u);
    }
}

// The tile of one row, of `rows`. It does not exist if its route names no matrix of this window.
fn routed(tile: Tile, row: u32, rows: u32) -> Tile {
    if thread == 0u {
        shared_route = routes_load(routes_view().offset + min(row, rows - 1u));
    }
    let matrix = workgroupUniformLoad(&shared_route).x - params.first_matrix;
    return with_rows(tile, vec2u(row, min(row + 1u, rows)), matrix);
}
