//! An operand's bytes: making them, reading elements, and checking what lies between elements.

use std::ops::Range;

use fastrand::Rng;
use rayon::prelude::*;
use wgemm::half::{bf16, f16};
use wgemm::{Argument, DType, Matrix, Of};

use super::blocks;
use super::product::Point;
use crate::case::{Case, shape, strides};

/// The bytes before and after an output, which must not change.
pub const GUARD: usize = 256;
/// The same in one buffer, where the bindings of neighbours should overlap.
const TIGHT_GUARD: usize = 16;

/// NaN in every float type, and none that a GPU makes.
const POISON: [u8; 2] = [0xA5, 0xFF];

#[derive(Clone, Debug)]
pub struct Tensor {
    pub matrix: Matrix,
    /// An input has just the words that it needs. An output has guards too.
    pub bytes: Vec<u8>,
    /// Where it starts: this many bytes, then this many elements.
    pub guard: usize,
    pub offset: u64,
    shape: [u64; 6],
    strides: [u64; 6],
}

impl Tensor {
    /// Random elements that suit `argument`, with poison around and between them. An output that
    /// is not read is all poison.
    pub fn random(case: &Case, argument: Argument, matrix: Matrix, seed: u64) -> Self {
        let dtype = matrix.dtype();
        let guard = match argument {
            Argument::C | Argument::Sums if case.one_buffer => TIGHT_GUARD,
            Argument::C | Argument::Sums => GUARD,
            _ => 0,
        };
        let offset =
            if let Argument::Matrix(of) = argument { case.offsets[of as usize] } else { 0 };
        let length =
            2 * guard + (dtype.bytes(offset + matrix.span()) as usize).max(1).next_multiple_of(4);
        let mut tensor = Self {
            matrix,
            bytes: POISON.repeat(length / 2),
            guard,
            offset,
            shape: shape(&matrix),
            strides: strides(&matrix),
        };
        if (argument == Argument::C && !case.reads_c())
            || (argument == Argument::Sums && case.beta == 0.0)
        {
            return tensor;
        }

        let fixed = case.tables.iter().find(|table| table.0 == argument).and_then(|table| table.2);
        let (values, size) =
            (values(case, argument, dtype), dtype.bytes(dtype.block_len()) as usize);
        let mut random = tensor.bytes.clone();
        random[guard..].par_chunks_mut(size << 14).enumerate().for_each(|(chunk, bytes)| {
            let mut rng = Rng::with_seed(seed << 32 | chunk as u64);
            let mut draw = || fixed.unwrap_or_else(|| values(&mut rng));
            for element in bytes.chunks_exact_mut(size) {
                match dtype {
                    DType::S4 | DType::U4 => {
                        element[0] = (draw() as i32 & 15 | (draw() as i32) << 4) as u8
                    }
                    _ if dtype.block_len() == 1 => encode(dtype, draw(), element),
                    _ => random_block(dtype, element, &mut draw),
                }
            }
        });
        // Only floats have a NaN to put between their elements.
        if !dtype.is_float() && guard == 0 {
            return Self { bytes: random, ..tensor };
        }
        for run in tensor.runs() {
            tensor.bytes[run.clone()].copy_from_slice(&random[run]);
        }
        tensor
    }

    pub fn dtype(&self) -> DType {
        self.matrix.dtype()
    }

    /// The element at `point`. Axes of extent 1 broadcast.
    pub fn get(&self, point: Point) -> f64 {
        self.get_as(point, self.dtype())
    }

    pub fn get_as(&self, point: Point, dtype: DType) -> f64 {
        decode(dtype, &self.bytes[self.guard..], self.index(point) as usize)
    }

    /// This table's entry for the element of `owner` at `point`.
    pub fn get_for(&self, mut point: Point, owner: &Matrix) -> f64 {
        let extents = shape(owner);
        for axis in (4..6).filter(|&axis| self.shape[axis] > 1) {
            point[axis] /= extents[axis] / self.shape[axis];
        }
        self.get(point)
    }

    /// Changes an element that is not in a block.
    pub fn set(&mut self, point: Point, value: f64) {
        let index = self.index(point);
        if matches!(self.dtype(), DType::S4 | DType::U4) {
            let (byte, shift) = (&mut self.bytes[self.guard + index as usize / 2], index % 2 * 4);
            *byte = *byte & !(15 << shift) | (value as i32 as u8 & 15) << shift;
        } else {
            let place = self.place(index, 1);
            encode(self.dtype(), value, &mut self.bytes[place]);
        }
    }

    /// The bytes of the block that starts at `point`.
    pub fn block(&mut self, point: Point) -> &mut [u8] {
        let place = self.place(self.index(point), self.dtype().block_len());
        &mut self.bytes[place]
    }

    pub fn extent(&self, axis: usize) -> u64 {
        self.shape[axis]
    }

    pub fn varies_along(&self, axis: usize) -> bool {
        self.shape[axis] > 1 && self.strides[axis] != 0
    }

    /// The first point of each line along `axis`.
    pub fn lines(&self, axis: usize) -> impl Iterator<Item = Point> + use<> {
        let mut starts = self.shape;
        starts[axis] = 1;
        (0..starts.iter().product()).map(move |index| unravel(index, &starts))
    }

    /// All elements along `axis` through `point`.
    pub fn line(&self, mut point: Point, axis: usize) -> Vec<f64> {
        point[axis] = 0;
        let (dtype, first, length) = (self.dtype(), self.index(point), self.shape[axis]);
        if dtype.block_len() > 1 {
            return self.blocks(point, axis).flat_map(|it| blocks::dequantize(dtype, it)).collect();
        }
        (0..length)
            .map(|k| {
                decode(dtype, &self.bytes[self.guard..], (first + k * self.strides[axis]) as usize)
            })
            .collect()
    }

    /// The blocks along `axis` through `point`.
    pub fn blocks(&self, mut point: Point, axis: usize) -> impl Iterator<Item = &[u8]> {
        point[axis] = 0;
        let length = self.shape[axis];
        let bytes =
            if length == 0 { &[] } else { &self.bytes[self.place(self.index(point), length)] };
        bytes.chunks(self.dtype().bytes(1) as usize)
    }

    /// The same bytes, as a smaller matrix.
    pub fn seen_as(&self, matrix: Matrix) -> Self {
        Self { matrix, shape: shape(&matrix), bytes: self.bytes.clone(), ..*self }
    }

    /// This output with the bytes that a call left, if it changed none but its elements.
    pub fn after_call(&self, bytes: Vec<u8>) -> Result<Self, String> {
        let mut runs = self.runs();
        runs.sort_unstable_by_key(|run| run.start);
        let mut from = 0;
        for run in runs.into_iter().chain(std::iter::once(self.bytes.len()..0)) {
            if let Some(at) = (from..run.start).find(|&at| bytes[at] != self.bytes[at]) {
                return Err(format!(
                    "was written outside its elements, at byte {}",
                    at as i64 - self.guard as i64
                ));
            }
            from = run.end;
        }
        Ok(Self { bytes, matrix: self.matrix, ..*self })
    }

    pub fn is_poison(&self, point: Point) -> bool {
        self.place(self.index(point), 1).all(|at| self.bytes[at] == POISON[at % 2])
    }

    /// Some elements that still look like poison.
    pub fn poisoned(&self) -> Vec<Point> {
        let rows = if self.matrix.span() == 0 { 0 } else { self.shape[..5].iter().product() };
        let first_in_row = |row: u64| {
            let start = unravel(row * self.shape[5], &self.shape);
            let (first, size) =
                (self.place(self.index(start), 1).start, self.dtype().bytes(1) as usize);
            let is_poison = |&col: &u64| {
                let at = first + (col * self.strides[5]) as usize * size;
                (at..at + size).all(|at| self.bytes[at] == POISON[at % 2])
            };
            (0..self.shape[5])
                .find(is_poison)
                .map(|col| unravel(row * self.shape[5] + col, &self.shape))
        };
        (0..rows).into_par_iter().filter_map(first_in_row).take_any(64).collect()
    }

    fn index(&self, point: Point) -> u64 {
        let along =
            |axis: usize| if self.shape[axis] == 1 { 0 } else { point[axis] * self.strides[axis] };
        self.offset + (0..6).map(along).sum::<u64>()
    }

    fn place(&self, index: u64, count: u64) -> Range<usize> {
        let [start, end] =
            [index, index + count].map(|index| self.guard + self.dtype().bytes(index) as usize);
        start..end
    }

    /// The stretches of bytes that its elements take.
    pub fn runs(&self) -> Vec<Range<usize>> {
        let (mut starts, mut length) = (self.shape, 1);
        while let Some(axis) = (0..6).find(|&axis| starts[axis] > 1 && self.strides[axis] == length)
        {
            length *= std::mem::replace(&mut starts[axis], 1);
        }
        (0..starts.iter().product())
            .map(|run| self.place(self.index(unravel(run, &starts)), length))
            .collect()
    }
}

fn unravel(mut index: u64, shape: &[u64; 6]) -> Point {
    let mut point = [0; 6];
    for axis in (0..6).rev() {
        (point[axis], index) = (index % shape[axis], index / shape[axis]);
    }
    point
}

/// How to draw the elements of an argument.
fn values(
    case: &Case,
    argument: Argument,
    dtype: DType,
) -> impl Fn(&mut Rng) -> f64 + Sync + use<> {
    let (least, most) = dtype.integer_range().unwrap_or_default();
    let owner_most =
        |of: Of| case.matrices[of as usize].dtype().integer_range().map_or(1, |(_, most)| most);
    let (low, high): (f64, f64) = match argument {
        Argument::Scale(Of::C) => (0.5, 2.0),
        Argument::Scale(of) => (0.5 / f64::from(owner_most(of)), 2.0 / f64::from(owner_most(of))),
        Argument::PostOp(_) if dtype.is_float() => (-2.0, 2.0),
        _ if dtype.integer_range().is_none() => (-1.0, 1.0),
        Argument::Matrix(_) | Argument::Sums => (least.max(-1000).into(), most.min(1000).into()),
        Argument::ZeroPoint(of) if of != Of::C => {
            (least.max(-owner_most(of)).into(), most.min(owner_most(of)).into())
        }
        _ => (least.max(-4).into(), 4.0),
    };
    // A post-op may divide by its operand.
    let (whole, not_zero) =
        (dtype.integer_range().is_some(), matches!(argument, Argument::PostOp(_)));
    move |rng| match if whole {
        rng.i32(low as i32..=high as i32).into()
    } else {
        low + (high - low) * rng.f64()
    } {
        value if not_zero && value.abs() < 0.25 => 1.0,
        value => value,
    }
}

/// Any codes, under factors that keep weights near 1.
fn random_block(dtype: DType, block: &mut [u8], draw: &mut impl FnMut() -> f64) {
    block.fill_with(|| (128.0 + 128.0 * draw()) as u8);
    let factors = [draw(), draw()].map(|drawn| (1.0 + 0.5 * drawn) / blocks::largest_code(dtype));
    blocks::set_factors(dtype, block, factors);
}

fn encode(dtype: DType, value: f64, bytes: &mut [u8]) {
    match dtype {
        DType::F32 => bytes.copy_from_slice(&(value as f32).to_le_bytes()),
        DType::F16 => bytes.copy_from_slice(&f16::from_f32(value as f32).to_le_bytes()),
        DType::BF16 => bytes.copy_from_slice(&bf16::from_f32(value as f32).to_le_bytes()),
        DType::S32 => bytes.copy_from_slice(&(value as i32).to_le_bytes()),
        _ => bytes[0] = value as i32 as u8,
    }
}

fn decode(dtype: DType, bytes: &[u8], index: usize) -> f64 {
    let nibble = || bytes[index / 2] >> (index % 2 * 4) & 15;
    match dtype {
        DType::F32 => f32::from_le_bytes(bytes.as_chunks().0[index]).into(),
        DType::F16 => f16::from_le_bytes(bytes.as_chunks().0[index]).to_f64(),
        DType::BF16 => bf16::from_le_bytes(bytes.as_chunks().0[index]).to_f64(),
        DType::S32 => i32::from_le_bytes(bytes.as_chunks().0[index]).into(),
        DType::S8 => bytes[index].cast_signed().into(),
        DType::U8 => bytes[index].into(),
        DType::U4 => nibble().into(),
        DType::S4 => f64::from(nibble()) - if nibble() < 8 { 0.0 } else { 16.0 },
        _ => unreachable!("{dtype} is read by lines"),
    }
}
