// What the schedulers of routed and grouped rows share. Their workgroups are numbered by slot, then by slice
// of K, and then along N. A slot is some rows that all meet one matrix of B.

// The workgroup's slot, and its tile without any rows.
struct Slot {
    number: u32,
    tile: Tile,
}

fn slot_of(workgroup_number: u32, sizes: Sizes) -> Slot {
    let column = divide(workgroup_number, tiles_of(sizes).y);
    let slot_and_slice = divide(column.x, sizes.slices);

    var tile: Tile;
    tile.corner.y = column.y * TILE_N;
    tile.bounds = vec3u(0u, sizes.n, sizes.k);
    tile.slice = slot_and_slice.y;
    tile.k_begin = tile.slice * sizes.k0;
    tile.k_end = min(tile.k_begin + sizes.k0, sizes.k);
    return Slot(slot_and_slice.x, tile);
}

// The same tile with the rows from `rows.x` up to `rows.y`, which meet this matrix of the window's.
fn with_rows(empty: Tile, rows: vec2u, matrix: u32) -> Tile {
    var tile = empty;
    tile.exists = rows.x < rows.y && matrix < params.batches;
    tile.batch.x = matrix;
    tile.corner.x = rows.x;
    tile.bounds.x = rows.y;
    return tile;
}
