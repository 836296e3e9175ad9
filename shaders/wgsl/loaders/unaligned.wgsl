// Fetches a vector of neighbours that may start anywhere in a word. It loads the words that hold them,
// and shifts each pair of those into one. Elements past the edge get whatever lies in the last word.

const VECTOR_WORDS = VECTOR_WIDTH / LANES;

fn fetch_data(tile: Tile, request: Request, span: Span) -> Data {
    let at = vec2u(stored_row(tile, span.first.x), span.first.y);
    let first = origin(tile) + dot(at, vec2u(view().row_stride, view().column_stride));
    let last = first + min(dot(span.limit - span.first, ALONG), VECTOR_WIDTH - 1u);
    let shift = first % LANES * BITS;
    var data: Data;
    var low = load(first / LANES).x;
    #pragma unroll
    for (var w = 0u; w < VECTOR_WORDS; w++) {
        let high = load(min(first / LANES + w + 1u, last / LANES)).x;
        // A shift by 32 would be taken as one by zero, so it comes in two steps.
        data[w] = (low >> shift) | ((high << 1u) << (31u - shift));
        low = high;
    }
    return data;
}
