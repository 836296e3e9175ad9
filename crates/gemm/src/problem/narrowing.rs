//! Which products of floats may run on f16 matrix units, and which inputs are copied for that.

use super::{Problem, Source, Twin, View};
use crate::describe::{Argument, Math, Of};
use crate::format::DType;

/// An input whose place a copy in f16 has taken.
#[derive(Clone, Copy, Debug)]
pub struct Original {
    /// The input as the caller gave it.
    pub view: View,
    /// Four words for each line of the copy, which say how it was scaled and what that lost.
    pub ranges: View,
    /// The copy has a low term as well as a high one if this is 2.
    pub terms: u32,
}

impl Problem {
    /// Whether the matrix units may multiply A and B as they are, with no stage before them.
    pub fn narrows_as_it_is(&self) -> bool {
        let has_wide_floats = self.inputs().iter().any(|view| view.dtype.spans_f32());
        self.has_copies() || (self.may_narrow() && !has_wide_floats)
    }

    /// For a product that must be copied first, the terms of each input's copy, or zero for no copy.
    ///
    /// A copy gives each line its own scale, which activations need: their rows differ in size, and
    /// have outliers. Weights are calmer and larger, so they are converted as they load.
    pub fn terms_to_copy(&self) -> Option<[u32; 2]> {
        if self.narrows_as_it_is() || !self.may_narrow() || self.invariant {
            return None;
        }
        let inputs = self.inputs();
        let can_copy = |view: &View| view.dtype.is_float() && self.is_bare(view.role.owner());
        let [a, b] = match inputs[0].source {
            Source::Buffer(Argument::A) => [&inputs[0], &inputs[1]],
            _ => [&inputs[1], &inputs[0]],
        };
        let lines = |view: &View| self.extents[view.axes()[0]];
        let activations = if can_copy(a) || lines(b) > lines(a) { a } else { b };

        let terms = inputs.each_ref().map(|view| match view.dtype {
            DType::F32 if self.math == Math::Split => 2,
            _ => u32::from(view.role == activations.role && can_copy(view)),
        });
        let copies_twins = terms[1] > 0 && inputs[1].twin != Twin::None;
        // A group along K could start anywhere in a copy, whose loads must be aligned.
        (terms != [0; 2] && !self.scheduler().cuts_k() && !copies_twins).then_some(terms)
    }

    pub fn has_copies(&self) -> bool {
        self.originals.iter().any(Option::is_some)
    }

    /// Whether it multiplies high and low terms.
    pub fn is_split(&self) -> bool {
        self.originals.iter().flatten().any(|original| original.terms == 2)
    }

    /// The largest magnitude of a quantized input's codes, less any integer zero point. It is 1 for a float.
    pub fn largest_code(&self, of: Of) -> u64 {
        let dtype = self.matrix(of).dtype;
        let zero_points = self.table(Argument::ZeroPoint(of)).map(|view| view.dtype);
        match (dtype.integer_range(), zero_points.and_then(DType::integer_range)) {
            (Some((low, high)), Some((zero_low, zero_high))) => {
                high.abs_diff(zero_low).max(low.abs_diff(zero_high)).into()
            }
            _ => dtype.largest_code(),
        }
    }

    /// How many terms of an integer product can be added in f32 without rounding.
    pub fn exact_terms_in_f32(&self) -> u64 {
        (1 << 24) / self.largest_code(Of::A) / self.largest_code(Of::B)
    }

    /// Whether f16's 11 bits, or twice as many under split math, are all that the description asks for.
    fn may_narrow(&self) -> bool {
        let allowed = |of: Of, other: Of| {
            let (dtype, other) = (self.matrix(of).dtype, self.matrix(other).dtype);
            let has_wide_zero_points =
                self.table(Argument::ZeroPoint(of)).is_some_and(|zero| zero.dtype == DType::S32);
            let is_narrow = |dtype: DType| {
                dtype.is_float() && (dtype != DType::F32 || self.math == Math::Split)
            };
            match dtype {
                _ if has_wide_zero_points => false,
                _ if self.math == Math::F16 => true,
                _ if dtype.is_float() => is_narrow(dtype) && self.is_bare(of),
                // Quantized values expand with the precision of what they multiply.
                _ => is_narrow(other),
            }
        };
        let are_exact = self.is_exact_in_f16(Of::A) && self.is_exact_in_f16(Of::B);
        are_exact || (!self.is_integer() && allowed(Of::A, Of::B) && allowed(Of::B, Of::A))
    }

    /// Whether it is minifloats that have no more than f16's 11 bits, even times their scales.
    fn is_exact_in_f16(&self, of: Of) -> bool {
        let significant_bits = |view: &View| view.dtype.mantissa_bits().unwrap_or(0) + 1;
        let fits = |table: &View| {
            table.role == Argument::Scale(of)
                && significant_bits(table) + significant_bits(self.matrix(of)) <= 11
        };
        self.matrix(of).dtype.is_minifloat() && self.loop_tables(of).all(fits)
    }

    /// Whether the main loop applies no tables to it.
    pub fn is_bare(&self, of: Of) -> bool {
        self.loop_tables(of).next().is_none()
    }
}
