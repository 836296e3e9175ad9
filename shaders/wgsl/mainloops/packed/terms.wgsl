// The arithmetic of the packed main loops. A has been quantized to signed bytes, and meets B's codes through
// packed dot products. Those are exact, and are scaled once for each GROUP_SLOTS slots along K.

fn add_dots(sum: i32, a: vec4u, b: vec4u) -> i32 {
    return sum + dot4(a.x, b.x) + dot4(a.y, b.y) + dot4(a.z, b.z) + dot4(a.w, b.w);
}

// `of_a` is a row's scale and the sum of its codes. The last two are the columns' `slot_factors`.
fn add_scaled_dots(accumulator: vec4f, sums: vec4i, of_a: vec2f, scales: vec4f, offsets: vec4f) -> vec4f {
    var part = vec4f(sums);
    if B_IS_BLOCKS {
        part = product_first(part, scales);
    }
    if B_SUBTRACTS {
        part = fma(vec4f(-of_a.y), offsets, part);
    }
    if B_SCALES_SPAN_F32 {
        return accumulator + times_scales(part, vec4f(of_a.x), scales);
    } else {
        if B_HAS_SCALES {
            part = product_first(part, scales);
        }
        return fma(part, vec4f(of_a.x), accumulator);
    }
}
