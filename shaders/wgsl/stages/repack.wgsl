// Copies one vector of any view to an aligned place. A slice is THREADS_PER_LINE vectors of a line.

fn prepare(tile: Tile, line: u32) {
    let index = tile.slice * THREADS_PER_LINE + grid_place().y;
    let k = index * A_VECTOR_WIDTH;
    if line < tile.bounds.x && k < tile.bounds.z {
        let data = a_fetch(tile, ARequest(vec2u(line, k), vec2u(), true, true)).data;
        c_store(line_start(tile, line, A_VECTOR_WIDTH) + index, vec4u(data[0], data[1], data[2], data[3]));
    }
}
