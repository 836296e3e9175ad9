// Adds up the subgroups' accumulators. A patch is a row of fragments. For each in turn, every subgroup
// stores its own, and the threads whose quads lie there add them up.

const PATCH_FRAGMENTS = PATCH.y / SIDE;

// Fragments stay in registers only while their indices are constants.
fn store_fragment(round: u32, f: u32) {
    let index = subgroup % SUBGROUP_COUNT * SIDE * SIDE;
    #pragma unroll
    for (var r = 0u; r < ROUNDS; r++) {
        let column = r % PATCHES_ACROSS * PATCH_FRAGMENTS + f;
        if round == r && multiplies() {
            coopStoreT(accumulator_fragments[r / PATCHES_ACROSS][column % B_FRAGMENTS], &shared_patch[index], SIDE);
        }
    }
}

fn read_patch(round: u32) -> Quads {
    var quads: Quads;
    #pragma unroll
    for (var f = 0u; f < PATCH_FRAGMENTS; f++) {
        workgroupBarrier();
        store_fragment(round, f);
        workgroupBarrier();
        #pragma unroll
        for (var i = 0u; i < QUADS; i++) {
            let at = in_patch(i);
            if at.y / SIDE == f {
                for (var share = 0u; share < SUBGROUP_COUNT; share++) {
                    quads[i] += vec4<Accumulator>(patch_quad((share * SIDE + at.x) * SIDE + at.y % SIDE));
                }
            }
        }
    }
    return quads;
}
