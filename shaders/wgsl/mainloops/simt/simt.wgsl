// The SIMT main loop. Each thread keeps a register tile of REGISTER_ROWS × REGISTER_COLUMNS accumulators,
// and adds an outer product to it for each word along K. A word is one f32, or four s8.
//
// `fma.wgsl` or `dot4.wgsl` supplies `add_outer_product`, and `tiled/pipeline.wgsl` the loop over K.

const ROUNDS = REGISTER_ROWS;
const QUADS = REGISTER_COLUMNS / 4u;
// The words along K in a K tile.
const DEPTH = TILE_K / WORD_ELEMENTS;
// The threads form a grid of this many rows and columns. A thread's quads of A and B are a grid apart.
const GRID = vec2u(TILE_M / REGISTER_ROWS, TILE_N / REGISTER_COLUMNS);

alias Round = Quads;
// The quads of words that one outer product takes.
alias AFragment = array<vec4<Word>, REGISTER_ROWS / 4u>;
alias BFragment = array<vec4<Word>, QUADS>;

// This thread's place in the grid. 32 neighbours cover 4×8 places, so that they share their reads.
fn grid_place() -> vec2u {
    let width = min(8u, GRID.y);
    let row = thread / (2u * width) % (GRID.x / 2u) * 2u + thread % 2u;
    return vec2u(row, thread / (width * GRID.x) * width + thread / 2u % width);
}

fn place(round: u32, i: u32) -> vec2u {
    return 4u * (grid_place() + vec2u(round / 4u, i) * GRID) + vec2u(round % 4u, 0u);
}

// `first` is where this thread's first quads of A and B lie in workgroup memory.
fn multiply_word(first: vec2u, depth: u32) {
    var a: AFragment;
    var b: BFragment;
    #pragma unroll
    for (var i = 0u; i < REGISTER_ROWS / 4u; i++) {
        a[i] = a_read_shared(first.x, depth * A_PITCH + i * GRID.x);
    }
    #pragma unroll
    for (var j = 0u; j < QUADS; j++) {
        b[j] = b_read_shared(first.y, depth * B_PITCH + j * GRID.y);
    }
    add_outer_product(a, b);
}

fn multiply(buffer: u32) {
    let first = buffer * DEPTH * vec2u(A_PITCH, B_PITCH) + grid_place();
    if COMPACT {
        for (var depth = 0u; depth < DEPTH; depth++) {
            multiply_word(first, depth);
        }
    } else {
        #pragma unroll
        for (var depth = 0u; depth < DEPTH; depth++) {
            multiply_word(first, depth);
        }
    }
}

// The accumulators leave no registers in which to defer products.
fn start_reading(buffer: u32) {}
fn multiply_deferred(part: u32) {}

fn take_round(tile: Tile, round: u32) -> Quads {
    return accumulators_of(round);
}
