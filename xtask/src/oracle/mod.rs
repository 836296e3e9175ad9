//! The CPU reference. It works in f64 from the stored bytes, and shares no arithmetic with the kernels.

mod blocks;
mod codebooks;
mod computed_scales;
pub mod element;
mod epilogue;
mod grouping;
mod product;
mod random;
mod results;
mod tensor;
mod tolerance;
mod wild;

use std::collections::BTreeMap;

use rayon::prelude::*;
use wgemm::{Argument, DType, Of, Sums, Table};

pub use self::blocks::dequantize;
use self::epilogue::{Allowed, Interval, Shown};
use self::product::{Line, Point, Sample, Sum};
pub use self::tensor::{GUARD, Tensor};
use crate::case::{Case, Data, Sizes, shape};

/// The data of one call, and what C should be.
pub struct Oracle {
    pub case: Case,
    /// The sizes that the call gives.
    pub sizes: Sizes,
    pub alpha: f32,
    /// Every operand as it is before the call. A host value is a scalar.
    pub tensors: BTreeMap<Argument, Tensor>,
    samples: Vec<Sample>,
}

/// How a product was computed, which decides how much it may be off.
#[derive(Clone, Copy)]
pub struct Method {
    pub tensor_ops: bool,
}

impl Oracle {
    /// With random data, the same on every run, and with any ranges at their ends.
    pub fn new(case: &Case) -> Self {
        Self::with_data(case, |_, _| ())
    }

    /// As [`Self::new`], letting `edit` change each operand first.
    pub fn with_data(case: &Case, edit: impl Fn(Argument, &mut Tensor)) -> Self {
        Self::of_draw(case, 0, edit)
    }

    /// All the data that checks a case: one draw, or several of wild data.
    pub fn draws(case: &Case) -> impl Iterator<Item = Self> {
        let count = if case.data == Data::Wild { wild::DRAWS } else { 1 };
        (0..count).map(|draw| Self::of_draw(case, draw, |_, _| ()))
    }

    /// The same data, for a call with smaller sizes.
    pub fn at(&self, sizes: Sizes) -> Self {
        let cut = |(argument, table): (Argument, Table)| {
            (argument, self.tensors[&argument].seen_as(table.matrix()))
        };
        let mut tensors: BTreeMap<_, _> =
            self.case.cut_to(&sizes).desc().operands().map(cut).collect();
        for &(axis, size) in &sizes {
            if let Some(mut tensor) = self.tensors.get(&Argument::Size(axis)).cloned() {
                tensor.set([0; 6], self.case.size_as_stored(axis, size));
                tensors.insert(Argument::Size(axis), tensor);
            }
        }
        let samples = product::sample(&self.case, &tensors);
        Self { case: self.case.clone(), sizes, alpha: self.alpha, tensors, samples }
    }

    /// The same call, of a plan that is made for just its sizes.
    pub fn described_as(self, case: Case) -> Self {
        Self { case, sizes: Sizes::new(), ..self }
    }

    fn of_draw(case: &Case, draw: u64, edit: impl Fn(Argument, &mut Tensor)) -> Self {
        let desc = case.desc();
        let tensor = |(seed, (argument, table)): (usize, (Argument, Table))| {
            (argument, Tensor::random(case, argument, table, seed as u64))
        };
        let mut tensors: BTreeMap<_, _> = desc.operands().enumerate().map(tensor).collect();
        match (case.data, tensors.get_mut(&Argument::A)) {
            (Data::Wild, _) => {
                wild::refill(&mut tensors, draw);
                grouping::make_wild(case, &mut tensors, draw);
            }
            (Data::Softmax, Some(a)) if a.dtype().is_float() => wild::softmax(a),
            _ => {}
        }
        tensors.iter_mut().for_each(|(&argument, tensor)| edit(argument, tensor));
        for (argument, _) in desc.operands().filter(|(argument, _)| case.is_in_place(*argument)) {
            tensors.insert(argument, tensors[&Argument::C].clone());
        }
        let samples = product::sample(case, &tensors);
        Self {
            alpha: case.alpha.unwrap_or_else(|| alpha(case, &samples)),
            sizes: case.ranges.iter().map(|&(axis, _)| (axis, case.size(axis))).collect(),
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
        self.judge_scaled(bytes, self.tensors.get(&Argument::Scale(Of::C)), method)
    }

    fn judge_scaled(
        &self,
        bytes: Vec<u8>,
        scales: Option<&Tensor>,
        method: Method,
    ) -> Result<f64, String> {
        let after =
            self.tensors[&Argument::C].after_call(bytes).map_err(|fault| format!("C {fault}"))?;
        let unwritten = product::at(&self.case, &self.tensors, after.poisoned());
        let scale = |point: Point| scales.map(|table| table.get_for(point, &after.matrix));
        // A computed scale that is NaN says that its group is of no use.
        let is_judged = |sample: &&Sample| {
            self.is_left_out(sample)
                || (self.covers(sample) && !scale(sample.point).is_some_and(f64::is_nan))
        };
        let samples = Vec::from_iter(unwritten.iter().chain(&self.samples).filter(is_judged));
        let compare = |sample: &&Sample| {
            let point = &sample.point;
            if self.is_left_out(sample) {
                return match after.bits(*point) == self.tensors[&Argument::C].bits(*point) {
                    true => Ok([0.0; 2]),
                    false => Err(format!("C{point:?} has no matrix, but was written")),
                };
            }
            let expected =
                |method| self.scaled(*point, self.unscaled(sample, method), scale(*point));
            let (got, exact) = (after.get(*point), expected(None).middle());
            let allowed = expected(Some(method)).stored_as(after.dtype());
            match allowed.contains(got) {
                true if exact.is_finite() && got.is_finite() => {
                    Ok([(got - exact).powi(2), exact.powi(2)])
                }
                true => Ok([0.0; 2]),
                false if after.is_poison(*point) => Err(format!("C{point:?} was not written")),
                false => Err(format!("C{point:?} is {}, but should be {allowed}", Shown(got))),
            }
        };
        let squares: Vec<_> = samples.par_iter().map(compare).collect();
        let [wrong, whole] = squares
            .into_iter()
            .try_fold([0.0; 2], |[a, b], squares| squares.map(|[x, y]| [a + x, b + y]))?;
        Ok(if wrong == 0.0 { 0.0 } else { (wrong / whole).sqrt() })
    }

    /// Whether C's values are specified, as they are unless groups' ends decrease.
    pub fn specifies_values(&self) -> bool {
        !self.samples.is_empty()
    }

    /// The share of the sampled elements of C that the accuracy contract covers, and so are judged.
    pub fn coverage(&self) -> f64 {
        let covered = self.samples.iter().filter(|sample| self.covers(sample));
        covered.count() as f64 / self.samples.len() as f64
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
                let ones = Line::new(vec![1.0; line.len()]);
                let sum = Sum::of(&Line::new(line), &ones);
                let sum = if self.case.has_integer_inputs() { sum.wrapped() } else { sum };
                let old = if self.sums_beta() == 0.0 {
                    0.0
                } else {
                    f64::from(self.sums_beta()) * before.get(point)
                };
                let exact = self.case.has_integer_inputs() && self.sums_beta().fract() == 0.0;
                let tolerance =
                    if exact { 0.0 } else { self.sums_tolerance(&sum) + EPSILON * 4.0 * old.abs() };
                let allowed = Allowed::from(Interval::around(sum.value + old, tolerance));
                let allowed = allowed.stored_as(after.dtype());
                let got = after.get(point);
                if allowed.contains(got) || !self.is_covered(&sum) {
                    Ok(())
                } else {
                    Err(format!("sum_ab{point:?} is {got}, but should be {allowed}"))
                }
            },
        )
    }

    /// Whether routes or groups leave an element as it was.
    fn is_left_out(&self, sample: &Sample) -> bool {
        sample.results.is_empty() && !self.case.sums_rows()
    }

    fn covers(&self, sample: &Sample) -> bool {
        sample.sums().all(|sum| self.is_covered(sum))
    }
}

/// Half of the gap between 1 and the next f32.
const EPSILON: f64 = f32::EPSILON as f64 / 2.0;

/// A power of two that brings typical sums to where activations bend and 8-bit types have range.
fn alpha(case: &Case, samples: &[Sample]) -> f32 {
    let sizes = samples.iter().flat_map(Sample::sums).map(|sum| (sum.value * sum.scale).abs());
    let mut sizes = Vec::from_iter(sizes.filter(|size| size.is_normal()));
    sizes.sort_by(f64::total_cmp);
    let Some(typical) = sizes.get(sizes.len() * 2 / 3) else { return 1.0 };
    let wanted = match case.matrices[2].dtype() {
        DType::S32 if case.is_integer() && case.is_linear() => return 1.0,
        DType::S32 | DType::S8 | DType::U8 if case.is_linear() => 50.0,
        DType::F32 | DType::BF16 if case.data == Data::Wild && case.is_linear() => {
            return 1.0;
        }
        _ => 2.0,
    };
    (wanted / typical).log2().round().clamp(-120.0, 120.0).exp2() as f32
}
