//! From sums to the values that a result may have, step by step through the epilogue.

use wgemm::{Argument, BinaryOp, DType, Of, PostOp};

use super::epilogue::{Allowed, Interval, Shown};
use super::product::{Column, Outcome, Point, Sample, Sum};
use super::tolerance::LEAST_NORMAL;
use super::{EPSILON, Method, Oracle, Tensor};
use crate::chain::{FUNCTIONS, Link};

impl Oracle {
    /// Judges the output of the post-op at `index`, which stores the value so far.
    pub fn judge_stored(&self, index: usize, bytes: Vec<u8>, method: Method) -> Result<(), String> {
        let (name, before) =
            (format!("the output of post-op {index}"), &self.tensors[&Argument::PostOp(index)]);
        let after = before.after_call(bytes).map_err(|fault| format!("{name} {fault}"))?;
        for sample in self.samples.iter().filter(|sample| self.covers(sample)) {
            if self.is_left_out(sample) && after.bits(sample.point) != before.bits(sample.point) {
                return Err(format!("{name} has no matrix at {:?}, but was written", sample.point));
            }
            for outcome in &sample.results {
                let allowed = self.result(outcome, Some(method), index).stored_as(after.dtype());
                let (point, got) = (outcome.point, after.get(outcome.point));
                if !allowed.contains(got) {
                    return Err(format!(
                        "{name} at {point:?} is {}, but should be {allowed}",
                        Shown(got)
                    ));
                }
            }
        }
        Ok(())
    }

    /// The values that an element may have before C's scale and zero point. With no method, its sums are
    /// exact.
    pub(super) fn unscaled(&self, sample: &Sample, method: Option<Method>) -> Allowed {
        let result = |outcome| self.result(outcome, method, self.case.post_ops.len());
        let Some(weights) = self.tensors.get(&Argument::RouteWeights) else {
            return result(&sample.results[0]);
        };
        let weighted = |outcome| {
            result(outcome)
                .post_op(&PostOp::Binary(BinaryOp::Mul, weights.matrix), weights.get(outcome.point))
        };
        let total = sample
            .results
            .iter()
            .map(weighted)
            .fold(Interval::around(0.0, 0.0).into(), Allowed::plus_any);
        self.plus_old(sample.point, total)
    }

    /// The values that a result may have after this many of the post-ops.
    fn result(&self, outcome: &Outcome, method: Option<Method>, post_ops: usize) -> Allowed {
        let biased = |index: usize| self.biased(&outcome.sums[index], method);
        let x = match self.case.gating {
            Some((gate, _)) => biased(0).gating(gate, biased(1)),
            None => biased(0),
        };
        let x = if self.case.sums_rows() { x } else { self.plus_old(outcome.point, x) };
        (0..post_ops).fold(x, |x, index| self.post_op(index, outcome.point, x))
    }

    /// A sum, times alpha and its scales, plus the bias.
    fn biased(&self, (column, sum): &(Column, Sum), method: Option<Method>) -> Allowed {
        let (epsilon, tolerance) =
            (self.epilogue_epsilon(), method.map_or(0.0, |it| self.tolerance(sum, it)));
        let value = sum.scale * if self.is_exact() { sum.wrapped().value } else { sum.value };
        let flushing = if value != 0.0 && value.abs() < LEAST_NORMAL { LEAST_NORMAL } else { 0.0 };
        let error = sum.scale.abs() * tolerance + 4.0 * epsilon * value.abs() + flushing;
        let x = match f64::from(self.alpha) {
            0.0 => Interval::around(0.0, 0.0),
            alpha => Interval::around(alpha * value, alpha.abs() * error),
        };
        let bias = column.tensor(&self.tensors, Argument::Bias);
        bias.map_or(x, |bias| x.plus(bias.get(column.point), epsilon)).into()
    }

    fn plus_old(&self, point: Point, x: Allowed) -> Allowed {
        match f64::from(self.case.beta) {
            0.0 => x,
            beta => x.map(|x| {
                x.plus(beta * self.tensors[&Argument::C].get(point), self.epilogue_epsilon())
            }),
        }
    }

    fn post_op(&self, index: usize, point: Point, x: Allowed) -> Allowed {
        let side = |argument| self.tensors.get(&argument).map_or(0.0, |table| table.get(point));
        match self.case.post_ops[index] {
            Link::BuiltIn(PostOp::Sum { scale, zero_point, dtype }) => {
                let c = &self.tensors[&Argument::C];
                let old = c.get_as(point, dtype.unwrap_or(c.dtype())) - f64::from(zero_point);
                x.map(|x| x.plus(f64::from(scale) * old, 2.0 * EPSILON))
            }
            Link::BuiltIn(PostOp::Select { .. }) if side(Argument::Condition(index)) == 0.0 => {
                Interval::around(side(Argument::PostOp(index)), 0.0).into()
            }
            Link::BuiltIn(PostOp::Select { .. } | PostOp::Store(_)) => x,
            Link::BuiltIn(ref op) => x.post_op(op, side(Argument::PostOp(index))),
            Link::Function(function, ref operands) => {
                let values = Vec::from_iter(
                    (0..operands.len()).map(|i| side(Argument::FunctionOperand(index, i))),
                );
                let at = [point[4], point[5], self.matrix_number(point)].map(|index| index as f64);
                x.function(|x| (FUNCTIONS[function].reference)(x, at, &values))
            }
        }
    }

    /// The place of a result's matrix in the batch or the stack.
    fn matrix_number(&self, point: Point) -> u64 {
        let extents = crate::case::shape(&self.case.matrices[2]);
        (0..4).fold(0, |number, axis| number * extents[axis] + point[axis])
    }

    /// The values that it may have before it is converted to C's type.
    pub(super) fn scaled(&self, point: Point, mut x: Allowed, scale: Option<f64>) -> Allowed {
        if let Some(scale) = scale {
            // A computed scale of zero stands for the least that an e8m0 has.
            let is_least = self.case.computes_scales && scale == 0.0;
            x = x.map(|x| x.divided(if is_least { LEAST_NORMAL / 2.0 } else { scale }));
        }
        if let Some(table) = self.tensors.get(&Argument::ZeroPoint(Of::C)) {
            let zero_point = table.get_for(point, &self.tensors[&Argument::C].matrix);
            x = x.map(|x| x.plus(zero_point, self.epilogue_epsilon()));
        }
        x
    }

    /// The rounding of each step of the epilogue. Where all is integers, it has none.
    fn epilogue_epsilon(&self) -> f64 {
        let is_inexact = |(argument, tensor): (&Argument, &Tensor)| match argument {
            Argument::ZeroPoint(_) => tensor.dtype().is_float(),
            _ => matches!(argument, Argument::Scale(_) | Argument::RouteWeights),
        };
        let is_exact = self.case.is_integer()
            && self.case.matrices[2].dtype() == DType::S32
            && [self.alpha, self.case.beta].iter().all(|factor| factor.fract() == 0.0)
            && !self.tensors.iter().any(is_inexact)
            && self.case.is_linear();
        if is_exact { 0.0 } else { EPSILON }
    }
}
