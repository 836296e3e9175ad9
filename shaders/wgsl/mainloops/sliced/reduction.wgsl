// Adds up the subgroups' accumulators. A patch is a row of fragments. For each in turn, the subgroups
// store their own, SHARES_AT_ONCE at a time, and the threads whose quads lie there add them up.

const PATCH_FRAGMENTS = PATCH.y / SIDE;

// Fragments stay in registers only while their indices are constants.
fn store_fragment(round: u32, f: u32) {
    let index = subgroup % SHARES_AT_ONCE * SIDE * SIDE;
    #pragma unroll
    for (var r = 0u; r < ROUNDS; r++) {
        let column = r % PATCHES_ACROSS * PATCH_FRAGMENTS + f;
        if round == r {
            coopStoreT(accumulator_fragments[r / PATCHES_ACROSS][column % B_FRAGMENTS], &shared_patch[index], SIDE);
        }
    }
}

// The stored fragments' sum, for the quad that is `at` in each.
fn add_shares(at: vec2u) -> vec4<Accumulator> {
    var sum = vec4<Accumulator>();
    for (var share = 0u; share < SHARES_AT_ONCE; share++) {
        sum += vec4<Accumulator>(patch_quad((share * SIDE + at.x) * SIDE + at.y));
    }
    return sum;
}

fn read_patch(round: u32) -> Quads {
    var quads: Quads;
    #pragma unroll
    for (var f = 0u; f < PATCH_FRAGMENTS; f++) {
        let is_in_tile = patch_corner(round).y + f * SIDE < TILE_N;
        for (var turn = 0u; turn < select(0u, SUBGROUP_COUNT / SHARES_AT_ONCE, is_in_tile); turn++) {
            workgroupBarrier();
            if subgroup / SHARES_AT_ONCE == turn {
                store_fragment(round, f);
            }
            workgroupBarrier();
            #pragma unroll
            for (var i = 0u; i < QUADS; i++) {
                if in_patch(i).y / SIDE == f {
                    quads[i] += add_shares(in_patch(i) % SIDE);
                }
            }
        }
    }
    return quads;
}
