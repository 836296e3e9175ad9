# macro table(name)
{{ "decode_" ~ n ~ "_" ~ name ~ "(run." ~ name ~ ")" if x.uniform_tables else n ~ "_" ~ name ~ "_at(point_" ~ n ~ "(run, i))" }}{{ "" -}}
# endmacro
// From a run of {{ N }} to the numbers that the main loop multiplies.
# if x.type.block

// What the quads of a run have in common is worked out once, when it is needed.
struct Ready{{ N }} {
    codes: Codes{{ N }},
    valid: u32,
}

fn ready_{{ n }}(run: Run{{ N }}) -> Ready{{ N }} { return Ready{{ N }}(unpack_block_{{ n }}(run.block), run.valid); }
# else
alias Ready{{ N }} = Run{{ N }};
fn ready_{{ n }}(run: Run{{ N }}) -> Ready{{ N }} { return run; }
# endif

// A word that is not known until the loads of a run have arrived.
fn witness_{{ n }}(run: Ready{{ N }}) -> u32 {
# if x.type.block
    var word = bitcast<u32>(run.codes.factors[0].x);
# for q in range(1, x.run // 4 if x.type.name in ["q8_0", "q6_k"] else [4, x.run // 4] | min, 2)
    word |= run.codes.quads[{{ q }}];
# endfor
    return word;
# else
    return run.words[0];
# endif
}
# if x.form == "s8x4"

// Quad `q` of a run as four signed bytes. A u8 is 128 less than it was.
fn quad_{{ n }}(run: Ready{{ N }}, q: u32, ragged: bool) -> u32 {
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
# set in_halves = decodes_pairs and x.form == "f16" and n == "b" and (x.type.block or (x.uniform_tables and "scale" in x.tables))
# if not verbatim and not x.type.block

// Element `i` of a run, less its zero point and times its scale.
fn value_{{ n }}(run: Ready{{ N }}, i: u32) -> {{ "i32" if x.form == "i32" else "f32" }} {
    let word = run.words[i / {{ x.type.lanes }}u];
    let lane = i % {{ x.type.lanes }}u;
    let zero = {{ table("zero") if "zero" in x.tables else "0i" }};
# if x.form == "i32"
    let value = decode_{{ x.type.name }}(word, lane) - zero;
# elif not x.type.integer
    let value = decode_{{ x.type.name }}(word, lane){{ " - f32(zero)" if "zero" in x.tables else "" }};
# else
    let value = field_as_float(word, lane * {{ x.type.bits }}u, {{ x.type.bits }}u, {{ x.type.signed | lower }}, f32(zero));
# endif
    return value{{ " * " ~ table("scale") if "scale" in x.tables and not x.scales_sums and not in_halves else "" }};
}
# endif
# if x.scales_sums

// A piece of a run has one scale, so the main loop applies it to the piece's sum: the elements stand
// for `value * x - y`.
fn factors_{{ n }}(run: Ready{{ N }}, piece: u32) -> vec2f {
    return {{ "run.codes.factors[piece]" if x.type.block else "vec2f(" ~ table("scale") ~ ", 0.0)" }};
}
# endif

// Elements `4q` to `4q + 3` of a run.
fn quad_{{ n }}(run: Ready{{ N }}, q: u32, ragged: bool) -> vec4<{{ x.form }}> {
    let i = 4u * q + vec4u(0u, 1u, 2u, 3u);
# if verbatim
    let quad = bitcast<vec4<f16>>(vec2u(run.words[2u * q], run.words[2u * q + 1u]));
# elif x.type.block
    let word = run.codes.quads[q];
    let codes = vec4(code_{{ n }}(word, i.x), code_{{ n }}(word, i.y), code_{{ n }}(word, i.z), code_{{ n }}(word, i.w));
# if in_halves
    let quad = vec4<f16>(codes) * f16(run.codes.factors[0].x);
# else
    let quad = vec4<{{ x.form }}>(codes{{ "" if x.scales_sums else " * run.codes.factors[0].x - run.codes.factors[0].y" }});
# endif
# else
    let quad = vec4<{{ x.form }}>(vec4(value_{{ n }}(run, i.x), value_{{ n }}(run, i.y), value_{{ n }}(run, i.z), value_{{ n }}(run, i.w))){{ " * f16(" ~ table("scale") ~ ")" if in_halves else "" }};
# endif
    if ragged {
        return select(vec4<{{ x.form }}>(), quad, i < vec4u(run.valid));
    }
    return quad;
}
# endif
