// The shallow main loop, for a K of at most TILE_K on matrix units. Such products are bound by storing C,
// so there is no loop along K to wait for. Each subgroup keeps its rows of A in fragments and walks along N.
// A round multiplies one row of fragments by one block of B, and hands the sums straight to the epilogue.

const STEPS = TILE_K / SIDE;
// A and B are staged in blocks of BLOCK lines.
const B_BLOCKS = TILE_N / BLOCK;
const B_FRAGMENTS = BLOCK / SIDE;
// The subgroups take A's rows of fragments in turn.
const ROUND_ROWS = SUBGROUP_COUNT * SIDE;
const A_FRAGMENTS = TILE_M / ROUND_ROWS;
const ROUNDS = B_BLOCKS * A_FRAGMENTS;

// A round's sums reach a subgroup's crew through a patch of that subgroup's own.
const PATCH_WIDTH = BLOCK / 4u;
const QUADS = (SIDE * PATCH_WIDTH + CREW_SIZE - 1u) / CREW_SIZE;

// The blocks of A and B take turns in one buffer.
var<workgroup> shared_tile: array<SharedElement, BUFFER_LENGTH>;
var<workgroup> shared_patches: array<f32, SUBGROUP_COUNT * SIDE * PATCH_PITCH>;

var<private> a_fragments: array<array<AFragment, STEPS>, A_FRAGMENTS>;
var<private> b_fragments: array<array<BFragment, STEPS>, B_FRAGMENTS>;
var<private> next_block: BStaged;

const STAGERS = THREADS;

fn stager() -> u32 {
    return thread;
}

// Where this thread's quad `i` lies among all the patches, one under the other.
fn in_patches(i: u32) -> vec2u {
    let index = (place_in_crew() + i * CREW_SIZE) % (SIDE * PATCH_WIDTH);
    return vec2u(crew() * SIDE + index / PATCH_WIDTH, index % PATCH_WIDTH * 4u);
}

fn place(round: u32, i: u32) -> vec2u {
    let corner = vec2u(round % A_FRAGMENTS * ROUND_ROWS, round / A_FRAGMENTS * BLOCK);
    return select(corner + in_patches(i), NOWHERE, place_in_crew() >= SIDE * PATCH_WIDTH);
}

fn prefetch_block(tile: Tile, block: u32) {
    next_block = b_fetch_staged(tile, vec2u(tile.corner.y + block * BLOCK, tile.k_begin), vec2u(), true);
}

// It only reads A. The products wait for their rounds.
fn accumulate(tile: Tile) {
    var blocks: array<AStaged, TILE_M / BLOCK>;
    #pragma unroll
    for (var block = 0u; block < TILE_M / BLOCK; block++) {
        blocks[block] = a_fetch_staged(tile, vec2u(tile.corner.x, tile.k_begin), vec2u(block * BLOCK, 0u), true);
    }
    prefetch_block(tile, 0u);
    let own_row = subgroup % SUBGROUP_COUNT * SIDE;
    #pragma unroll
    for (var block = 0u; block < TILE_M / BLOCK; block++) {
        a_store_staged(tile, blocks[block], 0u, 0u, true);
        workgroupBarrier();
        if own_row / BLOCK == block * BLOCK % ROUND_ROWS / BLOCK {
            #pragma unroll
            for (var step = 0u; step < STEPS; step++) {
                let index = a_shared_index(0u, vec2u(own_row % BLOCK, step * SIDE));
                a_fragments[block * BLOCK / ROUND_ROWS][step] = a_load_fragment(index);
            }
        }
        workgroupBarrier();
    }
}

fn read_block(tile: Tile, block: u32) {
    b_store_staged(tile, next_block, 0u, 0u, true);
    workgroupBarrier();
    #pragma unroll
    for (var f = 0u; f < B_FRAGMENTS * STEPS; f++) {
        b_fragments[f / STEPS][f % STEPS] = b_load_fragment(b_shared_index(0u, vec2u(f / STEPS, f % STEPS) * SIDE));
    }
    if B_BLOCKS > 1u {
        prefetch_block(tile, block + 1u);
        workgroupBarrier();
    }
}

// `i` must be a constant, for the fragments to stay in registers.
fn multiply_into_patch(i: u32) {
    #pragma unroll
    for (var j = 0u; j < B_FRAGMENTS; j++) {
        var sum = AccumulatorFragment();
        #pragma unroll
        for (var step = 0u; step < STEPS; step++) {
            sum = coopMultiplyAdd(a_fragments[i][step], b_fragments[j][step], sum);
        }
        let index = subgroup % SUBGROUP_COUNT * SIDE * PATCH_PITCH + j * SIDE;
        coopStoreT(sum, &shared_patches[index], PATCH_PITCH);
    }
}

fn take_round(tile: Tile, round: u32) -> Quads {
    if round % A_FRAGMENTS == 0u {
        read_block(tile, round / A_FRAGMENTS);
    }
    wait_for_crew();
    #pragma unroll
    for (var i = 0u; i < A_FRAGMENTS; i++) {
        if round % A_FRAGMENTS == i && multiplies() {
            multiply_into_patch(i);
        }
    }
    wait_for_crew();

    var quads: Quads;
    #pragma unroll
    for (var i = 0u; i < QUADS; i++) {
        let index = dot(in_patches(i), vec2u(PATCH_PITCH, 1u));
        quads[i] = vec4f(shared_patches[index], shared_patches[index + 1u], shared_patches[index + 2u], shared_patches[index + 3u]);
    }
    return quads;
}
