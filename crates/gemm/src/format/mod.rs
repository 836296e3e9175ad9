//! Element types.

mod blocks;
mod codebook;
mod descriptor;
mod table;

use std::fmt;

use serde::{Deserialize, Serialize};
use wgemm_catalog::Types;

pub(crate) use self::blocks::{Blocks, Codes, Scales};
pub(crate) use self::codebook::Codebook;
use self::descriptor::Kind;
pub(crate) use self::descriptor::Minifloat;

/// How an element is stored. All of them work on any device.
///
/// Elements of 2 or 4 bits share a byte, the earliest in its low bits. The types that count their
/// weights are ggml's block formats, as GGUF files store them: their blocks carry their own scales.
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
    /// Q4_K: 256 weights in 144 bytes.
    Q4K,
    /// Q5_K: 256 weights in 176 bytes.
    Q5K,
    /// Q6_K: 256 weights in 210 bytes.
    Q6K,
    /// 32 weights in 20 bytes.
    Q4_1,
    /// 32 weights in 24 bytes.
    Q5_1,
    /// Q2_K: 256 weights in 84 bytes.
    Q2K,
    /// Q3_K: 256 weights in 110 bytes.
    Q3K,
    /// IQ4_NL: 32 weights in 18 bytes.
    IQ4NL,
    /// IQ4_XS: 256 weights in 136 bytes.
    IQ4XS,
    /// IQ3_XXS: 256 weights in 98 bytes.
    IQ3XXS,
    /// IQ3_S: 256 weights in 110 bytes.
    IQ3S,
    /// IQ2_XXS: 256 weights in 66 bytes.
    IQ2XXS,
    /// IQ2_XS: 256 weights in 74 bytes.
    IQ2XS,
    /// IQ2_S: 256 weights in 82 bytes.
    IQ2S,
    /// IQ1_S: 256 weights in 50 bytes.
    IQ1S,
    /// IQ1_M: 256 weights in 56 bytes.
    IQ1M,
    /// 256 ternary weights in 54 bytes.
    TQ1_0,
    /// 256 ternary weights in 66 bytes.
    TQ2_0,
    /// ggml's MXFP4: 32 weights in 17 bytes. Other files keep [`Self::F4E2M1`] and its scales apart.
    MXFP4,
    /// ggml's NVFP4: 64 weights in 36 bytes. Other files keep [`Self::F4E2M1`] and its scales apart.
    NVFP4,
    /// Signed, 2 bits.
    S2,
    /// Unsigned, 2 bits.
    U2,
    /// An 8-bit float of up to 448, with NaN but no infinity: PyTorch's `float8_e4m3fn`.
    F8E4M3,
    /// An 8-bit float of up to 57,344, which is the high byte of an f16.
    F8E5M2,
    /// A 4-bit float: ±0, 0.5, 1, 1.5, 2, 3, 4 or 6.
    F4E2M1,
    /// A scale of 2^(byte − 127). The byte 255 is NaN, and 0, which f32 would flush, counts as zero.
    E8M0,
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
        Self::Q2K,
        Self::Q3K,
        Self::IQ4NL,
        Self::IQ4XS,
        Self::IQ3XXS,
        Self::IQ3S,
        Self::IQ2XXS,
        Self::IQ2XS,
        Self::IQ2S,
        Self::IQ1S,
        Self::IQ1M,
        Self::TQ1_0,
        Self::TQ2_0,
        Self::MXFP4,
        Self::NVFP4,
        Self::S2,
        Self::U2,
        Self::F8E4M3,
        Self::F8E5M2,
        Self::F4E2M1,
        Self::E8M0,
    ];

    /// The type of a tensor in a GGUF file, by its `ggml_type`.
    ///
    /// ```
    /// assert_eq!(wgemm::DType::from_gguf(12), Some(wgemm::DType::Q4K));
    /// ```
    pub fn from_gguf(type_id: u32) -> Option<Self> {
        Self::ALL.iter().copied().find(|dtype| dtype.descriptor().gguf_id == Some(type_id))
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
        matches!(self.descriptor().kind, Kind::Float { mantissa_bits: 1.. })
    }

    /// Whether this is a signed float of 8 bits or 4.
    pub const fn is_minifloat(self) -> bool {
        self.minifloat().is_some()
    }

    /// The least and greatest value of an integer type.
    pub const fn integer_range(self) -> Option<(i32, i32)> {
        match self.descriptor().kind {
            Kind::Integer { least, greatest } => Some((least, greatest)),
            _ => None,
        }
    }

    pub(crate) const fn blocks(self) -> Option<&'static Blocks> {
        match &self.descriptor().kind {
            Kind::Blocks(blocks) => Some(blocks),
            _ => None,
        }
    }

    pub(crate) const fn minifloat(self) -> Option<Minifloat> {
        match self.descriptor().kind {
            Kind::Minifloat(minifloat) => Some(minifloat),
            _ => None,
        }
    }

    /// Of a float of any size, without the leading one.
    pub(crate) const fn mantissa_bits(self) -> Option<u32> {
        match self.descriptor().kind {
            Kind::Float { mantissa_bits } | Kind::Minifloat(Minifloat { mantissa_bits, .. }) => {
                Some(mantissa_bits)
            }
            _ => None,
        }
    }

    pub(crate) const fn is_integer(self) -> bool {
        self.integer_range().is_some()
    }

    /// Whether it has all of f32's exponents.
    pub(crate) const fn spans_f32(self) -> bool {
        matches!(self, Self::F32 | Self::BF16 | Self::E8M0)
    }

    /// Whether some of its bit patterns are infinite or NaN. Blocks count as finite.
    pub(crate) const fn has_nan(self) -> bool {
        self.mantissa_bits().is_some() && self.unit_bits() >= 8
    }

    pub(crate) const fn is_blocks(self) -> bool {
        self.blocks().is_some()
    }

    pub(crate) const fn has_minimums(self) -> bool {
        matches!(self.blocks(), Some(Blocks { has_minimums: true, .. }))
    }

    /// What the bits of a quantized element stand for, where packed dot products can take them.
    pub(crate) const fn codes(self) -> Option<Codes> {
        match self.descriptor().kind {
            Kind::Blocks(blocks) => Some(blocks.codes),
            Kind::Integer { .. } => Some(Codes::Integer),
            _ if matches!(self, Self::F4E2M1) => Some(Codes::E2m1),
            _ => None,
        }
    }

    /// How many more bits after the point than an f16 the scales in its blocks have.
    pub(crate) const fn scale_fraction_bits(self) -> u32 {
        match self.blocks() {
            Some(&Blocks { scales: Scales::Halves { fraction_bits }, .. }) => fraction_bits,
            _ => 0,
        }
    }

    pub(crate) fn codebook(self) -> Option<Codebook> {
        self.blocks()?.codebook
    }

    /// The largest finite magnitude of a quantized element before its scale. It is 1 for the others.
    pub(crate) fn largest_code(self) -> u64 {
        match self.descriptor().kind {
            Kind::Blocks(blocks) => blocks.largest_code,
            Kind::Minifloat(minifloat) => minifloat.largest.into(),
            Kind::Integer { least, greatest } => least.unsigned_abs().max(greatest as u32).into(),
            Kind::Float { .. } => 1,
        }
    }

    /// What the catalog's entries know it as.
    pub(crate) const fn class(self) -> Types {
        self.descriptor().class
    }

    /// The bits of the unit in which kernels count addresses: an element, or what a block's
    /// address is a multiple of.
    pub(crate) const fn unit_bits(self) -> u64 {
        self.descriptor().unit_bits
    }

    /// The whole units in `bytes`. A division would show in the time that recording takes.
    pub(crate) const fn units_in(self, bytes: u64) -> u64 {
        (8 * bytes) >> self.unit_bits().ilog2()
    }

    /// The units in a block.
    pub(crate) const fn block_units(self) -> u64 {
        self.descriptor().block_bits >> self.unit_bits().ilog2()
    }

    /// The most neighbours that a loader fetches as one vector: those in 16 bytes, or a part of a block.
    pub(crate) const fn widest_vector(self) -> u64 {
        match self.blocks() {
            Some(blocks) => blocks.widest_vector(),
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
