//! Exact sums of products, for all of a small C and a sample of a large one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rayon::prelude::*;
use smallvec::{SmallVec, smallvec};
use wgemm::half::f16;
use wgemm::{Argument, Axis, DType, GateLayout, Math, Of};

use super::grouping::Indices;
use super::{EPSILON, Tensor, blocks};
use crate::case::{Case, shape};

/// An index on each of six axes.
pub type Point = [u64; 6];

/// The multiply-adds that the reference spends on one problem.
const BUDGET: u64 = 30_000_000;

/// An element of C, and the results that it is made of. There is one, unless routes or groups leave the
/// element out, or a token's results are summed.
#[derive(Clone, Debug)]
pub struct Sample {
    pub point: Point,
    pub results: SmallVec<[Outcome; 1]>,
}

/// A result, and the sum that it comes from. Under a gate it has two: the gate's, and the up column's.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub point: Point,
    pub sums: SmallVec<[(Column, Sum); 1]>,
}

/// Where a sum's column of B lies, and its bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Column {
    pub point: Point,
    is_of_second_matrix: bool,
}

impl Column {
    fn all(case: &Case, result: Point) -> SmallVec<[Self; 2]> {
        let at = |column, is_of_second_matrix| {
            let point = std::array::from_fn(|axis| if axis == 5 { column } else { result[axis] });
            Self { point, is_of_second_matrix }
        };
        let n = result[5];
        match case.gating.map(|(_, layout)| layout) {
            None => smallvec![at(n, false)],
            Some(GateLayout::TwoMatrices) => smallvec![at(n, false), at(n, true)],
            Some(GateLayout::Halves) => smallvec![at(n, false), at(n + case.size(Axis::N), false)],
            Some(GateLayout::Interleaved) => smallvec![at(2 * n, false), at(2 * n + 1, false)],
        }
    }

    /// The tensor that plays this part for it. A value from the host serves both matrices.
    pub fn tensor<'a>(
        &self,
        tensors: &'a BTreeMap<Argument, Tensor>,
        argument: Argument,
    ) -> Option<&'a Tensor> {
        let twin =
            argument.up().filter(|_| self.is_of_second_matrix).and_then(|up| tensors.get(&up));
        twin.or(tensors.get(&argument))
    }
}

impl Sample {
    pub fn sums(&self) -> impl Iterator<Item = &Sum> {
        self.results.iter().flat_map(|outcome| &outcome.sums).map(|(_, sum)| sum)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sum {
    pub value: f64,
    /// The sum of the terms' magnitudes, and the root of the sum of their squares.
    pub magnitude: f64,
    pub norm: f64,
    /// As `magnitude`, where a weight with a minimum counts as the sizes of its parts. It is infinite
    /// where the accuracy contract says nothing, because a decoded value is not normal in f32.
    pub size: f64,
    /// The same on matrix units, where a subnormal f16 counts as the least normal one.
    pub matrix_size: f64,
    /// Where the activations may be quantized: the sum of the most that this can move each term, and the
    /// root of the sum of their squares.
    pub quantizing: [f64; 2],
    pub terms: usize,
    /// The product of the scales that are constant along K. The other fields leave it out.
    pub scale: f64,
}

/// A row of A or a column of B, with its zero points, its scales along K and its offsets applied.
pub struct Line {
    values: Vec<f64>,
    /// Of each value, where they differ from its magnitude.
    sizes: Option<Vec<f64>>,
    /// On matrix units, no value but zero counts as less.
    least_size: f64,
    /// Of activations that may be quantized: the most that this can move each.
    moves: Option<Vec<f64>>,
    scale: f64,
    is_normal: bool,
}

impl Line {
    pub fn new(values: Vec<f64>) -> Self {
        // Data that is not finite is judged by IEEE's rules.
        let is_normal =
            values.iter().all(|&x| x == 0.0 || !x.is_finite() || (x as f32).is_normal());
        Self { values, sizes: None, least_size: 0.0, moves: None, scale: 1.0, is_normal }
    }

    /// The part of it that one group has.
    fn cut(self, terms: Range<u64>) -> Self {
        let cut = |numbers: &Vec<f64>| numbers[terms.start as usize..terms.end as usize].to_vec();
        let (sizes, moves) = (self.sizes.as_ref().map(cut), self.moves.as_ref().map(cut));
        Self { values: cut(&self.values), sizes, moves, ..self }
    }

    fn moves_times(&self, weights: &Self) -> Option<[f64; 2]> {
        let terms = self.moves.as_ref()?.iter().zip(weights.sizes(0.0)).map(|(a, b)| a * b);
        let [sum, squares] = terms.fold([0.0; 2], |[s, q], term| [s + term, q + term * term]);
        Some([sum, squares.sqrt()])
    }

    fn sizes(&self, least: f64) -> impl Iterator<Item = f64> {
        let sizes = self.sizes.as_ref().unwrap_or(&self.values).iter();
        sizes.map(move |&size| if size == 0.0 { 0.0 } else { size.abs().max(least) })
    }
}

impl Sum {
    pub fn of(a: &Line, b: &Line) -> Self {
        let terms = a.values.iter().zip(&b.values).map(|(a, b)| a * b);
        let [value, magnitude, squares] =
            terms.fold([0.0; 3], |[s, m, q], term| [s + term, m + term.abs(), q + term * term]);
        let [size, matrix_size] = [[0.0; 2], [a.least_size, b.least_size]].map(|[of_a, of_b]| {
            let size = a.sizes(of_a).zip(b.sizes(of_b)).map(|(a, b)| a * b).sum();
            if a.is_normal && b.is_normal { size } else { f64::INFINITY }
        });
        let (terms, scale) = (a.values.len(), a.scale * b.scale);
        let (norm, quantizing) = (squares.sqrt(), a.moves_times(b).or(b.moves_times(a)));
        let quantizing = quantizing.unwrap_or_default();
        Self { value, magnitude, norm, size, matrix_size, quantizing, terms, scale }
    }

    /// An exact sum, as i32 wraps it.
    pub fn wrapped(self) -> Self {
        Self { value: f64::from(self.value as i64 as i32), ..self }
    }

    /// A bound on the error of summing in f32, in any order. Rounding errors add up like a random
    /// walk, but matrix units truncate, so theirs add up in a line.
    pub fn rounding(&self, truncating: bool) -> f64 {
        let terms = self.terms as f64;
        let growth = 3.0 * terms.sqrt() + if truncating { terms / 4.0 } else { 0.0 };
        EPSILON * (6.0 * self.magnitude + growth * (self.norm + self.value.abs()))
    }
}

/// All elements of a small C. Of a large one, a grid that includes its edges.
pub fn sample(case: &Case, tensors: &BTreeMap<Argument, Tensor>) -> Vec<Sample> {
    let terms = shape(&tensors[&Argument::A].matrix)[5];
    // Each row may need its own columns of B decoded.
    let terms =
        if case.picks_matrices() { terms * case.used() * case.stack().min(8) } else { terms };
    at(case, tensors, grid(shape(&tensors[&Argument::C].matrix), terms))
}

/// Those of these elements whose values are specified.
pub fn at(case: &Case, tensors: &BTreeMap<Argument, Tensor>, points: Vec<Point>) -> Vec<Sample> {
    let indices = Indices::of(case, tensors);
    let elements = points.into_iter().filter_map(|point| Some((point, indices.results(point)?)));
    let elements = Vec::from_iter(elements);

    let rows_of_a = tensors[&Argument::A].extent(4);
    let key = |of: Of, column: Column| {
        let mut point =
            if of == Of::A { indices.in_a(column.point, rows_of_a) } else { column.point };
        point[5 - of as usize] = 0;
        Column { point, is_of_second_matrix: of == Of::B && column.is_of_second_matrix }
    };
    let decoded = |of: Of, key: Column| {
        indices.terms(key.point).into_iter().fold(line(tensors, case.math, of, key), Line::cut)
    };
    let [rows, cols] = [Of::A, Of::B].map(|of| {
        let results = elements.iter().flat_map(|(_, results)| results);
        let columns = results.flat_map(|&result| Column::all(case, result));
        let keys: BTreeSet<Column> = columns.map(|column| key(of, column)).collect();
        keys.into_par_iter().map(|key| (key, decoded(of, key))).collect::<BTreeMap<_, _>>()
    });
    let with_sum = |it: Column| (it, Sum::of(&rows[&key(Of::A, it)], &cols[&key(Of::B, it)]));
    let outcome = |point| Outcome {
        point,
        sums: Column::all(case, point).into_iter().map(with_sum).collect(),
    };
    let sample = |(point, results): (Point, Vec<Point>)| Sample {
        point,
        results: results.into_iter().map(outcome).collect(),
    };
    elements.into_par_iter().map(sample).collect()
}

/// The points of a grid over `shape`: all of them if the budget allows `k` terms for each, and
/// otherwise the first and last index on each axis and some at random.
pub fn grid(shape: [u64; 6], k: u64) -> Vec<Point> {
    let mut counts = shape;
    while counts.iter().fold(k.max(256), |all, &count| all.saturating_mul(count)) > BUDGET {
        // Each matrix of the batch needs its own lines decoded, so the batch thins out first.
        let weight = |&axis: &usize| counts[axis] * if axis < 4 { 8 } else { 1 };
        let Some(axis) = (0..6).filter(|&axis| counts[axis] > 3).max_by_key(weight) else { break };
        counts[axis] = (counts[axis] * 3 / 4).max(3);
    }
    let mut random = fastrand::Rng::with_seed(k);
    (0..6).fold(vec![[0; 6]], |points, axis| {
        let (count, extent) = (counts[axis], shape[axis]);
        let index = |i: u64| match i {
            0 => 0,
            _ if i + 1 == count => extent - 1,
            _ => random.u64(i * extent / count..(i + 1) * extent / count),
        };
        let indices: Vec<u64> = (0..count).map(index).collect();
        let with = |mut point: Point, index| {
            point[axis] = index;
            point
        };
        points
            .into_iter()
            .flat_map(|point| indices.iter().map(move |&index| with(point, index)))
            .collect()
    })
}

/// The line that an element of C needs.
fn line(tensors: &BTreeMap<Argument, Tensor>, math: Math, of: Of, column: Column) -> Line {
    let matrix = column.tensor(tensors, Argument::Matrix(of)).expect("a product has A and B");
    let (mut point, k_axis) = (column.point, 5 - of as usize);
    let [zero, scale, offset] =
        [Argument::ZeroPoint(of), Argument::Scale(of), Argument::Offset(of)]
            .map(|table| column.tensor(tensors, table));
    let grouped = scale.filter(|table| table.varies_along(k_axis) || offset.is_some());
    let constant = scale.filter(|_| grouped.is_none() && matrix.extent(k_axis) > 0);
    let entry = |table: Option<&Tensor>, point| table.map(|it| it.get_for(point, &matrix.matrix));
    let is_bare = zero.or(grouped).or(offset).is_none();

    let mut values = matrix.line(point, k_axis);
    if let Some(indices) = tensors.get(&Argument::Permutation).filter(|_| of == Of::A) {
        let place = |index: f64| ((index as i32).cast_unsigned() as usize).min(values.len() - 1);
        values = indices.line([0; 6], 5).into_iter().map(|index| values[place(index)]).collect();
    }
    let is_blocks = matrix.dtype().block_len() > 1;
    let mut sizes = is_blocks.then(|| matrix.line_of_blocks(point, k_axis, blocks::sizes));
    for (k, value) in values.iter_mut().enumerate().filter(|_| !is_bare) {
        point[k_axis] = k as u64;
        let [zero_point, offset] = [zero, offset].map(|table| entry(table, point).unwrap_or(0.0));
        let scale = entry(grouped, point).unwrap_or(1.0);
        let size = match zero.is_some_and(|table| table.dtype().is_float()) {
            true => value.abs() + zero_point.abs(),
            false => (*value - zero_point).abs(),
        };
        sizes.get_or_insert_default().push(size * scale.abs() + offset.abs());
        *value = (*value - zero_point) * scale + offset;
    }
    let has_subnormal_halves = is_bare && matches!(matrix.dtype(), DType::F16 | DType::F8E5M2);
    let least_size = if has_subnormal_halves { f16::MIN_POSITIVE.to_f64() } else { 0.0 };
    let other = tensors[&Argument::Matrix(if of == Of::A { Of::B } else { Of::A })].dtype();
    let has_codes = !other.is_float() && !matches!(other, DType::F8E4M3 | DType::F8E5M2);
    let may_be_quantized = math == Math::Int8 && matrix.dtype().is_float() && has_codes;
    let moves = may_be_quantized.then(|| quantizing_moves(&values));
    let scale = entry(constant, point).unwrap_or(1.0);
    Line { sizes, least_size, moves, scale, ..Line::new(values) }
}

/// The bound of `Math::Int8` for each of a line's values.
fn quantizing_moves(values: &[f64]) -> Vec<f64> {
    let moves = |group: &[f64]| {
        let largest = group.iter().fold(2f64.powi(-119), |largest, x| x.abs().max(largest));
        vec![largest / 250.0; group.len()]
    };
    values.chunks(32).flat_map(moves).collect()
}
