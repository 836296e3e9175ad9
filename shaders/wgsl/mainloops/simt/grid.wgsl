// Register tiles. Each thread keeps REGISTER_ROWS × REGISTER_COLUMNS accumulators of the tile.

const ROUNDS = REGISTER_ROWS;
const QUADS = REGISTER_COLUMNS / 4u;
// The threads form a grid of this many rows and columns. A thread's quads of A and B are a grid apart.
const GRID = vec2u(TILE_M / REGISTER_ROWS, TILE_N / REGISTER_COLUMNS);

alias Round = Quads;

// This thread's place in the grid. 32 neighbours cover 4×8 places, so that they share their reads.
fn grid_place() -> vec2u {
    let width = min(8u, GRID.y);
    let row = thread / (2u * width) % (GRID.x / 2u) * 2u + thread % 2u;
    return vec2u(row, thread / (width * GRID.x) * width + thread / 2u % width);
}

fn place(round: u32, i: u32) -> vec2u {
    return 4u * (grid_place() + vec2u(round / 4u, i) * GRID) + vec2u(round % 4u, 0u);
}

// The accumulators leave no registers in which to defer products.
fn start_reading(buffer: u32) {}
fn multiply_deferred(part: u32) {}

fn take_round(tile: Tile, round: u32) -> Quads {
    return accumulators_of(round);
}
