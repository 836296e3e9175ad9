// Reads the ends of groups along one axis. Whatever the buffer holds, a group lies inside the window.

// Where group `index` of this window's starts and ends, in a window of `length`. Ends before the window's own
// are rounded down to a multiple of GRANULE.
fn group_range(index: u32, length: u32) -> vec2u {
    let group = params.first_matrix + index;
    let first = group_ends_view().offset;
    let stored = vec2u(group_ends_load(first + max(group, 1u) - 1u).x, group_ends_load(first + group).x);
    let ends = vec2u(max(bitcast<vec2i>(stored), vec2i())) * vec2u(min(group, 1u), 1u);
    let rounded = max(ends / GRANULE * GRANULE, vec2u(params.window_start)) - params.window_start;
    let inside = select(rounded, vec2u(length), ends >= vec2u(params.window_start + length));
    return vec2u(inside.x, max(inside.x, inside.y));
}
