# set format = x.type.name
# set words = x.run // 4

// {{ format }}, one of ggml's block formats. Addresses count 16-bit halves, which is all the alignment
// that a block has. A run has at most 16 elements, so it has one scale, and each field of its
// codes is one stretch of bytes. `j` is the run's place in its block.

// The words around a stretch of RUN_{{ N }} bytes.
struct Stretch{{ N }} {
    words: array<u32, {{ words + 1 }}>,
    odd: bool,
}

fn stretch_{{ n }}(at: u32) -> Stretch{{ N }} {
    var stretch: Stretch{{ N }};
# for w in range(words)
    stretch.words[{{ w }}] = {{ n }}[at / 2u + {{ w }}u];
# endfor
# if format not in ["q4_k", "q5_k"]
    stretch.words[{{ words }}] = {{ n }}[(at + {{ 2 * words - 1 }}u) / 2u];
    stretch.odd = at % 2u == 1u;
# endif
    return stretch;
}

// Four bytes of a stretch, each shifted down and cut to `mask`.
fn bytes_{{ n }}(stretch: Stretch{{ N }}, q: u32, shift: u32, mask: u32) -> u32 {
    let word = select(stretch.words[q], (stretch.words[q] >> 16u) | (stretch.words[q + 1u] << 16u), stretch.odd);
    return (word >> shift) & (mask * 0x01010101u);
}

struct Block{{ N }} {
    at: u32,
    j: u32,
    head: vec4u,
    low: Stretch{{ N }},
    high: Stretch{{ N }},
}

// Four unsigned codes, each standing for (code - zero) * scale - least.
struct Codes{{ N }} {
    bytes: u32,
    zero: f32,
    scale: f32,
    least: f32,
}

fn fetch_block_{{ n }}(at: u32, j: u32) -> Block{{ N }} {
    var block: Block{{ N }};
    block.at = at;
    block.j = j;
# if format == "q8_0"
    // d: f16, then 32 signed bytes.
    block.head.x = {{ n }}[at / 2u];
    block.low = stretch_{{ n }}(at + 1u + j / 2u);
# elif format == "q4_0"
    // d: f16, then 16 bytes: their low nibbles come first, then their high ones.
    block.head.x = {{ n }}[at / 2u];
    block.low = stretch_{{ n }}(at + 1u + j % 16u / 2u);
# elif format == "q5_0"
    // d: f16, 32 fifth bits, then nibbles as in q4_0.
    block.head.x = {{ n }}[at / 2u];
    block.head.y = {{ n }}[(at + 1u + j / 16u) / 2u];
    block.low = stretch_{{ n }}(at + 3u + j % 16u / 2u);
# elif format == "q6_k"
    // 128 bytes of nibbles, 64 of bit pairs, 16 signed scales, d: f16.
    block.head.x = {{ n }}[(at + 104u) / 2u];
    block.head.y = {{ n }}[(at + 96u + j / 32u) / 2u];
    block.low = stretch_{{ n }}(at + j / 128u * 32u + j % 64u / 2u);
    block.high = stretch_{{ n }}(at + 64u + j / 128u * 16u + j % 32u / 2u);
# else
    // d and dmin: f16, 12 bytes of 6-bit scales and minimums, in q5_k 32 bytes of fifth bits,
    // then 128 bytes of nibbles.
    block.head = vec4u({{ n }}[at / 2u], {{ n }}[at / 2u + 1u], {{ n }}[at / 2u + 2u], {{ n }}[at / 2u + 3u]);
    block.low = stretch_{{ n }}(at + {{ 24 if format == "q5_k" else 8 }}u + j / 64u * 16u + j % 32u / 2u);
# if format == "q5_k"
    block.high = stretch_{{ n }}(at + 8u + j % 32u / 2u);
# endif
# endif
    return block;
}

fn codes_{{ n }}(block: Block{{ N }}, q: u32) -> Codes{{ N }} {
    let j = block.j;
    let d = decode_f16(block.head.x, {{ "0u" if format in ["q4_k", "q5_k"] else "block.at % 2u" }});
# if format == "q8_0"
    return Codes{{ N }}(bytes_{{ n }}(block.low, q, 0u, 0xFFu) ^ 0x80808080u, 128.0, d, 0.0);
# elif format == "q4_0"
    return Codes{{ N }}(bytes_{{ n }}(block.low, q, j / 16u * 4u, 0xFu), 8.0, d, 0.0);
# elif format == "q5_0"
    let bits = (block.head.y >> ((block.at + 1u + j / 16u) % 2u * 16u + j % 16u + 4u * q)) & 0xFu;
    let fifths = (bits * 0x02040810u) & 0x10101010u;
    return Codes{{ N }}(bytes_{{ n }}(block.low, q, j / 16u * 4u, 0xFu) | fifths, 16.0, d, 0.0);
# elif format == "q6_k"
    let low = bytes_{{ n }}(block.low, q, j % 128u / 64u * 4u, 0xFu);
    let high = bytes_{{ n }}(block.high, q, j % 128u / 32u * 2u, 0x3u);
    let scale = decode_s8(block.head.y, (2u * block.at + j / 16u) % 4u);
    return Codes{{ N }}(low | (high << 4u), 32.0, d * f32(scale), 0.0);
# else
    let part = j / 32u;
    let packed = (block.head.yzw >> vec3u(part % 4u * 8u)) & vec3u(0xFFu);
    let late = vec2u(packed.z & 0xFu, packed.z >> 4u) | ((packed.xy >> vec2u(6u)) << vec2u(4u));
    let factors = vec2f(select(late, packed.xy & vec2u(0x3Fu), part < 4u));
    var bytes = bytes_{{ n }}(block.low, q, part % 2u * 4u, 0xFu);
# if format == "q5_k"
    bytes |= bytes_{{ n }}(block.high, q, part, 0x1u) << 4u;
# endif
    return Codes{{ N }}(bytes, 0.0, d * factors.x, decode_f16(block.head.x, 1u) * factors.y);
# endif
}
