// One size that is read from a buffer. Whatever that holds, it can only make the window smaller.

// What is left of the size `most` of this window. `limits` has, in the caller's units: the least size, what it is
// rounded down to a multiple of, and the start and the length of the window.
fn cut(most: u32, limits: vec4u) -> u32 {
    let size = u32(max(bitcast<i32>(load(view().offset).x), i32(limits.x))) / limits.y * limits.y;
    return min(max(size, limits.z) - limits.z, limits.w) * (most / limits.w);
}
