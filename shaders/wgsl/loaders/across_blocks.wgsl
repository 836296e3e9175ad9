// A vector that runs across blocks is one weight from each of four. It is slow, and serves the main loops
// that read only along K, where blocks run along the other axis. The weights are decoded as they are fetched.

alias Data = vec4f;
alias Unpacked = Vector;

fn fetch_data(tile: Tile, request: Request, span: Span) -> Data {
    var weights: vec4f;
    // It is not unrolled, because a main loop has many such fetches, and each is long.
    for (var i = 0u; i < 4u; i++) {
        let part = fetch_part(tile, position(span, i));
        let codes = code_values(code_word(part.block, part.j, 0u, 0u), 0u, 0u);
        let pair = select(codes.xy, codes.zw, span.first[BLOCK_AXIS] % 4u >= 2u);
        let code = select(pair.x, pair.y, span.first[BLOCK_AXIS] % 2u == 1u);
        let factors = block_factors(part.block, part.j, 0u);
        weights = vec4f(weights.yzw, code * factors.x - factors.y);
    }
    return weights;
}

fn unpack(vector: Vector) -> Unpacked {
    return vector;
}

fn witness(vector: Unpacked) -> u32 {
    return bitcast<u32>(vector.data.x);
}

fn scaled_quad(tile: Tile, vector: Unpacked, q: u32) -> vec4f {
    return vector.data;
}
