// Quantizes one group of a line to signed bytes, and writes its word of `bits/scale_and_sum.wgsl`.
// A slice is THREADS_PER_LINE groups of a line.

const GROUP_QUADS = QUANTIZED_GROUP / 4u;
const LEAST_NORMAL = 0x1p-126f;
const NAN_WORD = 0x7FC00000u;

alias Group = array<vec4f, GROUP_QUADS>;

fn fetch_group(tile: Tile, line: u32, k: u32) -> Group {
    const VECTOR_QUADS = A_VECTOR_WIDTH / 4u;
    var quads: Group;
    #pragma unroll
    for (var i = 0u; i < QUANTIZED_GROUP / A_VECTOR_WIDTH; i++) {
        let vector = a_unpack(a_fetch(tile, ARequest(vec2u(line, k), vec2u(0u, i * A_VECTOR_WIDTH), true, true)));
        #pragma unroll
        for (var q = 0u; q < A_VECTOR_WIDTH / 4u; q++) {
            quads[i * VECTOR_QUADS + q] = a_quad(tile, vector, q, true);
        }
    }
    return quads;
}

fn prepare(tile: Tile, line: u32) {
    let group = tile.slice * THREADS_PER_LINE + grid_place().y;
    let k = group * QUANTIZED_GROUP;
    if line < tile.bounds.x && k < tile.bounds.z {
        var quads = fetch_group(tile, line, k);
        var magnitudes = vec4u();
        #pragma unroll
        for (var q = 0u; q < GROUP_QUADS; q++) {
            magnitudes = max(magnitudes, magnitude_bits(quads[q]));
        }
        let largest = greatest(magnitudes);
        let scale = storable_scale(max(bitcast<f32>(largest) / LARGEST_CODE, LEAST_NORMAL));

        var words: array<u32, GROUP_QUADS>;
        var sum = 0.0;
        #pragma unroll
        for (var q = 0u; q < GROUP_QUADS; q++) {
            let codes = round(quads[q] / scale);
            words[q] = pack_bytes(bitcast<vec4u>(vec4i(codes)) & vec4u(0xFFu));
            sum += dot(codes, vec4f(1.0));
        }

        let first = line_start(tile, line, 16u) + 2u * group;
        c_store(first, vec4u(words[0], words[1], words[2], words[3]));
        if k + 16u < tile.bounds.z {
            c_store(first + 1u, vec4u(words[4], words[5], words[6], words[7]));
        }
        // Whatever the codes are, a scale that is NaN makes the whole row so.
        let word = select(NAN_WORD, pack_scale_and_sum(scale, sum), exponent_of(largest) < 128);
        c_scale_store(base(tile, c_scale_view()) + line * c_scale_view().row_stride + group, vec4u(word));
    }
}
