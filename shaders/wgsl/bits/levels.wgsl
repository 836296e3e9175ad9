// The sixteen levels of ggml's IQ4 formats. WGSL has no instruction that picks bytes by an index, so a
// workgroup keeps them in its memory, where threads that read different levels meet different banks.

// As signed bytes: -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89 and 113.
const PACKED_LEVELS = vec4u(0xBFAD9881u, 0xF6EADDCFu, 0x26190D01u, 0x71594535u);

// Each is a byte if LEVELS_ARE_BYTES, and else the bits of an f32.
var<workgroup> levels: array<u32, 16>;

// Every thread must call it, before any looks a level up.
fn share_levels() {
    if thread < 16u {
        let pair = select(PACKED_LEVELS.xy, PACKED_LEVELS.zw, thread >= 8u);
        let level = signed_byte(select(pair.x, pair.y, thread % 8u >= 4u), thread % 4u);
        levels[thread] = select(bitcast<u32>(f32(level)), bitcast<u32>(level) & 0xFFu, LEVELS_ARE_BYTES);
    }
    workgroupBarrier();
}

// For the code at bit `shift` of byte `lane`.
fn look_up_level(word: u32, shift: u32, lane: u32) -> u32 {
    // With the mask hidden from the compiler, the four codes share it.
    let codes = (word >> shift) & (0x0F0F0F0Fu + opaque_zero());
    return levels[(codes >> (8u * lane)) & 0xFFu];
}
