//! What the catalog is asked.

use crate::{Coefficients, Entry, Layouts, Types};

/// The extents of `batch` products of an `m`×`k` A and a `k`×`n` B.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the type's line explains them")]
pub struct Sizes {
    pub batch: u64,
    pub m: u64,
    pub n: u64,
    pub k: u64,
}

/// How A or B is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operand {
    /// Its element type.
    pub ty: Types,
    /// Its layout.
    pub layout: Layouts,
    /// A power of two that divides its start and its strides, in bytes.
    pub alignment: u32,
    /// The bytes that an element takes.
    pub element_bytes: f32,
}

/// One product, as far as choosing a kernel goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Problem {
    /// Its extents.
    pub sizes: Sizes,
    /// C is read unless this is zero.
    pub beta: f32,
    /// The types that it may be multiplied in.
    pub arithmetic: Types,
    /// A and B.
    pub operands: [Operand; 2],
    /// The bytes that an element of C takes.
    pub output_bytes: f32,
}

impl Problem {
    /// An aligned, row-major f32 product with beta zero. Change the fields for any other.
    pub fn f32(sizes: Sizes) -> Self {
        let operand =
            |layout| Operand { ty: Types::F32, layout, alignment: 16, element_bytes: 4.0 };
        let operands = [Layouts::K_MAJOR, Layouts::MN_MAJOR].map(operand);
        Self { sizes, beta: 0.0, arithmetic: Types::F32, operands, output_bytes: 4.0 }
    }
}

/// The launches that run beside the main kernel's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stages {
    /// How many there are.
    pub launches: u32,
    /// The bytes that pass between them and the main kernel, mostly through the cache.
    pub traffic: u64,
    /// The bytes that they move to and from memory.
    pub streamed: u64,
    /// The scratch that the whole algorithm needs, in bytes.
    pub scratch: u64,
}

/// One way to bring a product to a kernel: as it is, or after stages such as a repack.
///
/// A [`Problem`] is itself the direct route, with 32-bit partial sums when K is split.
pub trait Route<P> {
    /// What the main kernel sees.
    fn problem(&self) -> &Problem;

    /// What else runs when K is split into `slices`; `None` if this route cannot do that.
    fn stages(&self, slices: u32) -> Option<Stages>;

    /// Tells this route from the others in an [`AlgorithmId`](crate::AlgorithmId). The bits are yours.
    fn repacks(&self) -> u8 {
        0
    }

    /// How many times the main kernel runs [`Self::problem`].
    fn repeats(&self) -> u64 {
        1
    }

    /// The coefficients of `entry` on this route, or a reason of your own to reject it.
    fn model(&self, entry: &Entry<P>) -> Result<Coefficients, &'static str> {
        Ok(entry.model)
    }
}

impl<P> Route<P> for Problem {
    fn problem(&self) -> &Problem {
        self
    }

    fn stages(&self, slices: u32) -> Option<Stages> {
        if slices == 1 {
            return Some(Stages::default());
        }
        let Sizes { batch, m, n, .. } = self.sizes;
        let scratch = [batch, m, n, slices.into()].into_iter().try_fold(4, u64::checked_mul)?;
        Some(Stages { launches: 1, traffic: scratch.checked_mul(2)?, streamed: 0, scratch })
    }
}
