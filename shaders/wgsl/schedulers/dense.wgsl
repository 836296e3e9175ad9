// The scheduler of a dense product: one workgroup for each tile of C, slice of K and matrix of the batch.

// The swizzle. Tiles are walked in bands of this many rows of tiles, a column at a time, so that the
// workgroups that run together find each other's loads in the cache.
const BAND = 8u;

fn schedule(workgroup_number: u32) -> Tile {
    let tiles = (vec2u(params.m, params.n) + vec2u(TILE_M, TILE_N) - 1u) / vec2u(TILE_M, TILE_N);
    // A layer is all the tiles of one slice of one matrix.
    let layer = divide(workgroup_number, tiles.x * tiles.y);
    let band = divide(layer.y, min(BAND, tiles.x) * tiles.y);
    let column = divide(band.y, min(BAND, tiles.x - band.x * BAND));
    let matrix_and_slice = divide(layer.x, params.slices);

    var tile: Tile;
    tile.exists = matrix_and_slice.x < params.batches;
    tile.batch = batch_position(matrix_and_slice.x);
    tile.corner = vec2u(band.x * BAND + column.y, column.x) * vec2u(TILE_M, TILE_N);
    tile.bounds = vec3u(params.m, params.n, params.k);
    tile.slice = matrix_and_slice.y;
    tile.k_begin = tile.slice * params.k0;
    tile.k_end = min(tile.k_begin + params.k0, params.k);
    if CUTS_K {
        tile = within_group(tile);
    }
    return tile;
}
