// Writes to `c` the grid of a dense kernel that reads its sizes from buffers, for an indirect dispatch. It has that
// kernel's sizes in `params`, and its tile.

fn divide_up(value: u32, divisor: u32) -> u32 {
    return (value + divisor - 1u) / divisor;
}

fn run(workgroup_number: u32) {
    let sizes = sizes_of_call();
    let tiles = tiles_of(sizes);
    let workgroups = divide_up(tiles.x * tiles.y * sizes.slices * sizes.batches, TILES_PER_WORKGROUP);
    let z = max(divide_up(divide_up(workgroups, GRID_LIMIT), GRID_LIMIT), 1u);
    let y = max(divide_up(divide_up(workgroups, z), GRID_LIMIT), 1u);
    c_store(0u, vec4u(divide_up(workgroups, y * z)));
    c_store(1u, vec4u(y));
    c_store(2u, vec4u(z));
}
