// One operand's part of a K tile of `tiles.wgsl`, in workgroup memory. Its arrays are nested for the reason
// that `simt/simt.wgsl` gives.

// The lines of a register tile.
const LINES = STAGED_OUTER / GRID[AXIS];

// Neighbours in the grid read neighbouring slots. The padding spreads stores over the banks.
struct SlotOfEachLine {
    lines: array<array<vec4u, GRID[AXIS] + 1u>, LINES>,
    padding: array<vec4u, 2>,
}

// The bits of a factor for each line, in quads. Different threads write the parts of one quad.
alias FactorOfEachLine = array<array<u32, 4>, STAGED_OUTER / 4u>;

var<workgroup> shared_slots: array<SlotOfEachLine, TILE_K / 16u>;
var<workgroup> shared_scales: array<FactorOfEachLine, TILE_K / FACTOR_LENGTH>;
var<workgroup> shared_offsets: array<FactorOfEachLine, TILE_K / FACTOR_LENGTH>;

fn store_factors(tile: Tile, vector: Unpacked, slot: u32, at: vec2u) {
    let index = vec3u(at.y / FACTOR_LENGTH, at.x / 4u, at.x % 4u);
    if AXIS == 0u {
        // Past the end of K the codes are zeros, and so must their sum be.
        shared_scales[index.x][index.y][index.z] = select(vector.entries.scale.x, pack_scale_and_sum(0.0, 0.0), vector.valid == 0u);
    } else {
        let factors = bitcast<vec2u>(slot_factors(tile, vector, slot));
        shared_scales[index.x][index.y][index.z] = factors.x;
        if SUBTRACTS {
            shared_offsets[index.x][index.y][index.z] = factors.y;
        }
    }
}

fn store_staged(tile: Tile, staged: Staged, buffer: u32, turn: u32, k_guard: bool) {
    if VECTORS >= STAGERS || stager() < VECTORS {
        #pragma unroll
        for (var i = 0u; i < VECTORS_PER_THREAD; i++) {
            let start = vector_start(stager() % VECTORS) + vector_start(i * STAGERS);
            let line = start.x / (4u * GRID[AXIS]) * 4u + start.x % 4u;
            let vector = unpack(staged[i]);
            #pragma unroll
            for (var slot = 0u; slot < VECTOR_SLOTS; slot++) {
                let k = slot_start(start.y, slot);
                shared_slots[k / 16u].lines[line][start.x / 4u % GRID[AXIS]] = slot_codes(tile, vector, slot, k_guard);
                if k % FACTOR_LENGTH == 0u {
                    store_factors(tile, vector, slot, vec2u(start.x, k));
                }
            }
        }
    }
}

// For quad `i` of the lines of the register tile at `place_in_grid`, in the group that holds `k`.
fn read_factors(place_in_grid: u32, i: u32, k: u32) -> array<vec4u, 2> {
    var factors: array<vec4u, 2>;
    #pragma unroll
    for (var lane = 0u; lane < 4u; lane++) {
        factors[0][lane] = shared_scales[k / FACTOR_LENGTH][place_in_grid + i * GRID[AXIS]][lane];
        if SUBTRACTS {
            factors[1][lane] = shared_offsets[k / FACTOR_LENGTH][place_in_grid + i * GRID[AXIS]][lane];
        }
    }
    return factors;
}
