// Codes that each pick one of the sixteen values of `bits/levels.wgsl`.

const CODE_BITS = 4u;

alias CodeWord = u32;

fn code_value(word: u32, piece: u32, q: u32, lane: u32) -> f32 {
    return bitcast<f32>(look_up_level(word, code_shift(piece, q), lane));
}

fn late_scale(scale: f32, piece: u32) -> f32 {
    return scale;
}

fn code_bytes(word: u32, shift: u32) -> u32 {
    var bytes: vec4u;
    #pragma unroll
    for (var lane = 0u; lane < 4u; lane++) {
        bytes[lane] = look_up_level(word, shift, lane);
    }
    return pack_bytes(bytes);
}
