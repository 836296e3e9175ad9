// Fetches a vector of elements with one aligned load.

fn fetch_data(tile: Tile, request: Request, span: Span) -> Data {
    let words = load(vector_index(tile, request, span));
    var data: Data;
    #pragma unroll
    for (var w = 0u; w < WORDS; w++) {
        data[w] = words[w];
    }
    return data;
}

// Without a guard along K, the constant shift stays out of the clamped position and is added last.
fn vector_index(tile: Tile, request: Request, span: Span) -> u32 {
    let k = select(request.start.y, span.first.y, request.k_guard);
    let k_shift = select(request.shift.y, 0u, request.k_guard);
    if K_MAJOR {
        // One bound on the index serves every line. A bound on each line would take a register for each.
        var start = origin(tile) / VECTOR_WIDTH;
        let pitch = view().row_stride / VECTOR_WIDTH;
        if HAS_LOW_COPY {
            // The second half of each line of the copy is its low term.
            start += tile.low_term[AXIS] * (pitch / 2u);
        }
        if ROWS_SHARING == 0u {
            let last = start + stored_row(tile, tile.bounds[AXIS] - 1u) * pitch + (tile.bounds.z - 1u) / VECTOR_WIDTH;
            let bound = select(0xFFFFFFFFu, last, request.outer_guard);
            let first = min(start + stored_row(tile, request.start.x) * pitch + k / VECTOR_WIDTH, bound);
            return min(first + stored_row(tile, request.shift.x) * pitch + k_shift / VECTOR_WIDTH, bound);
        } else {
            return start + stored_row(tile, span.first.x) * pitch + k / VECTOR_WIDTH + k_shift / VECTOR_WIDTH;
        }
    } else {
        let pitch = view().column_stride / VECTOR_WIDTH;
        let first = (origin(tile) + span.first.x) / VECTOR_WIDTH + k * pitch;
        return first + k_shift * pitch;
    }
}
