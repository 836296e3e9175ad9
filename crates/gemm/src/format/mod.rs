//! Element types.

mod descriptor;

use std::fmt;

use serde::{Deserialize, Serialize};
use wgemm_catalog::Types;

pub(crate) use self::descriptor::Blocks;
use self::descriptor::{Descriptor, Kind, blocks, float, integer};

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
    /// 32 weights in 20 bytes.
    Q4_1,
    /// 32 weights in 24 bytes.
    Q5_1,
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
        Self::Q4_1,
        Self::Q5_1,
    ];

    const fn descriptor(self) -> &'static Descriptor {
        const Q6_K: Blocks = Blocks { scale_len: 16, pieces: 4, ..Blocks::small(32) };
        match self {
            Self::F32 => const { &float("f32", 32, Types::F32) },
            Self::F16 => const { &float("f16", 16, Types::F16) },
            Self::BF16 => const { &float("bf16", 16, Types::BF16) },
            Self::S32 => const { &integer("s32", 32, i32::MIN, i32::MAX) },
            Self::S8 => const { &integer("s8", 8, -128, 127) },
            Self::U8 => const { &integer("u8", 8, 0, 255) },
            Self::S4 => const { &integer("s4", 4, -8, 7) },
            Self::U4 => const { &integer("u4", 4, 0, 15) },
            Self::Q4_0 => const { &blocks("q4_0", 32, 18, Blocks::nibbles(8)) },
            Self::Q5_0 => const { &blocks("q5_0", 32, 22, Blocks::nibbles(16)) },
            Self::Q8_0 => const { &blocks("q8_0", 32, 34, Blocks::small(128)) },
            Self::Q4K => const { &blocks("q4_k", 256, 144, Blocks::six_bit_factors(15)) },
            Self::Q5K => const { &blocks("q5_k", 256, 176, Blocks::six_bit_factors(31)) },
            Self::Q6K => const { &blocks("q6_k", 256, 210, Q6_K) },
            Self::Q4_1 => const { &blocks("q4_1", 32, 20, Blocks::with_minimum(15)) },
            Self::Q5_1 => const { &blocks("q5_1", 32, 24, Blocks::with_minimum(31)) },
        }
    }

    /// The lower-case name, such as `f16` or `q4_k`.
    pub const fn name(self) -> &'static str {
        self.descriptor().name
    }

    /// The elements in a block: 1, except in ggml's formats.
    pub const fn block_len(self) -> u64 {
        self.descriptor().block_len
    }

    /// The bytes that `count` elements take side by side, saturating.
    pub const fn bytes(self, count: u64) -> u64 {
        count.div_ceil(self.block_len()).saturating_mul(self.descriptor().block_bits).div_ceil(8)
    }

    /// Whether this is f32, f16 or bf16.
    pub const fn is_float(self) -> bool {
        matches!(self.descriptor().kind, Kind::Float)
    }

    /// The least and greatest value of an integer type.
    pub const fn integer_range(self) -> Option<(i32, i32)> {
        match self.descriptor().kind {
            Kind::Integer { least, greatest } => Some((least, greatest)),
            Kind::Float | Kind::Blocks(_) => None,
        }
    }

    pub(crate) const fn blocks(self) -> Option<Blocks> {
        match self.descriptor().kind {
            Kind::Blocks(blocks) => Some(blocks),
            Kind::Float | Kind::Integer { .. } => None,
        }
    }

    pub(crate) const fn is_integer(self) -> bool {
        self.integer_range().is_some()
    }

    /// Whether it has all of f32's exponents.
    pub(crate) const fn spans_f32(self) -> bool {
        matches!(self, Self::F32 | Self::BF16)
    }

    pub(crate) const fn is_blocks(self) -> bool {
        self.blocks().is_some()
    }

    pub(crate) const fn has_minimums(self) -> bool {
        matches!(self.blocks(), Some(Blocks { has_minimums: true, .. }))
    }

    /// What the catalog's entries know it as.
    pub(crate) const fn class(self) -> Types {
        self.descriptor().class
    }

    /// The bits of the unit in which kernels count addresses: an element, or 16 bits of a block.
    pub(crate) const fn unit_bits(self) -> u64 {
        if self.is_blocks() { 16 } else { self.descriptor().block_bits }
    }

    /// The whole units in `bytes`. A division would show in the time that recording takes.
    pub(crate) const fn units_in(self, bytes: u64) -> u64 {
        (8 * bytes) >> self.unit_bits().ilog2()
    }

    /// The units in a block.
    pub(crate) const fn block_units(self) -> u64 {
        self.descriptor().block_bits >> self.unit_bits().ilog2()
    }

    /// The most neighbours that a loader fetches as one vector: those in 16 bytes, or in a block
    /// those that share a scale.
    pub(crate) const fn widest_vector(self) -> u64 {
        match self.blocks() {
            Some(blocks) => blocks.scale_len,
            None => 128 / self.unit_bits(),
        }
    }

    /// The mean bytes of an element.
    pub(crate) fn element_bytes(self) -> f32 {
        self.descriptor().block_bits as f32 / (8 * self.block_len()) as f32
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
