// The scheduler of a stage that rewrites an operand, which it sees as `sizes.m` lines of `sizes.k`
// elements. A workgroup takes TILE_M lines. Neighbouring workgroups take neighbouring slices of them.

fn schedule(workgroup_number: u32, sizes: Sizes) -> Tile {
    let tiles = tiles_of(sizes).x;
    let index_and_slice = divide(workgroup_number, sizes.slices);
    let matrix_and_tile = divide(index_and_slice.x, tiles);

    var tile: Tile;
    tile.exists = matrix_and_tile.x < sizes.batches;
    tile.batch = batch_position(matrix_and_tile.x);
    tile.corner = vec2u(matrix_and_tile.y * TILE_M, 0u);
    tile.bounds = vec3u(sizes.m, 1u, sizes.k);
    tile.slice = index_and_slice.y;
    tile.k_end = sizes.k;
    return tile;
}
