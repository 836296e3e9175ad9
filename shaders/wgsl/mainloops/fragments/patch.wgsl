// A fragment's elements cannot be addressed, so accumulators leave through workgroup memory. Each round
// hands over one patch of the tile, of PATCH rows and columns.
//
// The main loop supplies:
//   fn read_patch(round) -> Quads    this thread's quads of one round of the accumulator fragments

const PATCH_QUADS = PATCH.x * PATCH.y / 4u;
const PATCHES_ACROSS = (TILE_N + PATCH.y - 1u) / PATCH.y;
const ROUNDS = TILE_M / PATCH.x * PATCHES_ACROSS;
const QUADS = (PATCH_QUADS + THREADS - 1u) / THREADS;

var<private> accumulator_fragments: array<array<AccumulatorFragment, B_FRAGMENTS>, A_FRAGMENTS>;
var<workgroup> shared_patch: array<f32, PATCH_LENGTH>;

// Where this thread's quad `i` lies in a patch.
fn in_patch(i: u32) -> vec2u {
    // THREADS is a power of two, so the two parts share no bits. Apart, the second is a constant.
    let index = vec2u(thread, i * THREADS) % PATCH_QUADS;
    let rows = index / (PATCH.y / 4u);
    let columns = index % (PATCH.y / 4u) * 4u;
    return vec2u(rows.x + rows.y, columns.x + columns.y);
}

// Where a round's patch lies in the tile.
fn patch_corner(round: u32) -> vec2u {
    return vec2u(round / PATCHES_ACROSS, round % PATCHES_ACROSS) * PATCH;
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
    let at = patch_corner(round) + in_patch(i);
    let is_spare = PATCH_QUADS % THREADS != 0u && thread + i * THREADS >= PATCH_QUADS;
    let overhangs = TILE_N % PATCH.y != 0u && at.y >= TILE_N;
    return select(at, NOWHERE, is_spare || overhangs);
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
