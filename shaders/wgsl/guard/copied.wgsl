// An operand that `stages/narrow.wgsl` has scaled and copied to f16, with a LineRange for each line.

fn line_range(tile: Tile, line: u32) -> LineRange {
    let words = ranges_load(base(tile, ranges_view()) / 4u + stored_row(tile, line));
    let sizes = bitcast<vec3f>(words.yzw);
    return LineRange(bitcast<i32>(words.x), sizes.x, sizes.y, sizes.z);
}
