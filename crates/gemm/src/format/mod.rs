//! Element types.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How an element is stored. All of them work on any device.
///
/// Two 4-bit elements share a byte, the earlier in the low half. The `Q` types are ggml's block
/// formats, as GGUF files store them: their blocks run along K and carry their own scales.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DType {
    /// IEEE single precision.
    F32,
    /// IEEE half precision.
    F16,
    /// bfloat16.
    BF16,
    /// Signed, 32 bits.
    S32,
    /// Signed, 8 bits.
    S8,
    /// Unsigned, 8 bits.
    U8,
    /// Signed, 4 bits.
    S4,
    /// Unsigned, 4 bits.
    U4,
    /// 32 weights in 18 bytes.
    Q4_0,
    /// 32 weights in 22 bytes.
    Q5_0,
    /// 32 weights in 34 bytes.
    Q8_0,
    /// ggml's Q4_K: 256 weights in 144 bytes.
    Q4K,
    /// ggml's Q5_K: 256 weights in 176 bytes.
    Q5K,
    /// ggml's Q6_K: 256 weights in 210 bytes.
    Q6K,
}

impl DType {
    /// Every type.
    pub const ALL: &[Self] = &[
        Self::F32,
        Self::F16,
        Self::BF16,
        Self::S32,
        Self::S8,
        Self::U8,
        Self::S4,
        Self::U4,
        Self::Q4_0,
        Self::Q5_0,
        Self::Q8_0,
        Self::Q4K,
        Self::Q5K,
        Self::Q6K,
    ];

    /// The name, the elements in a block, and the bits of a block.
    const fn facts(self) -> (&'static str, u64, u64) {
        match self {
            Self::F32 => ("f32", 1, 32),
            Self::F16 => ("f16", 1, 16),
            Self::BF16 => ("bf16", 1, 16),
            Self::S32 => ("s32", 1, 32),
            Self::S8 => ("s8", 1, 8),
            Self::U8 => ("u8", 1, 8),
            Self::S4 => ("s4", 1, 4),
            Self::U4 => ("u4", 1, 4),
            Self::Q4_0 => ("q4_0", 32, 8 * 18),
            Self::Q5_0 => ("q5_0", 32, 8 * 22),
            Self::Q8_0 => ("q8_0", 32, 8 * 34),
            Self::Q4K => ("q4_k", 256, 8 * 144),
            Self::Q5K => ("q5_k", 256, 8 * 176),
            Self::Q6K => ("q6_k", 256, 8 * 210),
        }
    }

    /// The lower-case name, such as `f16` or `q4_k`.
    pub const fn name(self) -> &'static str {
        self.facts().0
    }

    /// The elements in a block: 1, except in ggml's formats.
    pub const fn block_len(self) -> u64 {
        self.facts().1
    }

    /// The bytes that `count` elements take side by side, saturating.
    pub const fn bytes(self, count: u64) -> u64 {
        count.div_ceil(self.block_len()).saturating_mul(self.facts().2).div_ceil(8)
    }

    /// Whether this is f32, f16 or bf16.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F16 | Self::BF16)
    }

    /// The least and greatest value of an integer type.
    pub const fn integer_range(self) -> Option<(i32, i32)> {
        match self {
            Self::S32 => Some((i32::MIN, i32::MAX)),
            Self::S8 => Some((-128, 127)),
            Self::U8 => Some((0, 255)),
            Self::S4 => Some((-8, 7)),
            Self::U4 => Some((0, 15)),
            _ => None,
        }
    }

    pub(crate) const fn is_integer(self) -> bool {
        self.integer_range().is_some()
    }

    pub(crate) const fn is_blocks(self) -> bool {
        self.block_len() > 1
    }

    /// Whether each part of a block has a minimum as well as a scale.
    pub(crate) const fn has_minimums(self) -> bool {
        matches!(self, Self::Q4K | Self::Q5K)
    }

    /// The bits of the unit in which kernels count addresses: an element, or 16 bits of a block.
    pub(crate) const fn unit_bits(self) -> u64 {
        if self.is_blocks() { 16 } else { self.facts().2 }
    }

    /// The whole units in `bytes`. A division would show in the time that recording takes.
    pub(crate) const fn units_in(self, bytes: u64) -> u64 {
        (8 * bytes) >> self.unit_bits().ilog2()
    }

    /// The units in a block.
    pub(crate) const fn block_units(self) -> u64 {
        self.facts().2 >> self.unit_bits().ilog2()
    }

    /// The most neighbours that a loader takes at once: those in the widest load, 16 bytes.
    pub(crate) const fn widest_run(self) -> u64 {
        match self {
            // In blocks, those that share a scale.
            Self::Q6K => 16,
            _ if self.is_blocks() => 32,
            _ => 128 / self.unit_bits(),
        }
    }

    /// How many runs of 16 elements, 32 apart, keep their bits in the same bytes.
    pub(crate) const fn shared_runs(self) -> u64 {
        match self {
            Self::Q4K | Self::Q5K => 2,
            Self::Q6K => 4,
            _ => 1,
        }
    }

    /// The widest load that pays for blocks. Those that are not whole 16-byte words start anywhere
    /// in one, and picking them out of it costs more than the load saves.
    pub(crate) const fn block_load_bytes(self) -> u64 {
        if self.facts().2.is_multiple_of(128) { 16 } else { 8 }
    }

    /// The mean bytes of an element.
    pub(crate) fn element_bytes(self) -> f32 {
        self.facts().2 as f32 / (8 * self.block_len()) as f32
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
