// Moves a block of one operand from storage, through registers, into workgroup memory. The block is
// STAGED_OUTER × STAGED_K, and STAGERS threads share the work. A line of it runs along its vectors.
//
// The main loop lays out workgroup memory, and supplies:
//   fn stager() -> u32                   this thread's index among those
//   fn shared_index(buffer, at) -> u32   where the element at (outer, k) lies; it is linear in `at`
//   fn store_shared(index, quad)         stores a quad that starts there

const VECTORS = STAGED_OUTER * STAGED_K / VECTOR_WIDTH;
const VECTORS_PER_THREAD = (VECTORS + STAGERS - 1u) / STAGERS;

alias Staged = array<Vector, VECTORS_PER_THREAD>;

// Where vector `index` starts in the block, as (outer, k). A thread's vectors are STAGERS apart.
// This only moves bits, so the start of `stager() + i * STAGERS` is the sum of the two parts' starts.
fn vector_start(index: u32) -> vec2u {
    var line = index / VECTORS_PER_LINE;
    if LINE_SWIZZLE > 1u {
        // Lines that are stored at once are taken from far apart, so that they meet different banks.
        line = line / 8u * 8u + line % LINE_SWIZZLE * (8u / LINE_SWIZZLE) + line % 8u / LINE_SWIZZLE;
    } else if ALTERNATES_PASSES {
        // A thread's vectors take turns between the two passes, so that it has work in both.
        const AT_ONCE = STAGERS / VECTORS_PER_LINE;
        line = line / (2u * AT_ONCE) * (2u * AT_ONCE) + line % AT_ONCE / 4u * 8u + line / AT_ONCE % 2u * 4u + line % 4u;
    }
    return line * ALONG.yx + index % VECTORS_PER_LINE * VECTOR_WIDTH * ALONG;
}

// Where an element of the block lies in its pass. Any order along K will do, if A and B both have it.
fn in_pass(at: vec2u) -> vec2u {
    var k = at.y;
    if AXIS == 0u && B_PIECES > 1u {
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

// For the block that starts at `corner + shift`, where `shift` is a constant.
fn fetch_staged(tile: Tile, corner: vec2u, shift: vec2u, k_guard: bool) -> Staged {
    let start = corner + vector_start(stager() % VECTORS);
    var staged: Staged;
    #pragma unroll
    for (var i = 0u; i < VECTORS_PER_THREAD; i++) {
        staged[i] = fetch(tile, Request(start, shift + vector_start(i * STAGERS), k_guard, true));
    }
    return staged;
}

// The same K-major block, which starts at `k`. Counting its valid elements anew spares the registers that
// would hold those counts while it is on its way.
fn recounted(tile: Tile, staged: Staged, k: u32) -> Staged {
    var fresh = staged;
    #pragma unroll
    for (var i = 0u; i < VECTORS_PER_THREAD; i++) {
        let start = k + vector_start(stager() % VECTORS).y + vector_start(i * STAGERS).y;
        fresh[i].valid = tile.k_end - min(start, tile.k_end);
    }
    return fresh;
}

// Decodes and stores the quads that belong to pass `turn`.
fn store_staged(tile: Tile, staged: Staged, buffer: u32, turn: u32, k_guard: bool) {
    if VECTORS >= STAGERS || stager() < VECTORS {
        let start = vector_start(stager() % VECTORS);
        // The rounding changes nothing. It shows the compiler that neighbouring stores may be merged.
        let first = shared_index(buffer, in_pass(start)) & ~(ALIGNMENT - 1u);
        #pragma unroll
        for (var i = 0u; i < VECTORS_PER_THREAD; i++) {
            let vector = unpack(staged[i]);
            #pragma unroll
            for (var q = 0u; q < VECTOR_WIDTH / 4u; q++) {
                // The shift is a constant. It costs no register, and the compiler sees which stores to merge.
                let shift = vector_start(i * STAGERS) + 4u * q * ALONG;
                if (start.y | shift.y) / 4u % PASSES == turn {
                    store_shared(first + shared_index(0u, in_pass(shift)), quad(tile, vector, q, k_guard));
                }
            }
        }
    }
}
