// The scheduler of a product that is too small for its threads to share anything: each thread has a tile
// of its own, with all of K.

fn schedule(workgroup_number: u32, sizes: Sizes) -> Tile {
    let tiles = tiles_of(sizes);
    let matrix = divide(workgroup_number * THREADS + thread, tiles.x * tiles.y);
    // Neighbours go along the shorter side, so that they share their loads of the longer input.
    let goes_down = tiles.x < tiles.y;
    let line = divide(matrix.y, select(tiles.y, tiles.x, goes_down));

    var tile: Tile;
    tile.exists = matrix.x < sizes.batches;
    tile.batch = batch_position(matrix.x);
    tile.corner = select(line, line.yx, goes_down) * vec2u(TILE_M, TILE_N);
    tile.bounds = vec3u(sizes.m, sizes.n, sizes.k);
    tile.k_end = sizes.k;
    return tile;
}
