// The range guard. Matrix units multiply f16, whose range is narrow, and this keeps them within the
// accuracy contract whatever the magnitudes are. It works on each tile alone, in three steps.
//
//   Scale    A and B are multiplied by powers of two that bring them into f16's range.
//   Notice   If an element overflowed all the same, the tile is worthless. Elements that were too small
//            lost bits, which matters only to a sum that is small itself. Such a sum is *doubted*.
//   Redo     What is worthless or doubted is not stored. It is computed again in f32, on the wide path.
//
// Each operand has one of `fits.wgsl`, `watched.wgsl` and `copied.wgsl`, which supply:
//   fn line_range(tile, line) -> LineRange    for a row of A or a column of B
//
// One of `wide_tile.wgsl` and `wide_strips.wgsl` supplies:
//   fn redo_tile(tile, only_doubted)
//
// The main loop stages with `mainloops/staging/`, hands over its sums with `fragments/patch.wgsl`,
// calls `watch` on all that it stages of a watched operand, and supplies:
//   fn sample_start(tile) -> u32              where along K this thread's first block starts

// What is known of a line in f16. The magnitudes are those after scaling.
struct LineRange {
    // The line was divided by 2^exponent.
    exponent: i32,
    // No element is larger.
    largest: f32,
    // The errors of the elements that were too small add up to no more.
    loss: f32,
    // Zero, or for a line that is not finite, more than any sum.
    veto: f32,
}

// What the threads find together. Each pair is for A and B, and magnitudes are kept as their bits.
struct Findings {
    sample: array<atomic<u32>, 2>,
    largest: array<atomic<u32>, 2>,
    tiny: array<atomic<u32>, 2>,
    // Bit `i` is set if a tiny element may be in a line whose index is `i`, modulo 32.
    tiny_lines: atomic<u32>,
    doubts: atomic<u32>,
}

var<workgroup> findings: Findings;

fn run_guarded(tile: Tile) {
    choose_scales(tile);
    accumulate_terms(tile);
    if A_IS_COPIED {
        fetch_row_ranges(tile);
    }
    let fitted = everything_fitted(tile);
    if fitted {
        store_tile(tile);
    }

    var redoes_tile = !fitted;
    if CHECKS_SUMS {
        let doubts = list_doubts();
        redoes_tile = redoes_tile || doubts > MOST_LISTED;
        if !redoes_tile {
            redo_listed(tile, doubts);
        }
    }
    if redoes_tile {
        redo_tile(tile, fitted);
    }
}

// Whether `redo_tile` must store quad `i` of a round. With `only_doubted`, the others have been stored.
fn is_missing(tile: Tile, round: u32, i: u32, only_doubted: bool) -> bool {
    var missing = is_in_bounds(tile, tile.corner + place(round, i));
    if CHECKS_SUMS {
        missing = missing && (!only_doubted || is_doubted(round, i));
    }
    return missing;
}

fn choose_scales(tile: Tile) {
    if thread < 2u {
        atomicStore(&findings.sample[thread], 0u);
        atomicStore(&findings.largest[thread], 0u);
        atomicStore(&findings.tiny[thread], 0u);
        atomicStore(&findings.tiny_lines, 0u);
        atomicStore(&findings.doubts, 0u);
    }
    if A_GUESSES {
        a_guess_scale(tile);
    }
    if B_GUESSES {
        b_guess_scale(tile);
    } else if !A_GUESSES {
        // A main loop may have no workgroup barrier before its threads add to the findings.
        workgroupBarrier();
    }
}

// Split math adds low · high and high · low to high · high. The small products go first, because matrix
// units truncate what they add to a large sum.
const WALKS = 1u + u32(A_HAS_LOW_TERM) + u32(B_HAS_LOW_TERM);
// A low term that is worked out as it loads has a loop of its own. The other walks share their code.
const OWN_WALK = vec2u(u32(A_HAS_LOW_TERM && A_IS_WATCHED), u32(B_HAS_LOW_TERM && B_IS_WATCHED));

fn accumulate_terms(whole: Tile) {
    var tile = whole;
    if WALKS == 1u {
        accumulate(tile);
    } else {
        if OWN_WALK.x + OWN_WALK.y == 1u {
            tile.low_term = OWN_WALK;
            accumulate(tile);
        }
        let copied_low = vec2u(u32(A_HAS_LOW_TERM), u32(B_HAS_LOW_TERM)) - OWN_WALK;
        for (var left = copied_low.x + copied_low.y + 1u; left > 0u; left--) {
            workgroupBarrier();
            tile.low_term = copied_low * vec2u(u32(left == 2u + copied_low.y), u32(left == 2u));
            accumulate(tile);
        }
    }
}

// Every thread gets the same answer.
fn everything_fitted(tile: Tile) -> bool {
    var fitted = true;
    if A_IS_WATCHED {
        fitted = a_fitted(tile);
    }
    if B_IS_WATCHED {
        fitted = b_fitted(tile) & fitted;
    }
    return fitted;
}

// Those of this thread's rows. They are all fetched at once, so that no round waits for its own.
var<private> row_ranges: array<array<LineRange, QUADS>, TILE_M / PATCH.x>;

fn fetch_row_ranges(tile: Tile) {
    #pragma unroll
    for (var down = 0u; down < TILE_M / PATCH.x; down++) {
        #pragma unroll
        for (var i = 0u; i < QUADS; i++) {
            let at = tile.corner + patch_corner(down * PATCHES_ACROSS) + in_patch(i);
            row_ranges[down][i] = a_line_range(tile, clamp_to_bounds(tile, at).x);
        }
    }
}

// Undoes the scales in quad `i` of a round, and doubts it if the losses could show in it.
fn unscale(tile: Tile, round: u32, i: u32, sum: vec4f) -> vec4f {
    if K_MAY_BE_EMPTY {
        // Nothing was scaled, and no redo would follow a doubt.
        if !has_terms(tile) {
            return sum;
        }
    }
    let at = tile.corner + place(round, i);
    var row: LineRange;
    if A_IS_COPIED {
        row = row_ranges[round / PATCHES_ACROSS][i];
    } else {
        row = a_line_range(tile, at.x);
    }
    // The whole power of two may be outside f32's range where the result is not, so it comes in halves.
    var halves: array<vec4f, 2>;
    var error: vec4f;
    #pragma unroll
    for (var lane = 0u; lane < 4u; lane++) {
        let column = b_line_range(tile, clamp_to_bounds(tile, at + vec2u(0u, lane)).y);
        let exponent = row.exponent + column.exponent;
        halves[0][lane] = power_of_two(exponent >> 1u);
        halves[1][lane] = power_of_two(exponent - (exponent >> 1u));
        error[lane] = row.loss * column.largest + column.loss * row.largest + row.veto + column.veto;
    }
    if CHECKS_SUMS {
        // The contract allows K · 2^-23 of Σ|a·b|, which is at least the sum's size. Adding takes half of
        // that. The losses get a quarter, since the sum that they are compared with has their error in it.
        let allowed = abs(sum) * (f32(min(tile.bounds.z, 1u << 22u)) * 0x1p-25f);
        if any(error > allowed) && is_in_bounds(tile, at) {
            doubt(round, i);
        }
    }
    return product_first(product_first(sum, halves[0]), halves[1]);
}
