// For blocks whose `header` starts with an f16 scale d, and then m if there is one.

// A minimum is subtracted, and m is added.
fn block_factors(block: Block, j: u32, piece: u32) -> vec2f {
    let d_and_m = unpack2x16float(word_at(block.header, 0u));
    return vec2f(d_and_m.x, select(0.0, -d_and_m.y, HAS_MINIMUMS));
}
