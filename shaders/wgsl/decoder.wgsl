# macro table(name)
{{ "decode_" ~ n ~ "_" ~ name ~ "(run." ~ name ~ ")" if x.uniform_tables else n ~ "_" ~ name ~ "_at(point_" ~ n ~ "(run, i))" }}{{ "" -}}
# endmacro
// From a run of {{ N }} to the numbers that the main loop multiplies.
# if x.form == "s8x4"

// Quad `q` of a run as four signed bytes. A u8 is 128 less than it was.
fn quad_{{ n }}(run: Run{{ N }}, q: u32, ragged: bool) -> u32 {
# if x.type.bits == 8
    let bytes = run.words[q]{{ "" if x.type.signed else " ^ 0x80808080u" }};
# else
    var bytes = (run.words[q / 2u] >> (q % 2u * 16u)) & 0xFFFFu;
    bytes = (bytes | (bytes << 8u)) & 0x00FF00FFu;
    bytes = (bytes | (bytes << 4u)) & 0x0F0F0F0Fu;
# if x.type.signed
    bytes = ((bytes ^ 0x08080808u) + 0x78787878u) ^ 0x80808080u;
# endif
# endif
    let valid = run.valid - min(run.valid, 4u * q);
    return select(bytes, bytes & ((1u << (8u * (valid % 4u))) - 1u), ragged && valid < 4u);
}
# else
# set verbatim = x.form == "f16" and x.type.name == "f16" and not x.tables
# if not verbatim

// Element `i` of a run, less its zero point and times its scale.
fn value_{{ n }}(run: Run{{ N }}, i: u32) -> {{ "i32" if x.form == "i32" else "f32" }} {
# if x.type.block
    let codes = codes_{{ n }}(run.block, i / 4u);
    let value = field_as_float(codes.bytes, code_place_{{ n }}(i), codes.bits, codes.zero);
    return value{{ "" if x.scales_sums else " * codes.scale - codes.least" }};
# else
    let word = run.words[i / {{ x.type.lanes }}u];
    let lane = i % {{ x.type.lanes }}u;
    let zero = {{ table("zero") if "zero" in x.tables else "0i" }};
# if x.form == "i32"
    let value = decode_{{ x.type.name }}(word, lane) - zero;
# elif not x.type.integer
    let value = decode_{{ x.type.name }}(word, lane){{ " - f32(zero)" if "zero" in x.tables else "" }};
# elif x.type.signed
    // With its sign bit flipped, a signed field is an unsigned one with another zero.
    let value = field_as_float(word ^ {{ "0x80808080u" if x.type.bits == 8 else "0x88888888u" }}, lane * {{ x.type.bits }}u, {{ x.type.bits }}u, f32(zero) + {{ 2 ** (x.type.bits - 1) }}.0);
# else
    let value = field_as_float(word, lane * {{ x.type.bits }}u, {{ x.type.bits }}u, f32(zero));
# endif
    return value{{ " * " ~ table("scale") if "scale" in x.tables and not x.scales_sums else "" }};
# endif
}
# endif
# if x.scales_sums

// A run has one scale, so the main loop applies it to the run's sum: the elements stand for
// `value * x - y`.
fn factors_{{ n }}(run: Run{{ N }}) -> vec2f {
# if x.type.block
    return vec2f(codes_{{ n }}(run.block, 0u).scale, codes_{{ n }}(run.block, 0u).least);
# else
    return vec2f({{ table("scale") }}, 0.0);
# endif
}
# endif

// Elements `4q` to `4q + 3` of a run.
fn quad_{{ n }}(run: Run{{ N }}, q: u32, ragged: bool) -> vec4<{{ x.form }}> {
    let i = 4u * q + vec4u(0u, 1u, 2u, 3u);
# if verbatim
    let quad = bitcast<vec4<f16>>(vec2u(run.words[2u * q], run.words[2u * q + 1u]));
# else
    let quad = vec4<{{ x.form }}>(vec4(value_{{ n }}(run, i.x), value_{{ n }}(run, i.y), value_{{ n }}(run, i.z), value_{{ n }}(run, i.w)));
# endif
    if ragged {
        return select(vec4<{{ x.form }}>(), quad, i < vec4u(run.valid));
    }
    return quad;
}
# endif
