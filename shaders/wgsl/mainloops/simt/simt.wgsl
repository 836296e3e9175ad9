// The SIMT main loop. Each thread adds an outer product to its register tile for each word along K. A word
// is one f32, or four s8.
//
// `fma.wgsl` or `dot4.wgsl` supplies `add_outer_product`, and `tiled/pipeline.wgsl` the loop over K.
//
// Browsers clamp every index into workgroup memory. So its arrays are nested, with an index for each
// thing that varies: the clamps then have constants to fold, or stay out of the loop.

// The words along K in a K tile.
const DEPTH = TILE_K / WORD_ELEMENTS;

// The quads of words that one outer product takes.
alias AFragment = array<vec4<Word>, REGISTER_ROWS / 4u>;
alias BFragment = array<vec4<Word>, QUADS>;

fn multiply_word(buffer: u32, at: vec2u, depth: u32) {
    var a: AFragment;
    var b: BFragment;
    #pragma unroll
    for (var i = 0u; i < REGISTER_ROWS / 4u; i++) {
        a[i] = a_read_shared(buffer, depth, i, at.x);
    }
    #pragma unroll
    for (var j = 0u; j < QUADS; j++) {
        b[j] = b_read_shared(buffer, depth, j, at.y);
    }
    add_outer_product(a, b);
}

fn multiply(buffer: u32) {
    let at = grid_place();
    if COMPACT {
        // Mesa would unroll a loop of known length, and then spill on Intel.
        for (var depth = opaque_zero(); depth < DEPTH; depth++) {
            multiply_word(buffer, at, depth);
        }
    } else {
        #pragma unroll
        for (var depth = 0u; depth < DEPTH; depth++) {
            multiply_word(buffer, at, depth);
        }
    }
}
