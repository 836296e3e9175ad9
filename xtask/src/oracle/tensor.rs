//! An operand's bytes: making them, reading elements, and checking what lies between elements.

use std::ops::Range;

use rayon::prelude::*;
use wgemm::{Argument, DType, Matrix, Table};

use super::product::Point;
use super::{blocks, element, random};
use crate::case::{Case, gate_of, shape, strides};

/// The bytes before and after an output, which must not change.
pub const GUARD: usize = 256;
/// The same in one buffer, where the bindings of neighbours should overlap.
const TIGHT_GUARD: usize = 16;

/// NaN in every float type of 16 bits or more, and none that a GPU makes.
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
    /// Of a table that states them, the rows and columns in a group.
    groups: Option<[u64; 2]>,
}

impl Tensor {
    /// Random elements that suit `argument`, with poison around and between them. An output that
    /// is not read is all poison.
    pub fn random(case: &Case, argument: Argument, table: Table, seed: u64) -> Self {
        let (matrix, dtype) = (table.matrix(), table.matrix().dtype());
        let guard = match case.writes(argument) {
            true if case.one_buffer => TIGHT_GUARD,
            true => GUARD,
            false => 0,
        };
        let offset = if let Argument::Matrix(of) = gate_of(argument) {
            case.offsets[of as usize]
        } else {
            0
        };
        // A resizable call takes only whole 16 bytes of an operand whose strides follow its sizes.
        let word = if case.following == [None; 3] { 4 } else { 16 };
        let length = 2 * guard
            + (dtype.bytes(offset + matrix.span()) as usize).max(1).next_multiple_of(word);
        let poisoned = Self {
            matrix,
            bytes: POISON.repeat(length / 2),
            guard,
            offset,
            shape: shape(&matrix),
            strides: strides(&matrix),
            groups: if let Table::Groups(_, sizes) = table { Some(sizes) } else { None },
        };
        let is_read = match argument {
            Argument::C => case.reads_c(),
            Argument::Sums => case.beta != 0.0,
            _ => !case.writes(argument),
        };
        if !is_read {
            return poisoned;
        }

        let mut bytes = poisoned.bytes.clone();
        random::fill(case, gate_of(argument), dtype, seed, &mut bytes[guard..]);
        // Only floats have a NaN to put between their elements.
        if dtype.is_float() || matches!(dtype, DType::F8E4M3 | DType::F8E5M2) || guard > 0 {
            bytes = poisoned.with_elements_of(&bytes);
        }
        Self { bytes, ..poisoned }
    }

    pub fn dtype(&self) -> DType {
        self.matrix.dtype()
    }

    /// The element at `point`. Axes of extent 1 broadcast.
    pub fn get(&self, point: Point) -> f64 {
        self.get_as(point, self.dtype())
    }

    /// The bits of an element that is not in a block.
    pub fn bits(&self, point: Point) -> u32 {
        self.element(&self.bytes, self.index(point))
    }

    pub fn get_as(&self, point: Point, dtype: DType) -> f64 {
        element::decode(dtype, self.bits(point))
    }

    /// This table's entry for the element of `owner` at `point`.
    pub fn get_for(&self, mut point: Point, owner: &Matrix) -> f64 {
        for axis in (4..6).filter(|&axis| self.shape[axis] > 1) {
            point[axis] /= self.group(axis, owner);
        }
        self.get(point)
    }

    /// How many neighbours of `owner` share an entry of this table, along one of the last two axes.
    pub fn group(&self, axis: usize, owner: &Matrix) -> u64 {
        self.groups.map_or_else(|| shape(owner)[axis] / self.shape[axis], |sizes| sizes[axis - 4])
    }

    /// Changes an element that is not in a block.
    pub fn set(&mut self, point: Point, value: f64) {
        let (dtype, index) = (self.dtype(), self.index(point) as usize);
        element::write(dtype, &mut self.bytes[self.guard..], index, element::encode(dtype, value));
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

    /// The axis along which any blocks run. It is `k_axis` unless only the other is contiguous.
    pub fn block_axis(&self, k_axis: usize) -> usize {
        let is_contiguous = |axis: usize| self.shape[axis] > 1 && self.strides[axis] == 1;
        let is_across = self.dtype().block_len() > 1 && !is_contiguous(k_axis);
        if is_across && is_contiguous(9 - k_axis) { 9 - k_axis } else { k_axis }
    }

    /// All elements along `axis` through `point`.
    pub fn line(&self, mut point: Point, axis: usize) -> Vec<f64> {
        if self.dtype().block_len() > 1 {
            return self.line_of_blocks(point, axis, blocks::dequantize);
        }
        point[axis] = 0;
        let indices = (0..self.shape[axis]).map(|k| self.index(point) + k * self.strides[axis]);
        indices.map(|it| element::decode(self.dtype(), self.element(&self.bytes, it))).collect()
    }

    /// The same for blocks, where `expand` gives a number for each weight of a block.
    pub fn line_of_blocks(
        &self,
        mut point: Point,
        axis: usize,
        expand: fn(DType, &[u8]) -> Vec<f64>,
    ) -> Vec<f64> {
        let (along, length) = (self.block_axis(axis), self.dtype().block_len());
        let mut line = Vec::new();
        while (line.len() as u64) < self.shape[axis] {
            point[axis] = line.len() as u64;
            let place = point[along] % length;
            let block = &self.bytes[self.place(self.index(point) - place, length)];
            let numbers = expand(self.dtype(), block);
            line.extend(if along == axis { &numbers } else { &numbers[place as usize..][..1] });
        }
        line
    }

    /// The same elements, as a smaller matrix. They move only if that has other strides.
    pub fn seen_as(&self, matrix: Matrix) -> Self {
        let mut smaller = Self {
            matrix,
            shape: shape(&matrix),
            strides: strides(&matrix),
            bytes: self.bytes.clone(),
            ..*self
        };
        if smaller.strides != self.strides {
            smaller.bytes = POISON.repeat(self.bytes.len() / 2);
            for point in
                (0..smaller.shape.iter().product()).map(|index| unravel(index, &shape(&matrix)))
            {
                let index = smaller.index(point) as usize;
                element::write(
                    self.dtype(),
                    &mut smaller.bytes[self.guard..],
                    index,
                    self.bits(point),
                );
            }
        }
        smaller
    }

    /// This output with the bytes that a call left, if it changed none but its elements.
    pub fn after_call(&self, bytes: Vec<u8>) -> Result<Self, String> {
        let expected = self.with_elements_of(&bytes);
        match bytes.iter().zip(expected).position(|(&got, expected)| got != expected) {
            Some(at) => Err(format!(
                "was written outside its elements, at byte {}",
                at as i64 - self.guard as i64
            )),
            None => Ok(Self { bytes, ..*self }),
        }
    }

    /// Its bytes, with each of its elements taken from the same place in `source`.
    pub fn with_elements_of(&self, source: &[u8]) -> Vec<u8> {
        let (dtype, mut bytes) = (self.dtype(), self.bytes.clone());
        for run in self.runs() {
            if dtype.block_len() == 1 && element::bits(dtype) < 8 {
                for index in run {
                    let element = self.element(source, index);
                    element::write(dtype, &mut bytes[self.guard..], index as usize, element);
                }
            } else {
                let place = self.place(run.start, run.end - run.start);
                bytes[place.clone()].copy_from_slice(&source[place]);
            }
        }
        bytes
    }

    pub fn is_poison(&self, point: Point) -> bool {
        self.is_poison_at(self.index(point))
    }

    /// Some elements that still look like poison.
    pub fn poisoned(&self) -> Vec<Point> {
        let rows = if self.matrix.span() == 0 { 0 } else { self.shape[..5].iter().product() };
        let first_in_row = |row: u64| {
            let first = self.index(unravel(row * self.shape[5], &self.shape));
            (0..self.shape[5])
                .find(|col| self.is_poison_at(first + col * self.strides[5]))
                .map(|col| unravel(row * self.shape[5] + col, &self.shape))
        };
        (0..rows).into_par_iter().filter_map(first_in_row).take_any(64).collect()
    }

    fn is_poison_at(&self, index: u64) -> bool {
        let (dtype, [first, second]) = (self.dtype(), POISON);
        let lane = index as usize % (32 / element::bits(dtype));
        self.element(&self.bytes, index)
            == element::read(dtype, &[first, second, first, second], lane)
    }

    /// The bits at `index` of bytes that are laid out as this tensor's.
    fn element(&self, bytes: &[u8], index: u64) -> u32 {
        element::read(self.dtype(), &bytes[self.guard..], index as usize)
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

    /// The stretches of indices that its elements take.
    fn runs(&self) -> impl Iterator<Item = Range<u64>> {
        let (mut starts, mut length) = (self.shape, 1);
        while let Some(axis) = (0..6).find(|&axis| starts[axis] > 1 && self.strides[axis] == length)
        {
            length *= std::mem::replace(&mut starts[axis], 1);
        }
        let firsts = (0..starts.iter().product()).map(move |run| self.index(unravel(run, &starts)));
        firsts.map(move |first| first..first + length)
    }
}

fn unravel(mut index: u64, shape: &[u64; 6]) -> Point {
    let mut point = [0; 6];
    for axis in (0..6).rev() {
        (point[axis], index) = (index % shape[axis], index / shape[axis]);
    }
    point
}
