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

// The quotient and the remainder. Division is slow, and short kernels seldom need it.
fn divide(value: u32, divisor: u32) -> vec2u {
    // There is one return. After an early one, FXC refuses every barrier that depends on the result.
    var result = select(vec2u(value, 0u), vec2u(0u, value), value < divisor);
    if value >= divisor && divisor != 1u {
        result = vec2u(value / divisor, value % divisor);
    }
    return result;
}

fn schedule(index: u32) -> Tile {
    let tiles = (vec2u(params.m, params.n) + vec2u(TILE_M, TILE_N) - 1u) / vec2u(TILE_M, TILE_N);
    let layer = divide(index, tiles.x * tiles.y);
    let strip = divide(layer.y, min(STRIP, tiles.x) * tiles.y);
    let column = divide(strip.y, min(STRIP, tiles.x - strip.x * STRIP));
    let corner = vec2u(strip.x * STRIP + column.y, column.x) * vec2u(TILE_M, TILE_N);

    let batch = divide(layer.x, params.slices);
    let k_begin = batch.y * params.k0;
    return Tile(batch.x, corner, batch.y, k_begin, min(k_begin + params.k0, params.k));
}

// The nearest element of C, as the point (m, n, k) at which side operands are read.
fn inside(at: vec2u, k: u32) -> vec3u {
    return vec3u(min(at, vec2u(params.m, params.n) - 1u), k);
}

