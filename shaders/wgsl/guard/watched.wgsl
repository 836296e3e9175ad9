// An operand that is converted to f16 as its K tiles load, such as weights, which are too large to copy.
// One scale serves all of the tile's lines, and the threads watch what they convert.
//
// Codes times an f16 scale are multiples of f16's least step. They lose nothing by being small, so they
// need no scale of ours. For other values it is a guess, from the first K tile, if GUESSES.
enable f16;

// f16's largest power of two, and the least step between its values. A conversion may truncate.
const TOP_EXPONENT = 15;
const LEAST_STEP = 0x1p-24f;
// Under this power of two, f16 has fewer bits than the last term needs.
const TINY_EXPONENT = -14 + 11 * i32(HAS_LOW_TERM);

// Elements are multiplied by 2^scale_exponent.
var<private> scale_exponent: i32;
// What this thread has seen, and after `fitted`, what the workgroup has.
var<private> seen_largest: u32;
var<private> seen_halves: vec2<f16>;
// It counts the vectors that hold a tiny element.
var<private> seen_tiny: u32;

// The bits of a bound on a quad's magnitudes, and of the least that is not zero, less one.
fn magnitudes(tile: Tile, vector: Unpacked, q: u32) -> vec2u {
    if WATCHES_SCALES {
        // The contract counts a weight as the size of its parts, so it is enough to watch those.
        let factors = abs(factors_of(vector, 0u));
        let less_one = bitcast<vec2u>(factors) - 1u;
        return vec2u(bitcast<u32>(factors.x * f32(LARGEST) + factors.y), min(less_one.x, less_one.y));
    } else {
        let bits = magnitude_bits(scaled_quad(tile, vector, q));
        let less_one = bits - 1u;
        return vec2u(greatest(bits), min(min(less_one.x, less_one.y), min(less_one.z, less_one.w)));
    }
}

// A vector's quads share their scale, so one of them may stand for all.
const WATCHED_QUADS = select(VECTOR_WIDTH / 4u, 1u, WATCHES_SCALES);

// Takes note of this thread's part of a K tile.
fn watch(tile: Tile, staged: Staged) {
    #pragma unroll
    for (var i = 0u; i < VECTORS_PER_THREAD; i++) {
        let vector = unpack(staged[i]);
        var least = 0xFFFFFFFFu;
        #pragma unroll
        for (var q = 0u; q < WATCHED_QUADS; q++) {
            if IS_BARE_F16 {
                // Halves always fit. Only their size is wanted, to weigh the other operand's losses.
                let sizes = abs(quad(tile, vector, q, false));
                seen_halves = max(max(seen_halves, sizes.xy), sizes.zw);
            } else {
                let found = magnitudes(tile, vector, q);
                seen_largest = max(seen_largest, found.x);
                least = min(least, found.y);
            }
        }
        if GUESSES {
            let tiny = power_of_two(max(TINY_EXPONENT - scale_exponent, -126));
            seen_tiny += u32(least < bitcast<u32>(tiny) - 1u);
        }
    }
}

// Leaves room above the first K tile for elements that are 2^HEADROOM times as large.
fn guess_scale(tile: Tile) {
    watch(tile, fetch_staged(tile, staggered(tile, tile.k_begin), true));
    seen_tiny = 0u;
    workgroupBarrier();
    atomicMax(&findings.sample[AXIS], seen_largest);
    workgroupBarrier();
    let sample = atomicLoad(&findings.sample[AXIS]);
    let exponent = select(exponent_of(sample), 0, sample == 0u);
    scale_exponent = min(TOP_EXPONENT - 1 - i32(HEADROOM) - exponent, 126);
}

// A quad's values, times the scale that was guessed.
fn rescaled_quad(tile: Tile, vector: Unpacked, q: u32) -> vec4f {
    if WATCHES_SCALES {
        let factors = factors_of(vector, 0u) * power_of_two(scale_exponent);
        return unscaled_quad(tile, vector, q) * factors.x - factors.y;
    } else {
        return scaled_quad(tile, vector, q) * power_of_two(scale_exponent);
    }
}

// Pools what the threads saw, and says whether the tile's sums are of any use.
fn fitted() -> bool {
    if IS_BARE_F16 {
        seen_largest = bitcast<u32>(f32(max(seen_halves.x, seen_halves.y)));
    }
    atomicMax(&findings.largest[AXIS], seen_largest);
    if GUESSES {
        atomicAdd(&findings.tiny[AXIS], seen_tiny);
    }
    workgroupBarrier();
    seen_largest = atomicLoad(&findings.largest[AXIS]);
    seen_tiny = atomicLoad(&findings.tiny[AXIS]);

    let exponent = exponent_of(seen_largest);
    let overflowed = exponent == 128 || exponent + scale_exponent >= TOP_EXPONENT;
    return !overflowed && (CHECKS_SUMS || seen_tiny == 0u);
}

// Nobody knows which lines had the tiny elements, so each may have had them all.
fn line_range(tile: Tile, line: u32) -> LineRange {
    let tiny = min(VECTOR_WIDTH * seen_tiny, tile.k_end - tile.k_begin);
    return LineRange(-scale_exponent, bitcast<f32>(seen_largest) * power_of_two(scale_exponent), f32(tiny) * LEAST_STEP, 0.0);
}
