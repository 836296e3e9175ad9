// Which part of the product a workgroup computes.

struct Tile {
    batch: u32,
    // Its first row and column of C.
    corner: vec2u,
    // Its part of K.
    slice: u32,
    k_begin: u32,
    k_end: u32,
}

// Tiles are walked in strips of this many rows, so that those in flight share their loads in cache.
const STRIP = 8u;

fn schedule(index: u32) -> Tile {
    let tiles = (vec2u(params.m, params.n) + vec2u(TILE_M, TILE_N) - 1u) / vec2u(TILE_M, TILE_N);
    let layer = index / (tiles.x * tiles.y);
    let in_layer = index % (tiles.x * tiles.y);

    let first_row = in_layer / (min(STRIP, tiles.x) * tiles.y) * STRIP;
    let rows = min(STRIP, tiles.x - first_row);
    let in_strip = in_layer - first_row * tiles.y;
    let corner = vec2u(first_row + in_strip % rows, in_strip / rows) * vec2u(TILE_M, TILE_N);

    let slice = layer % params.slices;
    let k_begin = slice * params.k0;
    return Tile(layer / params.slices, corner, slice, k_begin, min(k_begin + params.k0, params.k));
}

// The nearest element of C, as the point (m, n, k) at which side operands are read.
fn inside(at: vec2u, k: u32) -> vec3u {
    return vec3u(min(at, vec2u(params.m, params.n) - 1u), k);
}

