// The scheduler of a product that is too small for its threads to share anything: each thread has a tile
// of its own, with all of K.

fn schedule(workgroup_number: u32) -> Tile {
    let tiles = (vec2u(params.m, params.n) + vec2u(TILE_M, TILE_N) - 1u) / vec2u(TILE_M, TILE_N);
    let matrix = divide(workgroup_number * THREADS + thread, tiles.x * tiles.y);
    // Neighbours go along the shorter side, so that they share their loads of the longer input.
    let goes_down = tiles.x < tiles.y;
    let line = divide(matrix.y, select(tiles.y, tiles.x, goes_down));

    var tile: Tile;
    tile.exists = matrix.x < params.batches;
    tile.batch = batch_position(matrix.x);
    tile.corner = select(line, line.yx, goes_down) * vec2u(TILE_M, TILE_N);
    tile.bounds = vec3u(params.m, params.n, params.k);
    tile.k_end = params.k;
    return tile;
}
