# set s = side.name
# set value = "i32" if side.type.integer else "f32"
// Side operand `{{ s }}`, at a point (m, n, k). Fetching is apart from decoding, so that a main
// loop can ask early and wait late.
fn fetch_{{ s }}(at: vec3u) -> vec2u {
# if side.buffer
    var index = origin(params.{{ s }});
# for term in side.terms
    index += at.{{ term.axis }} / {{ term.group }}u * params.{{ s }}.at.{{ term.stride }};
# endfor
    return vec2u(load_{{ side.buffer }}(index / {{ side.type.lanes }}u), index % {{ side.type.lanes }}u);
# else
    return vec2u(params.{{ s }}, 0u);
# endif
}

fn decode_{{ s }}(fetched: vec2u) -> {{ value }} { return decode_{{ side.type.name }}(fetched.x, fetched.y); }
fn {{ s }}_at(at: vec3u) -> {{ value }} { return decode_{{ s }}(fetch_{{ s }}(at)); }

// The same for a quad of C.
fn fetch_{{ s }}_quad(at: vec2u, k: u32) -> array<vec2u, 4> {
    return array(
# for i in range(4)
        fetch_{{ s }}(inside(at + vec2u(0u, {{ i }}u), k)),
# endfor
    );
}

fn decode_{{ s }}_quad(quad: array<vec2u, 4>) -> vec4<{{ value }}> {
    return vec4(decode_{{ s }}(quad[0]), decode_{{ s }}(quad[1]), decode_{{ s }}(quad[2]), decode_{{ s }}(quad[3]));
}

fn {{ s }}_quad(at: vec2u, k: u32) -> vec4<{{ value }}> { return decode_{{ s }}_quad(fetch_{{ s }}_quad(at, k)); }

