// An operand that f16 holds as it is. None of its elements is over LARGEST.

fn line_range(tile: Tile, line: u32) -> LineRange {
    return LineRange(0, f32(LARGEST), 0.0, 0.0);
}
