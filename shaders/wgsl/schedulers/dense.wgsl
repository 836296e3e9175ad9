// The scheduler of a dense product: one workgroup for each tile of C, slice of K and matrix of the batch.

// The swizzle. Tiles are walked in bands of this many rows of tiles, a column at a time, so that the
// workgroups that run together find each other's loads in the cache.
const BAND = 8u;

fn schedule(workgroup_number: u32, sizes: Sizes) -> Tile {
    let tiles = tiles_of(sizes);
    // A layer is all the tiles of one slice of one matrix.
    let layer = divide(workgroup_number, tiles.x * tiles.y);
    let band = divide(layer.y, min(BAND, tiles.x) * tiles.y);
    let column = divide(band.y, min(BAND, tiles.x - band.x * BAND));
    let matrix_and_slice = divide(layer.x, sizes.slices);

    var tile: Tile;
    tile.exists = matrix_and_slice.x < sizes.batches;
    tile.batch = batch_position(matrix_and_slice.x);
    tile.corner = vec2u(band.x * BAND + column.y, column.x) * vec2u(TILE_M, TILE_N);
    tile.bounds = vec3u(sizes.m, sizes.n, sizes.k);
    tile.slice = matrix_and_slice.y;
    tile.k_begin = tile.slice * sizes.k0;
    tile.k_end = min(tile.k_begin + sizes.k0, sizes.k);
    if CUTS_K {
        tile = within_group(tile);
    }
    return tile;
}
