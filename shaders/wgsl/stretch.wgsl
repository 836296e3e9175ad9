# set shifted = not x.type.has_minimums
# set width = (2 if shifted else 4) if x.vector else 1
# set loads = (longest + (4 * width - 2 if shifted else 2 * width - 1)) // (2 * width)
// A stretch of bytes in a block of {{ N }}. Addresses and lengths count 16-bit halves, which is all the
// alignment that {{ "these" if shifted else "some other" }} blocks have.
const HALVES_{{ N }} = {{ 2 * width }}u;

// The loads that cover it, and the half of the first at which it starts.
struct Stretch{{ N }} {
    words: array<u32, {{ loads * width + 2 }}>,
    start: u32,
}

// It starts at `at + skip`. `skip` is a whole number of loads, so stretches with one `at` share most
// of their arithmetic. `length` is a constant, and so are all the conditions.
fn stretch_{{ n }}(at: u32, skip: u32, length: u32) -> Stretch{{ N }} {
    var stretch: Stretch{{ N }};
# for load in range(loads)
    if {{ load }}u * HALVES_{{ N }} < length{{ " + HALVES_" ~ N ~ " - 1u" if shifted else "" }} {
        // A load that only a late start needs goes no further than the stretch does.
        let load = load_{{ n }}(select((at + length - 1u) / HALVES_{{ N }}, at / HALVES_{{ N }} + {{ load }}u, {{ load }}u * HALVES_{{ N }} < length) + skip / HALVES_{{ N }});
# for w in range(width)
        stretch.words[{{ load * width + w }}] = load{{ "[" ~ w ~ "]" if x.vector else "" }};
# endfor
    }
# endfor
# if shifted
    stretch.start = at % HALVES_{{ N }};
# endif
    return stretch;
}

// The four bytes from half `half` of a stretch, which is a constant.
fn bytes_{{ n }}(stretch: Stretch{{ N }}, half: u32) -> u32 {
    var pair = vec2u(stretch.words[half / 2u], stretch.words[half / 2u + 1u]);
# if width == 2
    pair = select(pair, vec2u(pair.y, stretch.words[half / 2u + 2u]), stretch.start >= 2u);
# endif
    let between = (pair.x >> 16u) | (pair.y << 16u);
    let choices = select(vec2u(pair.x, between), vec2u(between, pair.y), half % 2u == 1u);
    return select(choices.x, choices.y, stretch.start % 2u == 1u);
}
