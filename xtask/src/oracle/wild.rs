//! Data of every sign and size, within what the accuracy contract covers.
//!
//! One problem has several draws. Data that defeats the range guard hides its fast path, so in most
//! draws one input is calm: of one size, with only a few tiny values.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;

use fastrand::Rng;
use wgemm::{Argument, DType, Of};

use super::product::Point;
use super::{Tensor, blocks};
use crate::case::gate_of;

pub const DRAWS: u64 = 7;

/// The most that the exponents of a typical element of A and of B add up to.
const LARGEST_PRODUCT: i32 = 100;

/// How the sizes of one input's values are drawn.
#[derive(Clone, Copy)]
struct Weather {
    seed: u64,
    /// The exponent of a typical value.
    exponent: i32,
    /// How far a line, a group or a single value may stray, in powers of two. Zero is calm.
    spread: i32,
}

/// Refills A, B and their scales. The first draw is the hardest on the range guard.
pub fn refill(tensors: &mut BTreeMap<Argument, Tensor>, draw: u64) {
    let carriers = [Of::A, Of::B].map(|of| carrier(tensors, of));
    let [a, b] = carriers.map(|it| it.map_or(0..=0, |it| exponents(tensors[&it].dtype())));
    let low_and_high = |low: &RangeInclusive<i32>, high: &RangeInclusive<i32>| {
        [*low.start(), *high.end().min(&(LARGEST_PRODUCT - low.start()))]
    };
    let (typical, is_rough) = match draw {
        0 => ([0, 0], [true, true]),
        1 => ([3, -9], [true, false]),
        2 => ([-9, 3], [false, true]),
        3 => ([&a, &b].map(|range| *range.start().max(&-58)), [false, false]),
        4 => ([&a, &b].map(|range| *range.end().min(&56)), [false, false]),
        5 => (low_and_high(&a, &b), [false, false]),
        _ => {
            let [low, high] = low_and_high(&b, &a);
            ([high, low], [false, false])
        }
    };

    for (index, of) in [Of::A, Of::B].into_iter().enumerate() {
        for (&name, tensor) in tensors.iter_mut() {
            let argument = gate_of(name);
            if ![Argument::Matrix(of), Argument::Scale(of), Argument::Offset(of)]
                .contains(&argument)
            {
                continue;
            }
            let seed = hash((draw, name, tensor.matrix.shape()));
            // Offsets are as large as the values that they are added to.
            let follows_scales = argument == Argument::Offset(of) && carriers[index].is_some();
            let weather = if carriers[index] == Some(argument) || follows_scales {
                let spread = if exponents(tensor.dtype()).contains(&100) { 24 } else { 7 };
                Weather {
                    seed,
                    exponent: typical[index],
                    spread: spread * i32::from(is_rough[index]),
                }
            } else {
                let exponent = if tensor.dtype().is_minifloat() { 1 } else { -3 };
                Weather { seed, exponent, spread: 5 * i32::from(is_rough[index]) }
            };
            weather.refill(tensor, argument, tensor.block_axis(5 - index));
        }
    }
}

/// Makes each row a softmax of logits that are uniform over ±40.
pub fn softmax(tensor: &mut Tensor) {
    let mut rng = Rng::with_seed(0);
    for mut point in tensor.lines(5) {
        let powers = Vec::from_iter((0..tensor.extent(5)).map(|_| (80.0 * rng.f64() - 40.0).exp()));
        let total: f64 = powers.iter().sum();
        for (k, power) in (0..).zip(powers) {
            point[5] = k;
            tensor.set(point, power / total);
        }
    }
}

impl Weather {
    fn refill(self, tensor: &mut Tensor, argument: Argument, k_axis: usize) {
        let (dtype, length) = (tensor.dtype(), tensor.extent(k_axis));
        // Scales and blocks stand for many elements, so few of them are zero.
        let is_elements = matches!(argument, Argument::Matrix(_)) && dtype.block_len() == 1;
        for line in tensor.lines(k_axis) {
            let mut rng = Rng::with_seed(hash((self.seed, line)));
            let values = self.line(&mut rng, length / dtype.block_len(), is_elements);
            for (index, value) in (0..).zip(values) {
                let mut point: Point = line;
                point[k_axis] = index * dtype.block_len();
                if dtype.block_len() > 1 {
                    let factors = [value, value * (4.0 * rng.f64() - 2.0)];
                    blocks::set_factors(
                        dtype,
                        tensor.block(point),
                        factors.map(|it| within(dtype, it)),
                    );
                } else if !has_few_values(dtype) || value == 0.0 {
                    tensor.set(point, within(dtype, value));
                }
            }
        }
    }

    fn line(self, rng: &mut Rng, length: u64, is_elements: bool) -> Vec<f64> {
        let Self { exponent, spread, .. } = self;
        let stray = |rng: &mut Rng| rng.i32(-spread..=spread);
        let (kind, line_exponent) = (rng.u8(..16), exponent + stray(rng));
        let (special, mut group_shift) = ([0; 2].map(|_| rng.u64(..length.max(1))), 0);
        let value = |index: u64| {
            if index.is_multiple_of(if is_elements { 16 } else { 1 }) {
                group_shift = stray(rng);
            }
            let shift = match kind {
                // A line of zeros, and sparse ones, where the bound is tight.
                0 => return 0.0,
                1..=4 if is_elements && !special.contains(&index) => return 0.0,
                _ if rng.u8(..12) == 0 => return 0.0,
                5..=7 => group_shift,
                8..=9 => -rng.i32(0..=3 * spread),
                10..=12 if index == special[0] => 3 * spread / 2,
                _ if rng.u8(..100) == 0 => -rng.i32(12..60),
                _ => -rng.i32(0..3),
            };
            let sign = if rng.bool() { 1.0 } else { -1.0 };
            sign * (1.0 + rng.f64()) * 2f64.powi(line_exponent + shift)
        };
        (0..length).map(value).collect()
    }
}

/// The operand that sets an input's size: its floats or blocks, or else its scales along K.
fn carrier(tensors: &BTreeMap<Argument, Tensor>, of: Of) -> Option<Argument> {
    let [matrix, scales] = [Argument::Matrix(of), Argument::Scale(of)];
    let is_grouped = tensors.get(&scales).is_some_and(|table| table.varies_along(5 - of as usize));
    let dtype = tensors[&matrix].dtype();
    match is_grouped {
        true if dtype.is_minifloat() || has_few_values(dtype) => Some(scales),
        _ => (!has_few_values(dtype)).then_some(matrix),
    }
}

/// Whether ordinary data already has all of a type's values.
fn has_few_values(dtype: DType) -> bool {
    dtype.integer_range().is_some() || dtype == DType::F4E2M1
}

/// The typical exponents that a type has room for, where it holds values or their scales.
fn exponents(dtype: DType) -> RangeInclusive<i32> {
    match dtype {
        DType::F32 | DType::BF16 | DType::E8M0 | DType::MXFP4 => -122..=117,
        DType::F8E4M3 | DType::NVFP4 => -6..=6,
        DType::F8E5M2 => -13..=13,
        _ => -19..=13,
    }
}

/// The nearest value that is finite in `dtype`, and zero or normal in f32.
fn within(dtype: DType, value: f64) -> f64 {
    let most = if dtype == DType::F16 { 65504.0 } else { 2f64.powi(127) };
    if value.abs() < f32::MIN_POSITIVE.into() { 0.0 } else { value.clamp(-most, most) }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
