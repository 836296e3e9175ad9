// The MMA main loop, on cooperative matrices. A grid of SUBGROUPS multiplies fragments of SIDE × SIDE.
// Subgroups take the tile's fragments in turn, so the same fragment of them all makes one patch of C.
//
// `tiled/pipeline.wgsl` supplies the loop over K.
enable f16;
enable wgpu_cooperative_matrix;
// naga asks for workgroup-uniform control flow around matrices, where subgroup-uniform is enough.
diagnostic(off, derivative_uniformity);

// A pass is this many fragments deep, which is an even number.
const STEPS = TILE_K / PASSES / SIDE;

var<private> accumulator_fragments: array<array<AccumulatorFragment, B_FRAGMENTS>, A_FRAGMENTS>;

// The workgroup is sized for the largest subgroup. A driver that picks a smaller one makes more
// subgroups, and those only help to load.
fn multiplies() -> bool {
    if SUBGROUP_SIZE_IS_FIXED {
        return true;
    } else {
        return subgroup < SUBGROUPS.x * SUBGROUPS.y;
    }
}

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

// A fragment's elements cannot be addressed, so accumulators leave through workgroup memory, a patch
// in each round. Every subgroup gives ROUND_FRAGMENTS fragments of one row to a patch.
const PATCH = SIDE * SUBGROUPS * vec2u(1u, ROUND_FRAGMENTS);
const PATCH_QUADS = PATCH.x * PATCH.y / 4u;
const ROUNDS = A_FRAGMENTS * B_FRAGMENTS / ROUND_FRAGMENTS;
const QUADS = (PATCH_QUADS + THREADS - 1u) / THREADS;

var<workgroup> shared_patch: array<f32, PATCH.x * PATCH_PITCH>;

// Where this thread's quad `i` lies in a patch.
fn in_patch(i: u32) -> vec2u {
    let index = (thread + i * THREADS) % PATCH_QUADS;
    return vec2u(index / (PATCH.y / 4u), index % (PATCH.y / 4u) * 4u);
}

// Where a round's patch lies in the tile.
fn patch_corner(round: u32) -> vec2u {
    return vec2u(round / (TILE_N / PATCH.y), round % (TILE_N / PATCH.y)) * PATCH;
}

fn patch_quad(index: u32) -> vec4f {
    return vec4f(shared_patch[index], shared_patch[index + 1u], shared_patch[index + 2u], shared_patch[index + 3u]);
}

fn write_patch_quad(index: u32, values: vec4f) {
    #pragma unroll
    for (var lane = 0u; lane < 4u; lane++) {
        shared_patch[index + lane] = values[lane];
    }
}

fn place(round: u32, i: u32) -> vec2u {
    let is_spare = PATCH_QUADS % THREADS != 0u && thread + i * THREADS >= PATCH_QUADS;
    return select(patch_corner(round) + in_patch(i), NOWHERE, is_spare);
}

// This thread's quads of one round of the accumulator fragments.
fn read_patch(round: u32) -> array<vec4f, QUADS> {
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

    var quads: array<vec4f, QUADS>;
    #pragma unroll
    for (var i = 0u; i < QUADS; i++) {
        quads[i] = patch_quad(in_patch(i).x * PATCH_PITCH + in_patch(i).y);
    }
    return quads;
}

fn take_round(tile: Tile, round: u32) -> Quads {
    if IS_INTEGER {
        return accumulators_of(round);
    } else if UNSCALES {
        var sums = read_patch(round);
        #pragma unroll
        for (var i = 0u; i < QUADS; i++) {
            sums[i] = unscale(tile, round, i, sums[i]);
        }
        return sums;
    } else {
        return read_patch(round);
    }
}
