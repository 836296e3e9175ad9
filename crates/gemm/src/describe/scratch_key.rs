//! Names for the parts of a plan's scratch.

use super::Of;

/// The names of the pieces in a plan's scratch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScratchKey {
    /// The product, for one of the spans of sizes that a plan with ranges serves.
    Product(usize),
    /// `sum_ab`, likewise.
    Sums(usize),
    /// A copy of A or B: repacked, in f16, or quantized.
    Packed(Of),
    /// The scale and the range of each line of a copy in f16, or the scales of a quantized copy.
    Scales(Of),
    /// The product that reads those copies.
    Child,
    /// The partial sums of split-K.
    Partials,
    /// Tables past the device's count of bindings.
    Gathered,
    /// The rows of a routed product, sorted by their matrices.
    Sorted,
}
