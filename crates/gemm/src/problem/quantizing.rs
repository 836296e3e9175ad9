//! Which products may quantize their activations to 8 bits, under `Math::Int8`.

use super::{K, Problem};
use crate::describe::{Argument, Math, Of};
use crate::format::DType;

/// How many neighbours along K share a scale in a quantized copy.
pub const QUANTIZED_GROUP: u64 = 32;

impl Problem {
    /// The input that holds quantized weights, if the other holds floats that may be quantized too.
    pub(super) fn int8_weights(&self) -> Option<Of> {
        let [a, b] = self.inputs().each_ref().map(|view| view.dtype);
        match (a.codes(), b.codes()) {
            _ if self.math != Math::Int8 || self.invariant => None,
            (None, Some(_)) if a.is_float() => Some(Of::B),
            (Some(_), None) if b.is_float() => Some(Of::A),
            _ => None,
        }
    }

    /// Whether A may be copied to 8 bits, to meet B through packed dot products. No table
    /// of B may change within a group of the copy.
    pub fn may_quantize_a(&self) -> bool {
        let a_is_bare = self.is_bare(Of::A) && self.table(Argument::Scale(Of::A)).is_none();
        // Packed loops apply one correction to each sum, and only to integers can that be exact.
        let zero_points = self.table(Argument::ZeroPoint(Of::B));
        let corrections_suit = zero_points.is_none_or(|table| !table.dtype.is_integer())
            || (self.matrix(Of::B).dtype.is_integer() && !self.is_affine(Of::B));
        let tables_suit = self.loop_tables(Of::B).all(|table| {
            let keeps_to_groups =
                table.group(K).is_none_or(|it| it.is_multiple_of(QUANTIZED_GROUP));
            keeps_to_groups && table.dtype != DType::S32
        });
        self.int8_weights() == Some(Of::B)
            && self.matrix(Of::B).is_k_major()
            && !self.scheduler().cuts_k()
            && a_is_bare
            && tables_suit
            && corrections_suit
    }
}
