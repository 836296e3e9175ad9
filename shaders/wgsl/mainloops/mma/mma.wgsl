// The MMA main loop, on cooperative matrices. A grid of SUBGROUPS multiplies fragments of SIDE × SIDE.
// Subgroups take the tile's fragments in turn, so the same fragment of them all makes one patch of C.
//
// `tiled/pipeline.wgsl` supplies the loop over K.

// A pass is this many fragments deep, which is an even number.
const STEPS = TILE_K / PASSES / SIDE;

// Where this subgroup's first fragment lies in the tile. It is inside whatever the driver does.
fn first_fragment() -> vec2u {
    return SIDE * vec2u(subgroup / SUBGROUPS.y % SUBGROUPS.x, subgroup % SUBGROUPS.y);
}

fn read_step(step: u32) {
    a_read_fragments(step);
    b_read_fragments(step);
}

// Multiplies the columns of fragments from `first` to `end`, for a step that has been read.
fn multiply_step(step: u32, first: u32, end: u32) {
    #pragma unroll
    for (var j = 0u; j < B_FRAGMENTS; j++) {
        if first <= j && j < end {
            #pragma unroll
            for (var i = 0u; i < A_FRAGMENTS; i++) {
                accumulator_fragments[i][j] =
                    coopMultiplyAdd(a_fragments[step % 2u][i], b_fragments[step % 2u][j], accumulator_fragments[i][j]);
            }
        }
    }
}

fn start_reading(buffer: u32) {
    if multiplies() {
        read_step(0u);
    }
}

// Each step is read while the one before is multiplied. The last step, and half of the one before,
// are deferred: their fragments are in registers, so workgroup memory is free to be refilled.
fn multiply(buffer: u32) {
    if multiplies() {
        #pragma unroll
        for (var step = 1u; step < STEPS; step++) {
            read_step(step);
            multiply_step(step - 1u, 0u, select(B_FRAGMENTS, B_FRAGMENTS / 2u, step == STEPS - 1u));
        }
    }
}

// Part 0 runs while the next pass is stored, and part 1 while its first fragments are read.
fn multiply_deferred(part: u32) {
    if multiplies() {
        if part == 0u {
            multiply_step(STEPS - 2u, B_FRAGMENTS / 2u, B_FRAGMENTS);
        } else {
            multiply_step(STEPS - 1u, 0u, B_FRAGMENTS);
        }
    }
}

// Every subgroup gives this many fragments of one row to a patch.
const ROUND_FRAGMENTS = PATCH.y / (SIDE * SUBGROUPS.y);

fn read_patch(round: u32) -> Quads {
    let first = first_fragment().x * PATCH_PITCH + first_fragment().y;
    workgroupBarrier();
    if multiplies() {
        // Fragments stay in registers only while their indices are constants.
        #pragma unroll
        for (var r = 0u; r < ROUNDS; r++) {
            if round == r {
                #pragma unroll
                for (var f = 0u; f < ROUND_FRAGMENTS; f++) {
                    let number = r * ROUND_FRAGMENTS + f;
                    let index = first + f * SIDE * SUBGROUPS.y;
                    coopStoreT(accumulator_fragments[number / B_FRAGMENTS][number % B_FRAGMENTS], &shared_patch[index], PATCH_PITCH);
                }
            }
        }
    }
    workgroupBarrier();

    var quads: Quads;
    #pragma unroll
    for (var i = 0u; i < QUADS; i++) {
        quads[i] = vec4<Accumulator>(patch_quad(in_patch(i).x * PATCH_PITCH + in_patch(i).y));
    }
    return quads;
}
