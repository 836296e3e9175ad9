// The scheduler of a stage that rewrites an operand, which it sees as `params.m` lines of `params.k`
// elements. A workgroup takes TILE_M lines. Neighbouring workgroups take neighbouring slices of them.

fn schedule(workgroup_number: u32) -> Tile {
    let tiles = (params.m + TILE_M - 1u) / TILE_M;
    let index_and_slice = divide(workgroup_number, params.slices);
    let matrix_and_tile = divide(index_and_slice.x, tiles);

    var tile: Tile;
    tile.exists = matrix_and_tile.x < params.batches;
    tile.batch = batch_position(matrix_and_tile.x);
    tile.corner = vec2u(matrix_and_tile.y * TILE_M, 0u);
    tile.bounds = vec3u(params.m, 1u, params.k);
    tile.slice = index_and_slice.y;
    tile.k_end = params.k;
    return tile;
}
