// The doubted quads of a tile. Ordinary data has a few, where terms happen to cancel. Those are listed,
// and the workgroup redoes them one by one.
//
// The list and the partial sums lie in the main loop's `shared_patch`, which is free by then.
// TEAM threads share the K of one quad.

const MOST_LISTED = min(TILE_M * TILE_N / 128u, 64u);
const MASK_WORDS = (ROUNDS * QUADS + 31u) / 32u;

// A bit for each of this thread's quads.
var<private> doubted: array<u32, MASK_WORDS>;

fn doubt(round: u32, i: u32) {
    let number = round * QUADS + i;
    doubted[number / 32u % MASK_WORDS] |= 1u << (number % 32u);
}

fn is_doubted(round: u32, i: u32) -> bool {
    let number = round * QUADS + i;
    return (doubted[number / 32u % MASK_WORDS] >> (number % 32u)) % 2u == 1u;
}

// Lists the first MOST_LISTED by their index in the tile, and counts them all.
fn list_doubts() -> u32 {
    workgroupBarrier();
    #pragma unroll
    for (var word = 0u; word < MASK_WORDS; word++) {
        for (var bits = doubted[word]; bits != 0u; bits &= bits - 1u) {
            let number = 32u * word + countTrailingZeros(bits);
            let slot = atomicAdd(&findings.doubts, 1u);
            if slot < MOST_LISTED {
                shared_patch[4u * TEAM + slot] = f32(dot(place(number / QUADS, number % QUADS), vec2u(TILE_N, 1u)));
            }
        }
    }
    workgroupBarrier();
    return atomicLoad(&findings.doubts);
}

fn redo_listed(tile: Tile, count: u32) {
    for (var slot = 0u; slot < count; slot++) {
        let index = u32(shared_patch[4u * TEAM + slot]);
        let at = tile.corner + vec2u(index / TILE_N, index % TILE_N);
        var sum = vec4f();
        if thread < TEAM {
            sum = wide_sum(tile, at, thread, TEAM);
        }
        // The upper half of the team hands its sums to the lower half, until one thread has them all.
        for (var lower = TEAM / 2u; lower > 0u; lower /= 2u) {
            if thread >= lower && thread < 2u * lower {
                write_patch_quad(4u * thread, sum);
            }
            workgroupBarrier();
            if thread < lower {
                sum += patch_quad(4u * (thread + lower));
            }
        }
        if thread == 0u {
            finish_quad(tile, at, sum);
        }
        workgroupBarrier();
    }
}
