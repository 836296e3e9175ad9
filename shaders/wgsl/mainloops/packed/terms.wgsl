// The arithmetic of the packed main loops. A has been quantized to signed bytes, and meets B's codes through
// packed dot products. Those are exact, and are scaled once for each GROUP_SLOTS slots along K.

fn add_dots(sum: i32, a: vec4u, b: vec4u) -> i32 {
    return sum + dot4(a.x, b.x) + dot4(a.y, b.y) + dot4(a.z, b.z) + dot4(a.w, b.w);
}

// A's copy has the sum of each two slots. Weights whose minimums change more often need that of one.
fn slot_sum(a: vec4u) -> f32 {
    return f32(add_dots(0, a, vec4u(0x01010101u)));
}

// `of_a` is a row's scale and the sum of its codes. The last two are the columns' `slot_factors`.
fn add_scaled_dots(accumulator: vec4f, sums: vec4i, of_a: vec2f, scales: vec4f, offsets: vec4f) -> vec4f {
    var part = vec4f(sums);
    if B_CODES_ARE_E2M1 {
        part *= 0.5;
    }
    if B_HAS_MINIMUMS && !B_IS_BLOCKS {
        part += f32(B_SHIFT) * of_a.y;
    } else if B_SUBTRACTS && !B_HAS_MINIMUMS {
        part = fma(vec4f(-of_a.y), offsets, part);
    }

    if B_FACTORS_SPAN_F32 {
        var sum = accumulator + times_scales(part, vec4f(of_a.x), scales);
        if B_HAS_MINIMUMS {
            sum -= times_scales(vec4f(of_a.y), vec4f(of_a.x), offsets);
        }
        return sum;
    } else {
        if B_IS_BLOCKS || B_HAS_SCALES {
            part = product_first(part, scales);
        }
        if B_HAS_MINIMUMS {
            part = fma(vec4f(-of_a.y), offsets, part);
        }
        return fma(part, vec4f(of_a.x), accumulator);
    }
}
