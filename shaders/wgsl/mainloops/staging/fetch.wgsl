// Fetches a block of one operand from storage into registers, on its way to workgroup memory. The block is
// STAGED_OUTER × STAGED_K, and STAGERS threads share the work. A line of it runs along its vectors.
//
// The main loop supplies `fn stager() -> u32`, this thread's index among those.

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
    if ALTERNATES_TWINS {
        // A thread's vectors take turns between a gate's line and an up line, so each load knows which it is.
        const LINES = STAGERS / VECTORS_PER_LINE;
        line = (line & ~(LINES | 1u)) | (line % 2u * LINES) | (line / LINES % 2u);
    }
    return line * ALONG.yx + index % VECTORS_PER_LINE * VECTOR_WIDTH * ALONG;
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
