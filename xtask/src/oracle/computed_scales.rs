//! Judging the scales that a call computed for C, and then C by those.

use rayon::prelude::*;
use wgemm::{Argument, DType, Of};

use super::epilogue::Shown;
use super::product::{self, Point};
use super::tolerance::LEAST_NORMAL;
use super::{EPSILON, Method, Oracle, Tensor, element};

/// A group takes the sums of all its elements, so only about this many are judged.
const GROUPS: usize = 100;

impl Oracle {
    /// As [`Self::judge`], with the bytes of C's scales after the call too.
    pub fn judge_with_scales(
        &self,
        bytes: Vec<u8>,
        scale_bytes: Vec<u8>,
        method: Method,
    ) -> Result<f64, String> {
        let scales = self.tensors[&Argument::Scale(Of::C)].after_call(scale_bytes);
        let scales = scales.map_err(|fault| format!("the table of C's scales {fault}"))?;
        let points = self.samples.iter().map(|sample| sample.point);
        let points = points.rev().step_by((self.samples.len() / GROUPS) | 1);
        Vec::from_iter(points)
            .into_par_iter()
            .try_for_each(|it| self.judge_scale(&scales, it, method))?;
        self.judge_scaled(bytes, Some(&scales), method)
    }

    /// For the group that holds `point`.
    fn judge_scale(&self, scales: &Tensor, point: Point, method: Method) -> Result<(), String> {
        let c = &self.tensors[&Argument::C];
        let (got, length) = (scales.get_for(point, &c.matrix), scales.group(5, &c.matrix));
        let first = point[5] / length * length;
        let in_column =
            |column| std::array::from_fn(|axis| if axis == 5 { column } else { point[axis] });
        let points = (first..c.extent(5).min(first + length)).map(in_column).collect();
        // The bounds of its largest magnitude, where NaN counts as infinite.
        let mut largest = [0f64; 2];
        for sample in product::at(&self.case, &self.tensors, points) {
            if self.is_left_out(&sample) {
                let entry = in_column(first / length);
                return match scales.bits(entry) == self.tensors[&Argument::Scale(Of::C)].bits(entry)
                {
                    true => Ok(()),
                    false => Err(format!("C{point:?} has no matrix, but its scale was written")),
                };
            } else if !self.covers(&sample) {
                return Ok(());
            }
            let bounds = self.unscaled(&sample, Some(method)).magnitudes();
            largest = [0, 1].map(|i| largest[i].max(bounds[i]));
        }
        let [low, high] = [largest[0] * (1.0 - 8.0 * EPSILON), largest[1] * (1.0 + 8.0 * EPSILON)]
            .map(|largest| scale_for(largest, c.dtype(), scales.dtype()));
        if (low..=high).contains(&if got.is_nan() { f64::INFINITY } else { got }) {
            return Ok(());
        }
        let [got, low, high] = [got, low, high].map(Shown);
        Err(format!("the scale of C{point:?} is {got}, but should be from {low} to {high}"))
    }
}

/// The scale of a group with this largest magnitude. Infinity stands for NaN.
fn scale_for(largest: f64, c: DType, scales: DType) -> f64 {
    let most = element::largest(c).expect("a scale brings C into a narrow type");
    match scales {
        _ if largest == 0.0 || largest.is_infinite() => largest,
        DType::E8M0 => element::stored(scales, largest / most.log2().floor().exp2()),
        _ => element::stored(scales, largest / most)
            .max(element::decode(scales, 1))
            .max(LEAST_NORMAL),
    }
}
