// A stage that rewrites an operand into scratch before the product. It reads lines of the operand as `a`,
// and writes whole 16-byte vectors to `c`. `repack.wgsl`, `narrow.wgsl` or `quantize.wgsl` supplies `prepare`.

const THREADS_PER_LINE = THREADS / TILE_M;

// This thread's line in the tile, and its place along that. Neighbours read neighbouring elements.
fn grid_place() -> vec2u {
    if TRANSPOSES {
        return vec2u(thread % TILE_M, thread / TILE_M);
    } else {
        return vec2u(thread / THREADS_PER_LINE, thread % THREADS_PER_LINE);
    }
}

// The vector of `c` at which a line starts, where vectors have `width` elements.
fn line_start(tile: Tile, line: u32, width: u32) -> u32 {
    return (base(tile, c_view()) + line * c_view().row_stride) / width;
}

fn run(workgroup_number: u32) {
    let tile = schedule(workgroup_number, sizes_of_call());
    if tile.exists {
        prepare(tile, tile.corner.x + grid_place().x);
    }
}
