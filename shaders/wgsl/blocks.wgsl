# set format = x.type.name
# set words = ([x.run, 16] | min if format in ["q4_0", "q5_0"] else x.run) // 4
# set shifted = not x.type.has_least
# set width = (2 if shifted else 4) if x.vector else 1

// {{ format }}, one of ggml's block formats. Addresses count 16-bit halves, which is all the alignment
// that a block has. A run is short enough to have one scale, and each field of its
// codes is one stretch of bytes. `j` is the run's place in its block.

# if shifted or not x.vector
fn word_{{ n }}(at: u32) -> u32 { return {{ n }}{{ "[at / 4u][at / 2u % 2u]" if x.vector else "[at / 2u]" }}; }
# endif

// The words that hold a stretch of bytes, and the half of them where it starts.
struct Stretch{{ N }} {
    words: array<u32, {{ words + width }}>,
    start: u32,
}

fn stretch_{{ n }}(at: u32) -> Stretch{{ N }} {
    var stretch: Stretch{{ N }};
# for load in range(words // width + (1 if shifted else 0))
# set index = "at / " ~ 2 * width ~ "u + " ~ load ~ "u" if load * width < words else "(at + " ~ (2 * words - 1) ~ "u) / " ~ 2 * width ~ "u"
    let load{{ load }} = {{ n }}[{{ index }}];
# for w in range(width)
    stretch.words[{{ load * width + w }}] = load{{ load }}{{ "[" ~ w ~ "]" if x.vector else "" }};
# endfor
# endfor
# if shifted
    stretch.start = at % {{ 2 * width }}u;
# endif
    return stretch;
}

// Four bytes of a stretch.
fn bytes_{{ n }}(stretch: Stretch{{ N }}, q: u32) -> u32 {
    var pair = vec2u(stretch.words[q], stretch.words[q + 1u]);
# if width == 2
    pair = select(pair, vec2u(pair.y, stretch.words[q + 2u]), stretch.start >= 2u);
# endif
    return select(pair.x, (pair.x >> 16u) | (pair.y << 16u), stretch.start % 2u == 1u);
}

struct Block{{ N }} {
    at: u32,
    j: u32,
    head: vec4u,
    low: Stretch{{ N }},
    high: Stretch{{ N }},
}

// Four unsigned codes of `bits` bits, one in each byte, each standing for (code - zero) * scale - least.
struct Codes{{ N }} {
    bytes: u32,
    bits: u32,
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
    block.head.x = word_{{ n }}(at);
    block.low = stretch_{{ n }}(at + 1u + j / 2u);
# elif format == "q4_0"
    // d: f16, then 16 bytes: their low nibbles come first, then their high ones.
    block.head.x = word_{{ n }}(at);
    block.low = stretch_{{ n }}(at + 1u + j % 16u / 2u);
# elif format == "q5_0"
    // d: f16, 32 fifth bits, then nibbles as in q4_0.
    block.head.x = word_{{ n }}(at);
    block.head.y = word_{{ n }}(at + 1u);
    block.head.z = word_{{ n }}(at + 2u);
    block.low = stretch_{{ n }}(at + 3u + j % 16u / 2u);
# elif format == "q6_k"
    // 128 bytes of nibbles, 64 of bit pairs, 16 signed scales, d: f16.
    block.head.x = word_{{ n }}(at + 104u);
    block.head.y = word_{{ n }}(at + 96u + j / 32u);
    block.low = stretch_{{ n }}(at + j / 128u * 32u + j % 64u / 2u);
    block.high = stretch_{{ n }}(at + 64u + j / 128u * 16u + j % 32u / 2u);
# else
    // d and dmin: f16, 12 bytes of 6-bit scales and minimums, in q5_k 32 bytes of fifth bits,
    // then 128 bytes of nibbles.
# if x.vector
    block.head = {{ n }}[at / 8u];
# else
    block.head = vec4u(word_{{ n }}(at), word_{{ n }}(at + 2u), word_{{ n }}(at + 4u), word_{{ n }}(at + 6u));
# endif
    block.low = stretch_{{ n }}(at + {{ 24 if format == "q5_k" else 8 }}u + j / 64u * 16u + j % 32u / 2u);
# if format == "q5_k"
    block.high = stretch_{{ n }}(at + 8u + j % 32u / 2u);
# endif
# endif
    return block;
}

fn codes_{{ n }}(block: Block{{ N }}, q: u32) -> Codes{{ N }} {
    let j = block.j;
    let d = decode_f16(block.head.x, {{ "block.at % 2u" if shifted else "0u" }});
# if format == "q8_0"
    return Codes{{ N }}(bytes_{{ n }}(block.low, q) ^ 0x80808080u, 8u, 128.0, d, 0.0);
# elif format == "q4_0" and x.run == 32
    // The high nibbles are decoded where they lie.
    return Codes{{ N }}(bytes_{{ n }}(block.low, q % 4u), 4u, 8.0, d, 0.0);
# elif format == "q4_0"
    return Codes{{ N }}(bytes_{{ n }}(block.low, q) >> (j / 16u * 4u), 4u, 8.0, d, 0.0);
# elif format == "q5_0"
    let i = j + 4u * q;
    let bits = select(block.head.y, block.head.z, i >= 16u) >> ((block.at + 1u + i / 16u) % 2u * 16u + i % 16u);
    let fifths = ((bits & 0xFu) * 0x02040810u) & 0x10101010u;
    return Codes{{ N }}(((bytes_{{ n }}(block.low, q % 4u) >> (i / 16u * 4u)) & 0x0F0F0F0Fu) | fifths, 5u, 16.0, d, 0.0);
# elif format == "q6_k"
    let low = (bytes_{{ n }}(block.low, q) >> (j % 128u / 64u * 4u)) & 0x0F0F0F0Fu;
    let high = ((bytes_{{ n }}(block.high, q) >> (j % 128u / 32u * 2u)) << 4u) & 0xF0F0F0F0u;
    let scale = decode_s8(block.head.y, (2u * block.at + j / 16u) % 4u);
    return Codes{{ N }}(low | high, 6u, 32.0, d * f32(scale), 0.0);
# else
    let part = j / 32u;
    let packed = (block.head.yzw >> vec3u(part % 4u * 8u)) & vec3u(0xFFu);
    let late = vec2u(packed.z & 0xFu, packed.z >> 4u) | ((packed.xy >> vec2u(6u)) << vec2u(4u));
    let factors = vec2f(select(late, packed.xy & vec2u(0x3Fu), part < 4u));
    var bytes = bytes_{{ n }}(block.low, q) >> (part % 2u * 4u);
# if format == "q5_k"
    bytes = (bytes & 0x0F0F0F0Fu) | (((bytes_{{ n }}(block.high, q) >> part) << 4u) & 0xF0F0F0F0u);
# endif
    return Codes{{ N }}(bytes, {{ format[1] }}u, 0.0, d * factors.x, decode_f16(block.head.x, 1u) * factors.y);
# endif
}

// Where the code of element `i` of a run starts in its quad's word.
fn code_place_{{ n }}(i: u32) -> u32 { return i % 4u * 8u{{ " + i / 16u * 4u" if format == "q4_0" else "" }}; }
