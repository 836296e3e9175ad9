// Fetches a vector of elements one by one, at any strides and any alignment, and packs them as a
// contiguous vector would be.

fn fetch_data(tile: Tile, request: Request, span: Span) -> Data {
    let origin = base(tile, view());
    let strides = vec2u(view().row_stride, view().column_stride);
    var data: Data;
    #pragma unroll
    for (var i = 0u; i < VECTOR_WIDTH; i++) {
        let index = origin + dot(position(span, i), strides);
        let element = (load(index / LANES).x >> (index % LANES * BITS)) & MASK;
        data[i / LANES] |= element << (i % LANES * BITS);
    }
    return data;
}
