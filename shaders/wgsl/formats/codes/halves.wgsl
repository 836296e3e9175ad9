// Codes that come from a codebook as halves, with elements (0, 2) of a quad in one word and (1, 3) in another.
// A sign is then one bit to set. Packed dot products read a codebook of bytes, as `integer.wgsl` codes.

alias CodeWord = vec2u;

fn code_value(word: vec2u, piece: u32, q: u32, lane: u32) -> f32 {
    return both_halves(word[lane % 2u])[lane / 2u];
}

fn late_scale(scale: f32, piece: u32) -> f32 {
    return scale;
}
