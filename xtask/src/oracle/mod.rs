//! The CPU reference. It works in f64 from the stored bytes, and shares no arithmetic with the kernels.

mod blocks;
mod epilogue;
mod product;
mod tensor;

use std::collections::BTreeMap;

use rayon::prelude::*;
use wgemm::{Argument, DType, Math, PostOp, Sums, Table};

pub use self::blocks::dequantize;
use self::epilogue::Interval;
use self::product::{Point, Sum};
pub use self::tensor::{GUARD, Tensor};
use crate::case::{Case, shape};

/// The data of one case, and what C should be.
pub struct Oracle {
    pub case: Case,
    pub alpha: f32,
    /// Every operand as it is before the call. A host value is a scalar.
    pub tensors: BTreeMap<Argument, Tensor>,
    /// All elements of a small C. Of a large one, a grid that includes its edges.
    samples: Vec<(Point, Sum)>,
}

/// How a product was computed, which decides how much it may be off.
#[derive(Clone, Copy)]
pub struct Method {
    pub tensor_ops: bool,
}

impl Oracle {
    /// With random data, the same on every run.
    pub fn new(case: &Case) -> Self {
        Self::with_data(case, |_, _| ())
    }

    /// As [`Self::new`], letting `edit` change each operand first.
    pub fn with_data(case: &Case, edit: impl Fn(Argument, &mut Tensor)) -> Self {
        let desc = case.desc();
        let tensor = |(seed, (argument, table)): (usize, (Argument, Table))| {
            let mut tensor = Tensor::random(case, argument, table.matrix(), seed as u64);
            edit(argument, &mut tensor);
            (argument, tensor)
        };
        let mut tensors: BTreeMap<_, _> = desc.operands().enumerate().map(tensor).collect();
        for (argument, _) in desc.operands().filter(|(argument, _)| case.is_in_place(*argument)) {
            tensors.insert(argument, tensors[&Argument::C].clone());
        }
        let samples = product::sample(&tensors);
        Self {
            alpha: case.alpha.unwrap_or_else(|| alpha(case, &samples)),
            case: case.clone(),
            tensors,
            samples,
        }
    }

    pub fn sums_beta(&self) -> f32 {
        self.case.beta
    }

    /// Judges the bytes of C after a call. If they are right, gives the relative error (Frobenius)
    /// of the elements that were compared.
    pub fn judge(&self, bytes: Vec<u8>, method: Method) -> Result<f64, String> {
        let after =
            self.tensors[&Argument::C].after_call(bytes).map_err(|fault| format!("C {fault}"))?;
        let unwritten =
            after.poisoned().into_iter().map(|point| (point, product::at(&self.tensors, point)));
        let samples: Vec<_> = unwritten.chain(self.samples.iter().copied()).collect();
        let compare = |(point, sum): &(Point, Sum)| {
            let (got, exact) = (after.get(*point), self.expected(*point, sum.value, 0.0).middle());
            let allowed = self
                .expected(*point, sum.value, self.tolerance(sum, method))
                .stored_as(after.dtype());
            match allowed.contains(got) {
                true if exact.is_finite() && got.is_finite() => {
                    Ok([(got - exact).powi(2), exact.powi(2)])
                }
                true => Ok([0.0; 2]),
                false if after.is_poison(*point) => Err(format!("C{point:?} was not written")),
                false => Err(format!("C{point:?} is {got}, but should be {allowed}")),
            }
        };
        let squares: Vec<_> = samples.par_iter().map(compare).collect();
        let [wrong, whole] = squares
            .into_iter()
            .try_fold([0.0; 2], |[a, b], squares| squares.map(|[x, y]| [a + x, b + y]))?;
        Ok(if wrong == 0.0 { 0.0 } else { (wrong / whole).sqrt() })
    }

    /// Judges the bytes of the `sum_ab` output after a call.
    pub fn judge_sums(&self, bytes: Vec<u8>) -> Result<(), String> {
        let before = &self.tensors[&Argument::Sums];
        let after = before.after_call(bytes).map_err(|fault| format!("sum_ab {fault}"))?;
        let (input, k_axis) =
            if self.case.sums == Some(Sums::RowsOfA) { (Argument::A, 5) } else { (Argument::B, 4) };
        product::grid(shape(&before.matrix), self.case.sizes()[3]).into_iter().try_for_each(
            |point| {
                let line = self.tensors[&input].line(point, k_axis);
                let sum = Sum::of(&line, &vec![1.0; line.len()]);
                let old = if self.sums_beta() == 0.0 {
                    0.0
                } else {
                    f64::from(self.sums_beta()) * before.get(point)
                };
                let exact = self.case.is_integer() && self.sums_beta().fract() == 0.0;
                let tolerance =
                    if exact { 0.0 } else { sum.rounding(true) + EPSILON * 4.0 * old.abs() };
                let allowed = Interval::around(sum.value + old, tolerance).stored_as(after.dtype());
                let got = after.get(point);
                if allowed.contains(got) {
                    Ok(())
                } else {
                    Err(format!("sum_ab{point:?} is {got}, but should be {allowed}"))
                }
            },
        )
    }

    /// How far a right kernel's sum may be from the exact one.
    fn tolerance(&self, sum: &Sum, Method { tensor_ops }: Method) -> f64 {
        let case = &self.case;
        let scale_along = |of, k_axis: usize| {
            self.tensors
                .get(&Argument::Scale(of))
                .is_some_and(|table| shape(&table.matrix)[k_axis] > 1)
        };
        if case.is_integer() {
            let grouped = scale_along(wgemm::Of::A, 5) || scale_along(wgemm::Of::B, 4);
            return if grouped { sum.rounding(false) } else { 0.0 };
        }
        // Rounding to f16 is allowed by the math mode, and for quantized values that multiply f16.
        let types = [0, 1].map(|i| case.matrices[i].dtype());
        let narrows = case.math == Math::F16
            || (types.contains(&DType::F16) && !types.iter().all(|dtype| dtype.is_float()));
        let narrowing = if narrows && tensor_ops {
            (2.0 * sum.magnitude).min(5.0 * sum.norm) / 2048.0
        } else {
            0.0
        };
        sum.rounding(tensor_ops) * if case.math == Math::Split { 3.0 } else { 1.0 } + narrowing
    }

    /// The values that an element may have before it is converted to C's type.
    fn expected(&self, point: Point, sum: f64, tolerance: f64) -> Interval {
        let (case, c) = (&self.case, &self.tensors[&Argument::C]);
        let side =
            |argument| self.tensors.get(&argument).map(|table| table.get_for(point, &c.matrix));
        let whole = [self.alpha, case.beta].iter().all(|factor| factor.fract() == 0.0);
        let scaled = self.tensors.keys().any(|argument| matches!(argument, Argument::Scale(_)));
        let exact = case.is_integer()
            && c.dtype() == DType::S32
            && whole
            && !scaled
            && case.post_ops.is_empty();
        let epsilon = if exact { 0.0 } else { EPSILON };

        let alpha = f64::from(self.alpha);
        let mut x =
            Interval::around(alpha * sum, alpha.abs() * (tolerance + 4.0 * epsilon * sum.abs()));
        let old = (case.beta != 0.0).then(|| f64::from(case.beta) * c.get(point));
        x = [side(Argument::Bias), old]
            .into_iter()
            .flatten()
            .fold(x, |x, term| x.plus(term, epsilon));
        for (index, op) in case.post_ops.iter().enumerate() {
            x = match *op {
                PostOp::Sum { scale, zero_point, dtype } => {
                    let old = c.get_as(point, dtype.unwrap_or(c.dtype()));
                    x.plus(f64::from(scale) * (old - f64::from(zero_point)), 2.0 * epsilon)
                }
                _ => x.post_op(op, side(Argument::PostOp(index)).unwrap_or(0.0)),
            };
        }
        x = side(Argument::Scale(wgemm::Of::C)).into_iter().fold(x, Interval::divided);
        side(Argument::ZeroPoint(wgemm::Of::C)).into_iter().fold(x, |x, zero| x.plus(zero, epsilon))
    }
}

/// Half of the gap between 1 and the next f32.
const EPSILON: f64 = f32::EPSILON as f64 / 2.0;

/// A power of two that brings typical sums to where activations bend and 8-bit types have range.
fn alpha(case: &Case, samples: &[(Point, Sum)]) -> f32 {
    let finite =
        Vec::from_iter(samples.iter().map(|(_, sum)| sum.value).filter(|value| value.is_finite()));
    let typical =
        (finite.iter().map(|value| value * value).sum::<f64>() / finite.len() as f64).sqrt();
    let wanted = match case.matrices[2].dtype() {
        DType::S32 if case.is_integer() && case.post_ops.is_empty() => return 1.0,
        DType::S32 | DType::S8 | DType::U8 if case.post_ops.is_empty() => 50.0,
        _ => 2.0,
    };
    if typical.is_normal() { (wanted / typical).log2().round().exp2() as f32 } else { 1.0 }
}
