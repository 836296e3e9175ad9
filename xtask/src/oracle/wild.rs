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
        for argument in [Argument::Matrix(of), Argument::Scale(of)] {
            let Some(tensor) = tensors.get_mut(&argument) else { continue };
            let seed = hash((draw, argument, tensor.matrix.shape()));
            let weather = if carriers[index] == Some(argument) {
                let spread = if exponents(tensor.dtype()).contains(&100) { 24 } else { 7 };
                Weather {
                    seed,
                    exponent: typical[index],
                    spread: spread * i32::from(is_rough[index]),
                }
            } else {
                Weather { seed, exponent: -3, spread: 5 * i32::from(is_rough[index]) }
            };
            weather.refill(tensor, argument, 5 - index);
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
                match dtype.integer_range() {
                    _ if dtype.is_float() => tensor.set(point, within(dtype, value)),
                    Some(_) if value == 0.0 => tensor.set(point, 0.0),
                    Some(_) => {}
                    None => {
                        let factors = [value, value * (4.0 * rng.f64() - 2.0)];
                        let block = tensor.block(point);
                        blocks::set_factors(dtype, block, factors.map(|it| within(DType::F16, it)));
                    }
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
    match tensors[&matrix].dtype().integer_range() {
        None => Some(matrix),
        Some(_) => is_grouped.then_some(scales),
    }
}

/// The typical exponents that a type has room for, where it holds values or their scales.
fn exponents(dtype: DType) -> RangeInclusive<i32> {
    if matches!(dtype, DType::F32 | DType::BF16) { -122..=117 } else { -19..=13 }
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
