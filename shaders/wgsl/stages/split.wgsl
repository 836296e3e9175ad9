// Split math. Scales a line by a power of two, so that its largest element is just under 2^15, and
// writes TERMS copies of it end to end in f16. A high term is the rounded value, and a low term is what
// that rounding lost. LOW_TERMS has a bit for each term that is low.

var<workgroup> largest: array<atomic<u32>, TILE_M>;

fn fetch_eight(tile: Tile, line: u32, k: u32) -> array<vec4f, 2> {
    return array(
        a_quad(tile, a_unpack(a_fetch(tile, ARequest(vec2u(line, k), vec2u(), true, true))), 0u, true),
        a_quad(tile, a_unpack(a_fetch(tile, ARequest(vec2u(line, k), vec2u(0u, 4u), true, true))), 0u, true),
    );
}

fn term_of(x: vec4f, is_low: bool) -> vec2u {
    // It is rounded by bits, because some compilers take a conversion to f16 and back for no change.
    let high = bitcast<vec4f>(round_off(bitcast<vec4u>(x), 13u) << vec4u(13u));
    return pack_halves(c_encode(select(x, x - high, is_low)));
}

fn prepare(tile: Tile, line: u32) {
    let vectors = (tile.bounds.z + 7u) / 8u;
    let at = grid_place();
    if at.y == 0u {
        atomicStore(&largest[at.x], 0u);
    }
    workgroupBarrier();
    var bits = vec4u();
    for (var index = at.y; index < vectors; index += THREADS_PER_LINE) {
        let x = fetch_eight(tile, line, 8u * index);
        bits = max(bits, max(magnitude_bits(x[0]), magnitude_bits(x[1])));
    }
    atomicMax(&largest[at.x], max(max(bits.x, bits.y), max(bits.z, bits.w)));
    workgroupBarrier();
    if line >= tile.bounds.x {
        return;
    }

    // The biased exponent of the scale that undoes ours, which the product's epilogue applies.
    let exponent = clamp(atomicLoad(&largest[at.x]) >> 23u, 15u, 254u) - 14u;
    let factor = bitcast<f32>((254u - exponent) << 23u);
    if at.y == 0u {
        c_scale_store(base(tile, c_scale_view()) + line, vec4u(exponent << 23u));
    }
    for (var index = at.y; index < vectors; index += THREADS_PER_LINE) {
        let x = fetch_eight(tile, line, 8u * index);
        #pragma unroll
        for (var term = 0u; term < TERMS; term++) {
            let is_low = (LOW_TERMS >> term) % 2u == 1u;
            let halves = vec4u(term_of(x[0] * factor, is_low), term_of(x[1] * factor, is_low));
            c_store(line_start(tile, line, 8u) + term * vectors + index, halves);
        }
    }
}
