// Moves one operand's part of a K tile from storage, through registers, into workgroup memory.
// That part is TILE_OUTER × TILE_K. A line of it runs along its vectors.
//
// The main loop lays out workgroup memory, and supplies:
//   fn shared_index(buffer, at) -> u32   where the element at (outer, k) lies; it is linear in `at`
//   fn store_shared(index, quad)         stores a quad that starts there

const VECTORS = TILE_OUTER * TILE_K / VECTOR_WIDTH;
const VECTORS_PER_THREAD = (VECTORS + THREADS - 1u) / THREADS;

alias Staged = array<Vector, VECTORS_PER_THREAD>;

// Where vector `index` starts in the K tile, as (outer, k). A thread's vectors are THREADS apart.
// This only moves bits, so the start of `thread + i * THREADS` is the sum of the two parts' starts.
fn vector_start(index: u32) -> vec2u {
    var line = index / VECTORS_PER_LINE;
    if LINE_SWIZZLE > 1u {
        // Lines that are stored at once are taken from far apart, so that they meet different banks.
        line = line / 8u * 8u + line % LINE_SWIZZLE * (8u / LINE_SWIZZLE) + line % 8u / LINE_SWIZZLE;
    } else if ALTERNATES_PASSES {
        // A thread's vectors take turns between the two passes, so that it has work in both.
        const AT_ONCE = THREADS / VECTORS_PER_LINE;
        line = line / (2u * AT_ONCE) * (2u * AT_ONCE) + line % AT_ONCE / 4u * 8u + line / AT_ONCE % 2u * 4u + line % 4u;
    }
    return line * ALONG.yx + index % VECTORS_PER_LINE * VECTOR_WIDTH * ALONG;
}

// Where an element of the K tile lies in its pass.
fn in_pass(at: vec2u) -> vec2u {
    if PASSES == 1u {
        return at;
    } else {
        return vec2u(at.x, at.y / 8u * 4u + at.y % 4u);
    }
}

fn fetch_staged(tile: Tile, k: u32, k_guard: bool) -> Staged {
    let start = vec2u(tile.corner[AXIS], k) + vector_start(thread % VECTORS);
    var staged: Staged;
    #pragma unroll
    for (var i = 0u; i < VECTORS_PER_THREAD; i++) {
        staged[i] = fetch(tile, Request(start, vector_start(i * THREADS), k_guard, true));
    }
    return staged;
}

// Decodes and stores the quads that belong to pass `turn`.
fn store_staged(tile: Tile, staged: Staged, buffer: u32, turn: u32, k_guard: bool) {
    if VECTORS >= THREADS || thread < VECTORS {
        let start = vector_start(thread % VECTORS);
        let first = shared_index(buffer, in_pass(start));
        #pragma unroll
        for (var i = 0u; i < VECTORS_PER_THREAD; i++) {
            let vector = unpack(staged[i]);
            #pragma unroll
            for (var q = 0u; q < VECTOR_WIDTH / 4u; q++) {
                // The shift is a constant. It costs no register, and the compiler sees which stores to merge.
                let shift = vector_start(i * THREADS) + 4u * q * ALONG;
                if (start.y | shift.y) / 4u % PASSES == turn {
                    store_shared(first + shared_index(0u, in_pass(shift)), quad(tile, vector, q, k_guard));
                }
            }
        }
    }
}
