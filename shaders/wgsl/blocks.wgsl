# set format = x.type.name
# set pieces = x.pieces
# set piece = x.run // pieces
# set whole = x.run == x.type.block
# set head = {"q4_0": 1, "q5_0": 3, "q8_0": 1, "q4_k": 8, "q5_k": 8, "q6_k": 1}[format]
# set low = ([piece, 16] | min if format in ["q4_0", "q5_0"] else piece) // 2
# set longest = head + low if whole else [head, low, 4] | max
# include "stretch.wgsl"

// {{ format }}, one of ggml's block formats. A run is {{ pieces }} × {{ piece }} elements. Each such piece has one scale,
// and each field of its codes is one stretch.
# if pieces > 1
// The pieces lie 32 apart, where they share their bytes.
# endif
fn piece_{{ n }}(k: u32, piece: u32) -> u32 {
    return {{ "k" if pieces == 1 else "k / " ~ 32 * pieces ~ "u * " ~ 32 * pieces ~ "u + 32u * piece + k / RUN_" ~ N ~ " % 2u * 16u" }};
}

struct Block{{ N }} {
    // The first piece's place in its block.
    j: u32,
    head: Stretch{{ N }},
    low: array<Stretch{{ N }}, 2>,
    high: Stretch{{ N }},
    scales: Stretch{{ N }},
}

fn fetch_block_{{ n }}(at: u32, j: u32) -> Block{{ N }} {
    var block: Block{{ N }};
    block.j = j;
# if x.type.block == 32
    // d: f16, in q5_0 32 fifth bits, then the codes. In q8_0 they are signed bytes. The others have
    // 16 bytes, whose low nibbles come first, then their high ones.
    block.head = stretch_{{ n }}(at, 0u, {{ head + low if whole else head }}u);
# if not whole
    block.low[0] = stretch_{{ n }}(at + {{ head }}u + j % {{ 32 if format == "q8_0" else 16 }}u / 2u, 0u, {{ low }}u);
# endif
# elif format == "q6_k"
    // 128 bytes of nibbles, 64 of bit pairs, 16 signed scales, d: f16.
# for i in range([pieces, 2] | min)
    block.low[{{ i }}] = stretch_{{ n }}(at, j / 128u * 32u + j % 64u / 2u + {{ 16 * i }}u, {{ low }}u);
# endfor
    block.high = stretch_{{ n }}(at, 64u + j / 128u * 16u + j % 32u / 2u, {{ low }}u);
    block.scales = stretch_{{ n }}(at, 96u + j / 128u * 4u, 4u);
    block.head = stretch_{{ n }}(at, 104u, 1u);
# else
    // d and dmin: f16, 12 bytes of 6-bit scales and minimums, in q5_k 32 bytes of fifth bits,
    // then 128 bytes of nibbles.
    block.head = stretch_{{ n }}(at, 0u, 8u);
    block.low[0] = stretch_{{ n }}(at + {{ 24 if format == "q5_k" else 8 }}u + j / 64u * 16u + j % 32u / 2u, 0u, {{ low }}u);
# if format == "q5_k"
    block.high = stretch_{{ n }}(at + 8u + j % 32u / 2u, 0u, {{ low }}u);
# endif
# endif
    return block;
}

// A word for each quad of the run, with a code in each byte; and a scale and a minimum for each piece.
struct Codes{{ N }} {
    quads: array<u32, RUN_{{ N }} / 4u>,
    factors: array<vec2f, {{ pieces }}>,
}

fn unpack_block_{{ n }}(block: Block{{ N }}) -> Codes{{ N }} {
    var codes: Codes{{ N }};
    let j = block.j;
    let d = unpack2x16float(bytes_{{ n }}(block.head, 0u));
# for q in range(low // 2)
# for i in range(2 if format == "q6_k" and pieces > 1 else 1)
    let low{{ i }}_{{ q }} = bytes_{{ n }}(block.{{ "head" if whole else "low[" ~ i ~ "]" }}, {{ (head if whole else 0) + 2 * q }}u);
# endfor
# if format in ["q5_k", "q6_k"]
    let high{{ q }} = bytes_{{ n }}(block.high, {{ 2 * q }}u);
# endif
# endfor
# if x.type.block == 32
    codes.factors[0].x = d.x;
# if format == "q5_0"
    let fifths = bytes_{{ n }}(block.head, 1u) >> j;
# endif
# for q in range(x.run // 4)
# if format == "q5_0"
    codes.quads[{{ q }}] = merge_nibbles(low0_{{ q % 4 }} >> ((j + {{ 4 * q }}u) / 16u * 4u), ((fifths >> {{ 4 * q }}u) & 0xFu) * 0x02040810u);
# else
    codes.quads[{{ q }}] = low0_{{ q % (low // 2) }}{{ " >> (j / 16u * 4u)" if format == "q4_0" else "" }};
# endif
# endfor
# elif format == "q6_k"
    let scales = vec2u(bytes_{{ n }}(block.scales, 0u), bytes_{{ n }}(block.scales, 2u)) >> vec2u(j / 16u % 2u * 8u);
# for p in range(pieces)
    let quarter{{ p }} = {{ p ~ "u" if pieces > 1 else "j / 32u % 4u" }};
    codes.factors[{{ p }}].x = d.x * f32(decode_s8(select(scales.x, scales.y, quarter{{ p }} >= 2u), quarter{{ p }} % 2u * 2u));
# for q in range(piece // 4)
    codes.quads[{{ p * piece // 4 + q }}] = merge_nibbles(low{{ p % 2 }}_{{ q }} >> (quarter{{ p }} / 2u * 4u), shift_right(high{{ q }}, 2 * i32(quarter{{ p }}) - 4));
# endfor
# endfor
# else
    // The bytes of two neighbouring parts of 32: their scales, then their minimums.
    let packed = vec3u(bytes_{{ n }}(block.head, 2u), bytes_{{ n }}(block.head, 4u), bytes_{{ n }}(block.head, 6u)) >> vec3u(j / 64u % 2u * 16u);
    let early = (packed.x & 0xFFFFu) | (packed.y << 16u);
    let late = merge_nibbles((packed.z & 0xFFFFu) | ((packed.z >> 4u) << 16u), early >> 2u);
    let parts = select(late, early, j < 128u);
# for p in range(pieces)
    let odd{{ p }} = {{ p ~ "u" if pieces > 1 else "j / 32u % 2u" }};
    let part{{ p }} = parts >> (8u * odd{{ p }});
    codes.factors[{{ p }}] = d * vec2f(field_as_float(part{{ p }}, 0u, 6u, false, 0.0), field_as_float(part{{ p }}, 16u, 6u, false, 0.0));
# for q in range(piece // 4)
# if format == "q5_k"
    codes.quads[{{ p * piece // 4 + q }}] = merge_nibbles(low0_{{ q }} >> (4u * odd{{ p }}), (high{{ q }} >> (j / 64u * 2u)) << (4u - odd{{ p }}));
# else
    codes.quads[{{ p * piece // 4 + q }}] = low0_{{ q }}{{ " >> (4u * odd0)" if pieces == 1 else "" }};
# endif
# endfor
# endfor
# endif
    return codes;
}

// Element `i` of a run, from its quad's word. It stands for `code * scale - minimum`.
fn code_{{ n }}(quad: u32, i: u32) -> f32 {
# set in_place = (format == "q4_0" and whole) or (format == "q4_k" and pieces > 1)
# if in_place
    // The high nibbles are decoded where they lie.
# endif
    let place = i % 4u * 8u{{ " + i / 16u * 4u" if in_place else "" }};
    return field_as_float(quad, place, {{ format[1] }}u, {{ "true" if format == "q8_0" else "false" }}, {{ {"q4_0": 8, "q5_0": 16, "q6_k": 32}[format] | default(0) }}.0);
}
