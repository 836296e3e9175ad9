// One operand's part of `wide_tile.wgsl`. WIDE_SLABS neighbouring threads fetch as many quads of a line,
// each for its own slab.

const TILE_OUTER = select(TILE_M, TILE_N, AXIS == 1u);
const LINES_AT_ONCE = THREADS / WIDE_SLABS;
const LINES_PER_THREAD = (TILE_OUTER + LINES_AT_ONCE - 1u) / LINES_AT_ONCE;

alias Fetched = array<Vector, LINES_PER_THREAD>;
alias Lines = array<vec4f, LINES_PER_THREAD>;

fn fetch_lines(tile: Tile, k: u32) -> Fetched {
    let start = vec2u(tile.corner[AXIS] + thread / WIDE_SLABS, k + thread % WIDE_SLABS * 4u);
    var fetched: Fetched;
    #pragma unroll
    for (var i = 0u; i < LINES_PER_THREAD; i++) {
        fetched[i] = fetch(tile, Request(start, vec2u(i * LINES_AT_ONCE, 0u), true, true));
    }
    return fetched;
}

fn decode_lines(tile: Tile, fetched: Fetched) -> Lines {
    var lines: Lines;
    #pragma unroll
    for (var i = 0u; i < LINES_PER_THREAD; i++) {
        lines[i] = quad(tile, unpack(fetched[i]), 0u, true);
    }
    return lines;
}

fn store_lines(lines: Lines) {
    #pragma unroll
    for (var i = 0u; i < LINES_PER_THREAD; i++) {
        let line = thread / WIDE_SLABS + i * LINES_AT_ONCE;
        if TILE_OUTER % LINES_AT_ONCE == 0u || line < TILE_OUTER {
            #pragma unroll
            for (var depth = 0u; depth < 4u; depth++) {
                let in_slab = select(4u * line + depth, 4u * TILE_M + depth * TILE_N + line, AXIS == 1u);
                shared_patch[thread % SLABS_AT_ONCE * SLAB + in_slab] = lines[i][depth];
            }
        }
    }
}
