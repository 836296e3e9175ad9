// Integer products. A main loop sums exactly within one group along K, then folds that part
// into the totals.
# if integer.group
const GROUP = {{ integer.group }}u;
# endif

// What the quad at `at` adds to its totals for an exact `part` of the group that holds `k`.
fn scaled(part: vec4i, at: vec2u, k: u32) -> vec4<Sum> {
    var total = vec4<Sum>(part);
# for name in integer.scales
    total *= {{ name }}_quad(at, k);
# endfor
    return total;
}

