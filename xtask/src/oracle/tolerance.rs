//! How far a right kernel's sum may be from the exact one.

use wgemm::{Argument, DType, Math, Of};

use super::product::Sum;
use super::{EPSILON, Method, Oracle};
use crate::case::Data;

/// f32's least normal number. Smaller ones may be flushed.
pub const LEAST_NORMAL: f64 = f32::MIN_POSITIVE as f64;

/// The accuracy contract says nothing of a sum whose terms' sizes add up to this.
const TOO_LARGE: f64 = 1.0 / LEAST_NORMAL;

impl Oracle {
    /// Whether sums are exact integers.
    pub(super) fn is_exact(&self) -> bool {
        let is_grouped = |of: Of| {
            let scales = self.tensors.get(&Argument::Scale(of));
            scales.is_some_and(|table| table.varies_along(5 - of as usize))
        };
        self.case.is_integer() && !is_grouped(Of::A) && !is_grouped(Of::B)
    }

    /// Wild data is judged by the contract alone, and may lie outside it.
    pub(super) fn is_covered(&self, sum: &Sum) -> bool {
        self.case.data != Data::Wild || sum.size * sum.scale.abs().max(1.0) < TOO_LARGE
    }

    /// Before the sum's constant scales.
    pub(super) fn tolerance(&self, sum: &Sum, method: Method) -> f64 {
        if self.is_exact() {
            0.0
        } else if self.case.data == Data::Ordinary {
            // Errors that are spread evenly stray from zero by a little over half of their bound.
            let [worst, typical] = sum.quantizing;
            self.ordinary_tolerance(sum, method) + worst.min(3.5 * typical)
        } else {
            self.contract(sum, method) + sum.quantizing[0]
        }
    }

    /// That of a line's sum for `sum_ab`, which no math mode rounds.
    pub(super) fn sums_tolerance(&self, sum: &Sum) -> f64 {
        if self.case.data == Data::Ordinary { sum.rounding(true) } else { worst_case(sum, 0.0, 1) }
    }

    /// The bound of `docs/accuracy.md`, for the worst data.
    fn contract(&self, sum: &Sum, Method { tensor_ops }: Method) -> f64 {
        let (splitting, walks) = if self.is_split() { (2f64.powi(-19), 3) } else { (0.0, 1) };
        let sum = &Sum { size: if tensor_ops { sum.matrix_size } else { sum.size }, ..*sum };
        worst_case(sum, self.rounded_inputs() as f64 / 1024.0 + splitting, walks)
    }

    /// A tighter bound, for errors that are random.
    fn ordinary_tolerance(&self, sum: &Sum, Method { tensor_ops }: Method) -> f64 {
        if self.case.is_integer() {
            return sum.rounding(false);
        }
        // A weight with a minimum is rounded as its parts are, which may be larger than it is.
        let parts = Some(sum.size / sum.magnitude).filter(|it| it.is_finite()).unwrap_or(1.0);
        let narrowing = match self.rounded_inputs() > 0 && tensor_ops {
            true => (2.0 * sum.magnitude).min(5.0 * sum.norm) * parts / 2048.0,
            false => 0.0,
        };
        sum.rounding(tensor_ops) * if self.is_split() { 3.0 } else { 1.0 } + narrowing
    }

    fn is_split(&self) -> bool {
        let has_f32 = self.case.matrices[..2].iter().any(|matrix| matrix.dtype() == DType::F32);
        self.case.math == Math::Split && has_f32
    }

    /// How many inputs may be rounded to f16: both by the math mode, or else one that is quantized
    /// and multiplies 16-bit floats.
    fn rounded_inputs(&self) -> usize {
        let [a, b] = [0, 1].map(|i| self.case.matrices[i].dtype());
        let is_rounded = |dtype: DType, other: DType| {
            !dtype.is_float() && matches!(other, DType::F16 | DType::BF16)
        };
        match self.case.math {
            _ if self.case.is_integer() => 0,
            Math::F16 => 2,
            _ => usize::from(is_rounded(a, b) || is_rounded(b, a)),
        }
    }
}

/// Where each term is off by the share `rounding`, and K is walked `walks` times.
fn worst_case(sum: &Sum, rounding: f64, walks: usize) -> f64 {
    let terms = (walks * sum.terms) as f64;
    (rounding + (terms + 8.0) * 2.0 * EPSILON) * sum.size + terms * LEAST_NORMAL
}
