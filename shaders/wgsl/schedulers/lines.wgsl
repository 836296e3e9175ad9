// The scheduler of a stage that rewrites an operand, which it sees as `params.m` lines of `params.k`
// elements. A workgroup takes TILE_M lines. Neighbouring workgroups take neighbouring slices of them.

fn schedule(workgroup_number: u32) -> Tile {
    let tiles = (params.m + TILE_M - 1u) / TILE_M;
    let index = workgroup_number / params.slices;

    var tile: Tile;
    tile.exists = index / tiles < params.batches;
    tile.batch = batch_position(index / tiles);
    tile.corner = vec2u(index % tiles * TILE_M, 0u);
    tile.bounds = vec3u(params.m, 1u, params.k);
    tile.slice = workgroup_number % params.slices;
    tile.k_end = params.k;
    return tile;
}
