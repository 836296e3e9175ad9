// The loop over K that SIMT and MMA share. It multiplies one K tile from workgroup memory, while the
// next PREFETCH_DEPTH are on their way from storage into registers.
//
// A K tile goes through workgroup memory in PASSES passes. With two, each pass takes every other quad
// along K. Loads then reach twice as far along K as workgroup memory has room for.
//
// The main loop supplies:
//   fn start_reading(buffer)    starts reading the pass that was just stored
//   fn multiply(buffer)         reads the rest, and multiplies all that it does not defer
//   fn multiply_deferred(part)  multiplies what it deferred, in two parts
//   fn fold(tile, k, length)    for integers, folds the last `length` terms into the totals
// Deferred products are issued around the barriers, so that the arithmetic units work while workgroup
// memory refills.

// One step along K of the tile's A and B, in registers.
struct KTile {
    of_a: AStaged,
    of_b: BStaged,
}

// Workgroups that share a K tile would all wait while it comes from memory. So each walks a span of K
// in an order of its own, and finds most K tiles in the cache. This gives the one to take in place of `k`.
fn staggered(tile: Tile, k: u32) -> u32 {
    if IS_INTEGER || IS_INVARIANT {
        // Integer sums are folded in the order of their groups, and invariant ones have one order.
        return k;
    } else {
        const STRIDE = max(TILE_K, 64u);
        let along = k - tile.k_begin;
        let phase = (tile.corner.x / TILE_M + tile.corner.y / TILE_N) % 8u * STRIDE;
        let span_is_whole = (along | (8u * STRIDE - 1u)) < tile.k_end - tile.k_begin;
        return select(k, tile.k_begin + (along ^ phase), span_is_whole);
    }
}

fn fetch_k_tile(tile: Tile, k: u32, k_guard: bool) -> KTile {
    let start = staggered(tile, k);
    return KTile(
        a_fetch_staged(tile, vec2u(tile.corner.x, start), vec2u(), k_guard),
        b_fetch_staged(tile, vec2u(tile.corner.y, start), vec2u(), k_guard),
    );
}

// All the threads stage a K tile together.
fn stager() -> u32 {
    return thread;
}

// For the range guard: the operand's first K tile.
fn sample_start(tile: Tile) -> u32 {
    return staggered(tile, tile.k_begin);
}

fn watch_k_tile(tile: Tile, k_tile: KTile) {
    if A_IS_WATCHED {
        a_watch(tile, k_tile.of_a);
    }
    if B_IS_WATCHED {
        b_watch(tile, k_tile.of_b);
    }
}

fn store_pass(tile: Tile, k_tile: KTile, buffer: u32, turn: u32, k_guard: bool) {
    a_store_staged(tile, k_tile.of_a, buffer, turn, k_guard);
    b_store_staged(tile, k_tile.of_b, buffer, turn, k_guard);
    if GUARDED && PASSES == 1u {
        watch_k_tile(tile, k_tile);
    }
}

// Waits for the pass that was just stored.
fn begin_pass(buffer: u32) {
    workgroupBarrier();
    start_reading(buffer);
}

fn consume_pass(tile: Tile, buffer: u32) {
    multiply(buffer);
    if A_IS_SUMMED {
        a_add_to_line_sums(tile, buffer);
    } else if B_IS_SUMMED {
        b_add_to_line_sums(tile, buffer);
    }
}

// Multiplies one pass and stores the next. Gives the buffer that holds the new one.
fn advance(tile: Tile, k_tile: KTile, buffer: u32, turn: u32, k_guard: bool) -> u32 {
    if GUARDED && PASSES == 2u {
        // By the second pass the K tile has arrived, so watching it waits for nothing.
        if turn == 1u {
            watch_k_tile(tile, k_tile);
        }
    }
    consume_pass(tile, buffer);
    if BUFFERS == 1u {
        workgroupBarrier();
    }
    let next_buffer = (buffer + 1u) % BUFFERS;
    if BRANCHES_TO_STORE {
        // This is always taken. Without it the compiler may decode before the products, and so wait for
        // loads that have only just started.
        if opaque_zero() == 0u {
            store_pass(tile, k_tile, next_buffer, turn, k_guard);
        }
    } else {
        store_pass(tile, k_tile, next_buffer, turn, k_guard);
    }
    multiply_deferred(0u);
    return next_buffer;
}

// Whether an integer product must fold before the K tile at `next`, with `unfolded` terms behind it.
fn must_fold(next: u32, unfolded: u32) -> bool {
    var must = false;
    if GROUP != 0u {
        must = next % GROUP == 0u;
    }
    if EXACT_TERMS != 0u {
        must = must || unfolded + TILE_K > EXACT_TERMS;
    }
    return must;
}

// How far a workgroup has come along K.
struct Progress {
    // Where the K tile in workgroup memory starts, and the one after it.
    k: u32,
    next: u32,
    // The terms since the last fold.
    unfolded: u32,
    buffer: u32,
}

// The K tiles that are on their way. They take turns in these slots.
var<private> prefetched: array<KTile, PREFETCH_DEPTH>;

// The end of the last whole K tile.
fn whole_end(tile: Tile) -> u32 {
    return tile.k_end - (tile.k_end - tile.k_begin) % TILE_K;
}

// Past the end, the last K tile is fetched again. If a branch skipped those fetches, the compiler would
// copy their registers where the branch ends, and so wait for the loads at once.
fn prefetch(tile: Tile, slot: u32, k: u32, k_guard: bool) {
    let last = max(whole_end(tile), tile.k_begin + TILE_K) - TILE_K;
    prefetched[slot] = fetch_k_tile(tile, min(k, last), k_guard);
}

// Multiplies the K tile in workgroup memory, puts the one from `slot` in its place, and refills the slot.
fn step_along_k(tile: Tile, before: Progress, slot: u32) -> Progress {
    var buffer = before.buffer;
    var unfolded = before.unfolded;
    #pragma unroll
    for (var turn = 0u; turn < PASSES; turn++) {
        buffer = advance(tile, prefetched[slot], buffer, turn, false);
        // NVIDIA's cores wait for all their loads together. With one buffer, the barrier comes first,
        // so that the stores above do not wait for the new loads too.
        if BUFFERS == 1u {
            begin_pass(buffer);
        }
        if turn == PASSES - 1u {
            prefetch(tile, slot, before.next + PREFETCH_DEPTH * TILE_K, false);
        }
        if BUFFERS == 2u {
            begin_pass(buffer);
        }
        multiply_deferred(1u);
        if GROUP != 0u || EXACT_TERMS != 0u {
            if turn == 0u && must_fold(before.next, unfolded) {
                fold(tile, before.k, unfolded);
                unfolded = 0u;
            }
        }
    }
    return Progress(before.next, before.next + TILE_K, unfolded + TILE_K, buffer);
}

// Steps through the whole K tiles, of which there is at least one more.
fn walk_along_k(tile: Tile, start: Progress) -> Progress {
    var progress = start;
    loop {
        progress = step_along_k(tile, progress, 0u);
        #pragma unroll
        for (var slot = 1u; slot < PREFETCH_DEPTH; slot++) {
            if LEAVES_MID_LOOP {
                if progress.next >= whole_end(tile) {
                    break;
                }
                progress = step_along_k(tile, progress, slot);
            } else if progress.next < whole_end(tile) {
                // FXC loses the multiply-adds before an exit in the middle of a loop.
                progress = step_along_k(tile, progress, slot);
            }
        }
        if progress.next >= whole_end(tile) {
            break;
        }
    }
    return progress;
}

fn accumulate(tile: Tile) {
    // The K tile that crosses the end of K goes first, so that the loop needs no guards.
    let rest = tile.k_end - whole_end(tile);
    var progress = Progress(
        select(whole_end(tile), tile.k_begin, rest == 0u),
        tile.k_begin + select(0u, TILE_K, rest == 0u),
        select(rest, TILE_K, rest == 0u),
        0u,
    );

    let first = fetch_k_tile(tile, progress.k, true);
    if PASSES == 2u {
        store_pass(tile, first, progress.buffer, 0u, true);
        begin_pass(progress.buffer);
        progress.buffer = advance(tile, first, progress.buffer, 1u, true);
        begin_pass(progress.buffer);
        multiply_deferred(1u);
    }
    #pragma unroll
    for (var slot = 0u; slot < PREFETCH_DEPTH; slot++) {
        prefetch(tile, slot, progress.next + slot * TILE_K, true);
    }
    if PASSES == 1u {
        store_pass(tile, first, progress.buffer, 0u, true);
        begin_pass(progress.buffer);
    }

    if progress.next < whole_end(tile) {
        progress = walk_along_k(tile, progress);
    }

    consume_pass(tile, progress.buffer);
    multiply_deferred(0u);
    multiply_deferred(1u);
    if A_IS_SUMMED {
        a_store_line_sums(tile);
    } else if B_IS_SUMMED {
        b_store_line_sums(tile);
    }
    if IS_INTEGER {
        fold(tile, progress.k, progress.unfolded);
    }
}
