//! What the kernels need to know of a block format, and what families of them share.

use super::codebook::Codebook;

/// A format whose blocks carry their own scales. A weight is `code * scale - minimum`.
#[derive(Clone, Copy, Debug)]
pub struct Blocks {
    /// Each byte range that its decoder fetches starts on a multiple of this, if the first block does.
    pub alignment: u64,
    /// How many neighbours share a scale: 16, or 32 for that many or more.
    pub scale_len: u64,
    pub scales: Scales,
    pub has_minimums: bool,
    pub codes: Codes,
    /// The largest magnitude of a code.
    pub largest_code: u64,
    /// The table in which its decoder looks up several codes at a time.
    pub codebook: Option<Codebook>,
    /// How many pieces of 16 weights, 32 apart, keep their bits in the same bytes.
    pub pieces: u64,
    /// The files of `formats/families/` with what its decoder shares with others.
    pub families: &'static [&'static str],
    /// The work of decoding a weight beyond what its bytes suggest, as a share of all that Q4_K takes:
    /// in steps along K of up to 64, and in deeper ones. These were read off an H200.
    pub extra_work: [f32; 2],
}

/// What sizes its scales can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scales {
    /// Whole multiples of f16's least step, divided by two to this power.
    Halves { fraction_bits: u32 },
    /// Any power of two that f32 has.
    PowersOfTwo,
}

/// What number a code's bits stand for. Each has a file in `formats/codes/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codes {
    Integer,
    E2m1,
    /// One of IQ4's sixteen levels, which a workgroup keeps in its memory.
    Levels,
}

impl Blocks {
    /// Integer codes, with an f16 scale for each 32.
    pub const fn plain(largest_code: u64) -> Self {
        Self {
            alignment: 2,
            scale_len: 32,
            scales: Scales::Halves { fraction_bits: 0 },
            has_minimums: false,
            codes: Codes::Integer,
            largest_code,
            codebook: None,
            pieces: 1,
            families: &[],
            extra_work: [0.0; 2],
        }
    }

    /// 32 weights after their scale, with at least four bits of each code in a nibble.
    pub const fn nibbles(largest_code: u64) -> Self {
        Self { families: &["nibbles", "leading_scale"], ..Self::plain(largest_code) }
    }

    /// The same with an f16 minimum.
    pub const fn with_minimum(largest_code: u64) -> Self {
        Self { alignment: 4, has_minimums: true, ..Self::nibbles(largest_code) }
    }

    /// 256 weights in eight sub-blocks, each with a scale and a minimum of six bits.
    pub const fn six_bit_factors(largest_code: u64) -> Self {
        let families = &["six_bit_factors"];
        Self { alignment: 16, pieces: 2, families, ..Self::with_minimum(largest_code) }
    }

    /// 256 weights, where a byte has two bits of each of four, with a scale for each 16.
    pub const fn bit_pairs(largest_code: u64) -> Self {
        Self { scale_len: 16, pieces: 4, families: &["bit_pairs"], ..Self::plain(largest_code) }
    }

    /// 256 weights from a codebook. A scale is an f16 times an odd number, with `fraction_bits` of that
    /// after the point.
    pub const fn looked_up(codebook: Codebook, scale_len: u64, fraction_bits: u32) -> Self {
        Self {
            scale_len,
            scales: Scales::Halves { fraction_bits },
            codebook: Some(codebook),
            families: &["codebooks"],
            extra_work: [0.75, 1.1],
            ..Self::plain(codebook.largest_code())
        }
    }

    /// The most neighbours that its decoder takes together.
    pub const fn widest_vector(self) -> u64 {
        if self.pieces > 1 { self.scale_len } else { 32 }
    }

    /// The widest load that pays. Blocks that are not aligned start anywhere in a load, and
    /// picking them out of 16 bytes costs more than that load saves.
    pub const fn load_bytes(self) -> u64 {
        if self.alignment == 16 { 16 } else { 8 }
    }
}
