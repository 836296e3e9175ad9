# set type = output.type
// Reading and writing quads of C, each element's bits in a word of their own.

// The indices of a quad's elements. Past the edge of C they repeat the last.
fn indices(at: vec2u) -> vec4u {
    let cols = min(at.y + vec4u(0u, 1u, 2u, 3u), vec4u(params.n - 1u));
    return origin(params.c) + min(at.x, params.m - 1u) * params.c.at.y + cols * {{ "1u" if output.store == "quads" else "params.c.at.z" }};
}
# if epilogue and epilogue.reads_c

fn load(at: vec2u) -> vec4u {
    let index = indices(at);
# if output.store == "halves"
    return vec4u(
# for i in range(4)
        pack2x16float(vec2f(f32(load_c(index[{{ i }}])), 0.0)),
# endfor
    );
# else
# if output.store == "quads"
    let words = {{ {32: "load_c(index.x / 4u)", 16: "load_c(index.x / 4u).xxyy", 8: "vec4u(load_c(index.x / 4u))"}[type.bits] }};
    let lanes = vec4u(0u, 1u, 2u, 3u) % {{ type.lanes }}u;
# else
    let words = vec4u(
# for i in range(4)
        load_c(index[{{ i }}] / {{ type.lanes }}u),
# endfor
    );
    let lanes = index % {{ type.lanes }}u;
# endif
    return (words >> (lanes * {{ type.bits }}u)) & vec4u({{ type.mask }}u);
# endif
}
# endif
# if output.store == "atomic"

// A word may hold a neighbour's element, or bytes that are not C's at all.
fn store_part(word: u32, mask: u32, bits: u32) {
    if mask == 0xFFFFFFFFu {
        atomicStore(&c[word], bits);
    } else {
        atomicAnd(&c[word], ~mask);
        atomicOr(&c[word], bits);
    }
}
# endif

fn store(at: vec2u, slice: u32, bits: vec4u) {
    if at.x >= params.m || at.y >= params.n {
        return;
    }
# if output.store == "quads"
    let first = origin(params.c){{ "" if epilogue else " + slice * params.slice_stride" }};
    store_c(first / 4u + at.x * (params.c.at.y / 4u) + at.y / 4u, {{ {32: "bits", 16: "pack_halves(bits)", 8: "bits.x | (bits.y << 8u) | (bits.z << 16u) | (bits.w << 24u)"}[type.bits] }});
# elif output.store == "atomic"
    let index = indices(at);
    let words = index / {{ type.lanes }}u;
    let shifts = index % {{ type.lanes }}u * {{ type.bits }}u;
    // The mask and bits gathered so far for one word.
    var part = vec2u({{ type.mask }}u, bits.x) << vec2u(shifts.x);
# for i in range(1, 4)
    if at.y + {{ i }}u < params.n {
        if words[{{ i }}] != words[{{ i - 1 }}] {
            store_part(words[{{ i - 1 }}], part.x, part.y);
            part = vec2u();
        }
        part |= vec2u({{ type.mask }}u, bits[{{ i }}]) << vec2u(shifts[{{ i }}]);
    }
# endfor
    store_part(words.w, part.x, part.y);
# else
    let index = indices(at);
# for i in range(4)
    if at.y + {{ i }}u < params.n {
        store_c(index[{{ i }}], {{ "f16(unpack2x16float(bits[" ~ i ~ "]).x)" if output.store == "halves" else "bits[" ~ i ~ "]" }});
    }
# endfor
# endif
}

