// Fetches a vector along N of an operand that has a twin. Half of it is gates' columns and half is up columns, and
// each half is one aligned load. They are interleaved only when they are unpacked, since that waits for them.

fn fetch_data(tile: Tile, request: Request, span: Span) -> Data {
    const HALF = VECTOR_WIDTH / 2u;
    let k = select(request.start.y, span.first.y, request.k_guard);
    let k_shift = select(request.shift.y, 0u, request.k_guard);
    let pitch = view().column_stride / HALF;
    var data: Data;
    #pragma unroll
    for (var column = 0u; column < 2u; column++) {
        choose_column(column);
        let words = load(origin(tile) / HALF + span.first.x / VECTOR_WIDTH + k * pitch + k_shift * pitch);
        #pragma unroll
        for (var w = 0u; w < WORDS; w++) {
            data[column * WORDS + w] = words[w];
        }
    }
    return data;
}

fn interleaved(halves: Data) -> Data {
    var words = halves;
    var data: Data;
    #pragma unroll
    for (var i = 0u; i < VECTOR_WIDTH; i++) {
        let element = (words[i % 2u * WORDS + i / 2u / LANES] >> (i / 2u % LANES * BITS)) & MASK;
        data[i / LANES] |= element << (i % LANES * BITS);
    }
    return data;
}
