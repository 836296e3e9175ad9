// The GEMV main loop, for few rows. B streams from memory through registers once, and A comes from the
// cache. `grid.wgsl` lays out the threads.

const PIECE_DEPTH = DEPTH / B_PIECES;
const K_IS_WHOLE_BLOCKS = B_IS_BLOCKS && B_K_MAJOR;
const A_VECTORS = PIECE_DEPTH / A_VECTOR_WIDTH;

// What one piece of a register tile meets of A.
alias Rows = array<array<AUnpacked, A_VECTORS>, TILE_M>;

fn fetch_rows(tile: Tile, k: u32, k_guard: bool) -> Rows {
    var a: Rows;
    #pragma unroll
    for (var r = 0u; r < TILE_M; r++) {
        #pragma unroll
        for (var i = 0u; i < A_VECTORS; i++) {
            let request = ARequest(vec2u(tile.corner.x, k), vec2u(r, i * A_VECTOR_WIDTH), k_guard, TILE_M > 1u);
            a[r][i] = a_unpack(a_fetch(tile, request));
        }
    }
    return a;
}

// Zero, but not known to be until the loads have arrived. NVIDIA's compiler saves registers by putting
// loads off, and then waits for each in turn. If the first products seem to need them all, it cannot.
fn load_fence(a: Rows) -> u32 {
    var word = 0u;
    #pragma unroll
    for (var i = 0u; i < B_VECTORS; i++) {
        word |= b_witness(register_tile[i]);
    }
    if FENCES_A {
        // Only the last row is waited for. With all of them, the registers of 16 rows are placed badly.
        word |= a_witness(a[TILE_M - 1u][0]);
    }
    return word & opaque_zero();
}

// The products of one piece of the register tile, before they join the accumulators.
struct PieceSums {
    products: array<vec4<Operand>, THREAD_QUADS>,
    // The sum of each row of A, which a piece's minimums multiply.
    of_rows: array<Operand, TILE_M>,
}

fn multiply_piece(tile: Tile, a: Rows, fence: u32, piece: u32, k_guard: bool) -> PieceSums {
    var sums: PieceSums;
    if !IS_INTEGER && !B_SCALES_LATE {
        // Nothing is left to apply, so the products are added straight to the accumulators.
        #pragma unroll
        for (var index = 0u; index < THREAD_QUADS; index++) {
            sums.products[index] = accumulators[index / ROUND_QUADS][index % ROUND_QUADS];
        }
    }
    var rows = a;
    #pragma unroll
    for (var q = 0u; q < PIECE_DEPTH / 4u; q++) {
        var blocks: array<FourByFour, COLUMN_QUADS>;
        #pragma unroll
        for (var j = 0u; j < COLUMN_QUADS; j++) {
            blocks[j] = block_of(tile, piece * PIECE_DEPTH + 4u * q, j, k_guard);
        }
        #pragma unroll
        for (var r = 0u; r < TILE_M; r++) {
            var row = a_quad(tile, rows[r][4u * q / A_VECTOR_WIDTH], q % (A_VECTOR_WIDTH / 4u), k_guard);
            if LIFTS_A {
                row = product_first(row, vec4f(LIFT));
            }
            if FENCES_B {
                row.x = bitcast<Operand>(bitcast<u32>(row.x) | select(0u, fence, q == 0u));
            }
            if B_HAS_MINIMUMS {
                sums.of_rows[r] += dot(row, vec4f(1.0));
            }
            #pragma unroll
            for (var j = 0u; j < COLUMN_QUADS; j++) {
                sums.products[r * COLUMN_QUADS + j] = add_block_product(sums.products[r * COLUMN_QUADS + j], row, blocks[j]);
            }
        }
    }
    return sums;
}

// Applies a piece's scales, and adds it to the accumulators.
fn add_piece(tile: Tile, sums: PieceSums, piece: u32, k: u32) {
    #pragma unroll
    for (var index = 0u; index < THREAD_QUADS; index++) {
        var accumulator = accumulators[index / ROUND_QUADS][index % ROUND_QUADS];
        if IS_INTEGER {
            let at = tile.corner + quad_place(grid_place().x, index);
            accumulator += scaled(vec4<Accumulator>(sums.products[index]), group_scales(tile, at, k));
        } else if B_SCALES_LATE {
            // Σ a · (code · scale - minimum) = scale · Σ a · code - minimum · Σ a
            let column = index % COLUMN_QUADS * 4u;
            let factors = transpose(mat4x2f(
                b_factors_of(register_tile[column], piece),
                b_factors_of(register_tile[column + 1u], piece),
                b_factors_of(register_tile[column + 2u], piece),
                b_factors_of(register_tile[column + 3u], piece),
            ));
            var products = sums.products[index];
            if B_LEAVES_BIAS_GAP {
                // A scale may be too large to take this factor.
                products = product_first(products, vec4f(power_of_two(B_BIAS_GAP)));
            }
            accumulator += products * factors[0];
            if B_HAS_MINIMUMS {
                accumulator -= sums.of_rows[index / COLUMN_QUADS] * factors[1];
            }
        } else {
            accumulator = sums.products[index];
        }
        accumulators[index / ROUND_QUADS][index % ROUND_QUADS] = accumulator;
    }
}

fn multiply(tile: Tile, fetched: FetchedTile, k: u32, k_guard: bool) {
    unpack_register_tile(fetched);
    #pragma unroll
    for (var piece = 0u; piece < B_PIECES; piece++) {
        var piece_k = k;
        if B_PIECES > 1u {
            piece_k = b_piece_start(k, piece);
        }
        let a = fetch_rows(tile, piece_k, k_guard);
        var fence = 0u;
        if FENCES_B {
            if piece == 0u {
                fence = load_fence(a);
            }
        }
        add_piece(tile, multiply_piece(tile, a, fence, piece, k_guard), piece, k);
    }
}

fn accumulate(tile: Tile) {
    var k = tile.k_begin + grid_place().y * DEPTH;

    // Whole blocks need no guard along K, and no loop of their own without it.
    if !K_IS_WHOLE_BLOCKS {
        // This loop fetches IN_FLIGHT register tiles before it uses one, to keep memory busy.
        const REACH = (IN_FLIGHT - 1u) * STRIDE + DEPTH;
        let columns_are_inside = tile.corner.y + (grid_place().x + 1u) * COLUMNS <= tile.bounds.y;
        if (columns_are_inside || !B_K_MAJOR) && k + REACH <= tile.k_end {
            for (; k + REACH <= tile.k_end; k += IN_FLIGHT * STRIDE) {
                var b: array<FetchedTile, IN_FLIGHT>;
                #pragma unroll
                for (var i = 0u; i < IN_FLIGHT; i++) {
                    b[i] = fetch_register_tile(tile, k + i * STRIDE, false, !B_K_MAJOR);
                }
                #pragma unroll
                for (var i = 0u; i < IN_FLIGHT; i++) {
                    multiply(tile, b[i], k + i * STRIDE, false);
                }
            }
        }
    }
    for (; k < tile.k_end; k += STRIDE) {
        multiply(tile, fetch_register_tile(tile, k, !K_IS_WHOLE_BLOCKS, true), k, !K_IS_WHOLE_BLOCKS);
    }
}
