// Integer products. A main loop sums exactly within one group along K, then folds that part
// into the totals.
# if integer.group
const GROUP = {{ integer.group }}u;
# endif

// The scales of A and B for the quad at `at`, in the group that holds `k`.
alias Scales = array<vec4<Sum>, 2>;

fn scales(at: vec2u, k: u32) -> Scales {
    return Scales(
# for name in ["a_scale", "b_scale"]
        {{ name ~ "_quad(at, k)" if name in integer.scales else "vec4<Sum>(1)" }},
# endfor
    );
}

fn scaled(part: vec4<Sum>, by: Scales) -> vec4<Sum> { return part * by[0] * by[1]; }

