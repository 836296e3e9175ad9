// Fetches a vector of elements one by one, at any strides and any alignment, and packs them as a
// contiguous vector would be. If IS_PERMUTED, a table says where along K each one is.

fn fetch_data(tile: Tile, request: Request, span: Span) -> Data {
    let strides = vec2u(view().row_stride, view().column_stride);
    var data: Data;
    #pragma unroll
    for (var i = 0u; i < VECTOR_WIDTH; i++) {
        var at = position(span, i);
        if IS_PERMUTED {
            // Whatever the permutation holds, the element is one of the operand's.
            at.y = min(permutation_load(permutation_view().offset + at.y).x, tile.bounds.z - 1u);
        }
        if HAS_TWIN && !K_MAJOR {
            choose_column(i);
        }
        let index = origin(tile) + dot(vec2u(stored_row(tile, at.x), at.y), strides);
        let element = (load(index / LANES).x >> (index % LANES * BITS)) & MASK;
        data[i / LANES] |= element << (i % LANES * BITS);
    }
    return data;
}
