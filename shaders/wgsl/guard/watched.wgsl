// An operand that is converted to f16 as its K tiles load, such as weights, which are too large to copy.
// One scale serves all of the tile's lines, and the threads watch what they convert.
//
// Codes times an f16 scale are multiples of f16's least step. They lose nothing by being small, so they
// need no scale of ours, or one that makes up for the FRACTION_BITS of a format's scales. For other values
// it is a guess, from the first block, if GUESSES.
enable f16;

// It is a little under f16's largest value, because a scale may be rounded up before it multiplies.
const LARGEST_FITTING = 65408.0f;
// The least step between f16's values. A conversion may truncate.
const LEAST_STEP = 0x1p-24f;
// Under this power of two, f16 has fewer bits than the last term needs. Where it is a scale that is watched,
// the least code that multiplies it is 2^-CODE_FRACTION_BITS.
const TINY_EXPONENT = -14 + 11 * i32(HAS_LOW_TERM) + i32(CODE_FRACTION_BITS);

// Elements are multiplied by 2^scale_exponent.
var<private> scale_exponent: i32 = i32(FRACTION_BITS);
// What this thread has seen, and after `fitted`, what the workgroup has.
var<private> seen_largest: u32;
var<private> seen_halves: vec2<f16>;
// No fewer than the tiny elements.
var<private> seen_tiny: u32;
var<private> tiny_lines: u32;

// The contract counts a weight as the size of its parts, so where it has a scale, that is what is watched.
const WATCHED_PARTS = select(VECTOR_WIDTH / 4u, PIECES, WATCHES_SCALES);

// For a piece of a vector if WATCHES_SCALES, and else for a quad: the bits of a bound on its magnitudes,
// and those of the least that is not zero, less one.
fn magnitudes(tile: Tile, vector: Vector, part: u32) -> vec2u {
    if WATCHES_SCALES {
        let factors = abs(unpack_factors(vector, part));
        let less_one = bitcast<vec2u>(factors) - 1u;
        return vec2u(bitcast<u32>(factors.x * f32(LARGEST) + factors.y), min(less_one.x, less_one.y));
    } else {
        let bits = magnitude_bits(scaled_quad(tile, unpack(vector), part));
        let less_one = bits - 1u;
        return vec2u(greatest(bits), min(min(less_one.x, less_one.y), min(less_one.z, less_one.w)));
    }
}

fn watch(tile: Tile, staged: Staged) {
    if IS_SCREENED {
        screen(staged);
        if needs_closer_look() {
            take_note(tile, staged);
        }
    } else if all(tile.low_term * OWN_WALK == OWN_WALK) {
        // Of several walks along K, one is enough.
        take_note(tile, staged);
    }
}

fn take_note(tile: Tile, staged: Staged) {
    let tiny_less_one = bitcast<u32>(power_of_two(max(TINY_EXPONENT - scale_exponent, -126))) - 1u;
    #pragma unroll
    for (var i = 0u; i < VECTORS_PER_THREAD; i++) {
        var least = 0xFFFFFFFFu;
        #pragma unroll
        for (var part = 0u; part < WATCHED_PARTS; part++) {
            if IS_BARE_F16 {
                // Halves always fit. Only their size is wanted, to weigh the other operand's losses.
                let sizes = abs(quad(tile, unpack(staged[i]), part, false));
                seen_halves = max(max(seen_halves, sizes.xy), sizes.zw);
            } else {
                let found = magnitudes(tile, staged[i], part);
                seen_largest = max(seen_largest, found.x);
                least = min(least, found.y);
            }
            if IS_SCREENED {
                // This seldom runs, so it can count them one by one. Fewer sums are then doubted.
                let less_one = magnitude_bits(scaled_quad(tile, unpack(staged[i]), part)) - 1u;
                seen_tiny += dot(vec4u(less_one < vec4u(tiny_less_one)), vec4u(1u));
            }
        }
        if GUESSES && !IS_SCREENED {
            seen_tiny += select(0u, VECTOR_WIDTH, least < tiny_less_one);
        }
    }
}

// The lines that this thread stages, as `Findings` counts them.
fn own_lines(tile: Tile) -> u32 {
    let vector_lines = select(0xFFFFFFFFu >> (32u - min(VECTOR_WIDTH, 32u)), 1u, K_MAJOR);
    var lines = 0u;
    #pragma unroll
    for (var i = 0u; i < VECTORS_PER_THREAD; i++) {
        lines |= vector_lines << ((vector_start(stager() % VECTORS) + vector_start(i * STAGERS)).x % 32u);
    }
    // A narrow block is staged once for each of the tile's.
    #pragma unroll
    for (var block = 1u; block < 32u / STAGED_OUTER; block++) {
        lines |= lines << STAGED_OUTER;
    }
    return lines;
}

// Leaves room above the first block for elements that are about 2^HEADROOM times as large.
fn guess_scale(tile: Tile) {
    take_note(tile, fetch_staged(tile, vec2u(tile.corner[AXIS], sample_start(tile)), vec2u(), true));
    seen_tiny = 0u;
    workgroupBarrier();
    atomicMax(&findings.sample[AXIS], seen_largest);
    workgroupBarrier();
    let sample = atomicLoad(&findings.sample[AXIS]);
    let exponent = select(exponent_of(sample), 0, sample == 0u);
    // The least scale keeps `screen.wgsl` among finite halves. The greatest takes any normal f32 into f16.
    scale_exponent = clamp(15 - i32(HEADROOM) - exponent, -100, 112);
}

// A piece's factors, times our scale.
fn rescaled_factors(vector: Unpacked, piece: u32) -> vec2f {
    if GUESSES {
        return product_first(factors_of(vector, piece).xyxy, vec4f(power_of_two(scale_exponent))).xy;
    } else {
        return factors_of(vector, piece) * power_of_two(i32(FRACTION_BITS));
    }
}

// A quad's values, likewise.
fn rescaled_quad(tile: Tile, vector: Unpacked, q: u32) -> vec4f {
    if WATCHES_SCALES {
        let factors = rescaled_factors(vector, piece_of(q));
        return unscaled_quad(tile, vector, q) * factors.x - factors.y;
    } else {
        return scaled_quad(tile, vector, q) * power_of_two(scale_exponent);
    }
}

// Pools what the threads saw, and says whether the tile's sums are of any use.
fn fitted(tile: Tile) -> bool {
    if IS_BARE_F16 {
        seen_largest = bitcast<u32>(f32(max(seen_halves.x, seen_halves.y)));
    } else if IS_SCREENED {
        seen_largest = max(seen_largest, largest_screened());
    }
    atomicMax(&findings.largest[AXIS], seen_largest);
    if GUESSES {
        if seen_tiny != 0u {
            atomicAdd(&findings.tiny[AXIS], seen_tiny);
            atomicOr(&findings.tiny_lines, own_lines(tile));
        }
    }
    workgroupBarrier();
    seen_largest = atomicLoad(&findings.largest[AXIS]);
    seen_tiny = atomicLoad(&findings.tiny[AXIS]);
    tiny_lines = atomicLoad(&findings.tiny_lines);

    // An element might be too large to scale even in f32, so the limit is scaled, by its bits.
    let limit = bitcast<u32>(LARGEST_FITTING) - (u32(scale_exponent) << 23u);
    let overflowed = seen_largest > limit;
    return !overflowed && (CHECKS_SUMS || seen_tiny == 0u);
}

// A line that may have had a tiny element may have had them all.
fn line_range(tile: Tile, line: u32) -> LineRange {
    let is_suspect = (tiny_lines >> ((line - tile.corner[AXIS]) % 32u)) % 2u == 1u;
    let tiny = select(0u, min(seen_tiny, tile.k_end - tile.k_begin), GUESSES && is_suspect);
    // A scale that is rounded to f16 first passes its own loss on, times the code.
    const STEPS_LOST = 1u + u32(SCALES_IN_F16) * (LARGEST + 1u);
    let loss = f32(tiny) * (f32(STEPS_LOST) * LEAST_STEP);
    return LineRange(-scale_exponent, bitcast<f32>(seen_largest) * power_of_two(scale_exponent), loss, 0.0);
}
