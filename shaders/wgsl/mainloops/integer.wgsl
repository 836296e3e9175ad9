// The arithmetic of a product of integers. A main loop sums exactly over part of one group along K.
// Then it folds that part into its totals, times the group's scales.
//
// GROUP is the length of K over which no scale changes, or zero if none ever does.

alias Operand = i32;

fn multiply_add(a: i32, b: vec4i, c: vec4i) -> vec4i {
    return a * b + c;
}

struct GroupScales {
    of_a: vec4<Accumulator>,
    of_b: vec4<Accumulator>,
}

// For the quad of C at `at`, in the group that holds `k`.
fn group_scales(tile: Tile, at: vec2u, k: u32) -> GroupScales {
    var scales = GroupScales(vec4<Accumulator>(1), vec4<Accumulator>(1));
    if A_HAS_GROUP_SCALES {
        scales.of_a = a_scale_values(a_scale_fetch_quad(tile, at, k));
    }
    if B_HAS_GROUP_SCALES {
        scales.of_b = b_scale_values(b_scale_fetch_quad(tile, at, k));
    }
    return scales;
}

fn scaled(part: vec4<Accumulator>, scales: GroupScales) -> vec4<Accumulator> {
    if A_HAS_GROUP_SCALES && B_HAS_GROUP_SCALES {
        // A part times a huge scale could overflow before B's scale brings it back.
        let put_off = select(vec4f(1.0), vec4f(0x1p32f), abs(scales.of_a) > vec4f(0x1p64f));
        let kept = select(vec4f(1.0), vec4f(0x1p-32f), abs(scales.of_a) > vec4f(0x1p64f));
        return product_first(product_first(part, scales.of_a * kept), scales.of_b) * put_off;
    } else {
        return part * scales.of_a * scales.of_b;
    }
}
