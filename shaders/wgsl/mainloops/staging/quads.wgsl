// Stores a block that has been fetched in workgroup memory, a quad at a time.
//
// The main loop lays out workgroup memory, and supplies:
//   fn shared_index(buffer, at)    where the element at (outer, k) lies; it is linear in `at`
//   fn store_shared(index, quad)   stores a quad that starts there

// Where an element of the block lies in its pass. Any order along K will do, if A and B both have it.
fn in_pass(at: vec2u) -> vec2u {
    var k = at.y;
    if AXIS == 0u && B_PIECES_INTERLEAVE {
        // B's pieces are 32 apart, but are stored side by side. A follows suit.
        k = k / (32u * B_PIECES) * (32u * B_PIECES) + k / 16u % 2u * B_VECTOR_WIDTH + k / 32u % B_PIECES * 16u + k % 16u;
    }
    if INTERLEAVES_VECTORS {
        // Vectors of B that start 64 halves apart would meet the same banks, so they exchange halves.
        const HALF = B_VECTOR_WIDTH / 2u;
        k = (k & ~(64u | HALF)) | (k / HALF % 2u * 64u) | (k / 64u % 2u * HALF);
    }
    if PASSES == 2u {
        k = k / 8u * 4u + k % 4u;
    }
    return vec2u(at.x, k);
}

// Where the vectors do not divide evenly, some threads' last one is spare.
fn is_in_block(i: u32) -> bool {
    if VECTORS < STAGERS || VECTORS % STAGERS == 0u {
        return true;
    } else {
        return i < VECTORS / STAGERS || stager() < VECTORS % STAGERS;
    }
}

// Decodes and stores the quads that belong to pass `turn`.
fn store_staged(tile: Tile, staged: Staged, buffer: u32, turn: u32, k_guard: bool) {
    if VECTORS >= STAGERS || stager() < VECTORS {
        let start = vector_start(stager() % VECTORS);
        // The rounding changes nothing. It shows the compiler that neighbouring stores may be merged.
        let first = shared_index(buffer, in_pass(start)) / ALIGNMENT * ALIGNMENT;
        #pragma unroll
        for (var i = 0u; i < VECTORS_PER_THREAD; i++) {
            let vector = unpack(staged[i]);
            var early: array<Quad, VECTOR_WIDTH / 4u>;
            if HAS_LEVELS {
                // No compiler moves a lookup in workgroup memory past a store to it, so they all go first.
                #pragma unroll
                for (var q = 0u; q < VECTOR_WIDTH / 4u; q++) {
                    early[q] = quad(tile, vector, q, k_guard);
                }
            }
            #pragma unroll
            for (var q = 0u; q < VECTOR_WIDTH / 4u; q++) {
                // The shift is a constant. It costs no register, and the compiler sees which stores to merge.
                let shift = vector_start(i * STAGERS) + 4u * q * ALONG;
                if is_in_block(i) && (start.y | shift.y) / 4u % PASSES == turn {
                    let index = first + shared_index(0u, in_pass(shift));
                    if HAS_LEVELS {
                        store_shared(index, early[q]);
                    } else {
                        store_shared(index, quad(tile, vector, q, k_guard));
                    }
                }
            }
        }
    }
}
