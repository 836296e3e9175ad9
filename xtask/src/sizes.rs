//! A case at smaller sizes, as a call within its ranges sees it.

use wgemm::{Argument, Axis, GateLayout, Matrix, Of, Sums, Table};

use crate::case::{Case, Sizes, owner, shape, strides};

impl Case {
    /// The size of an axis, as it is described. Under routing, that of M counts tokens.
    pub fn size(&self, axis: Axis) -> u64 {
        if axis == Axis::M {
            return self.result_rows() / self.used();
        }
        let argument = if axis == Axis::K { Argument::A } else { Argument::C };
        let matrix = &self.matrices[if axis == Axis::K { 0 } else { 2 }];
        self.index_of(axis, argument).map_or(1, |index| shape(matrix)[index])
    }

    /// What a size must be a multiple of, to hold whole groups and blocks.
    pub fn granule(&self, axis: Axis) -> u64 {
        let desc = self.desc();
        let groups = Vec::from_iter(desc.operands().filter_map(|(argument, table)| {
            let matrix = table.matrix();
            let index = self.index_of(axis, argument)?;
            Some(match (table, shape(&matrix)[index]) {
                (Table::Groups(..), _) | (_, 0 | 1) => 1,
                _ if strides(&matrix)[index] == 1 && matrix.dtype().block_len() > 1 => {
                    matrix.dtype().block_len()
                }
                (_, entries) => {
                    let in_halves = matches!(self.gating, Some((_, GateLayout::Halves)));
                    let has_halves = in_halves && axis == Axis::N && argument.up().is_some();
                    let entries = if has_halves { entries / 2 } else { entries };
                    (1..).find(|size| (size * entries).is_multiple_of(self.size(axis)))?
                }
            })
        }));
        let holds_all = |size: &u64| groups.iter().all(|group| size.is_multiple_of(*group));
        (1..=self.size(axis)).find(holds_all).unwrap_or(1)
    }

    /// The sizes of the calls that check it: the largest, and with ranges, the least and some between.
    pub fn calls(&self) -> Vec<Sizes> {
        let call = |sixteenths: u64| {
            Vec::from_iter(self.ranges.iter().map(|&(axis, least)| {
                let size = least + (self.size(axis).saturating_sub(least)) * sixteenths / 16;
                (axis, size.next_multiple_of(self.granule(axis)))
            }))
        };
        let mut calls = Vec::from([16, 11, 3, 0].map(call));
        calls.dedup();
        calls
    }

    /// What a buffer holds to give this size. Where it can, it is one that must be clamped or rounded.
    pub fn size_as_stored(&self, axis: Axis, size: u64) -> f64 {
        match size {
            _ if size == self.size(axis) => i32::MAX.into(),
            _ if self.ranges.contains(&(axis, size)) => -3.0,
            _ if axis == Axis::K => (size + self.granule(axis) - 1) as f64,
            _ => size as f64,
        }
    }

    /// The same operands, cut to `sizes`, with the strides that such a call has, and with no ranges.
    pub fn cut_to(&self, sizes: &Sizes) -> Self {
        let (from_buffers, from_host) =
            sizes.iter().partition(|(axis, _)| self.sizes_in_buffers.contains(axis));
        let mut packed = self.with_extents(&from_host);
        packed.matrices = [Of::A, Of::B, Of::C].map(|of| packed.desc().matrix(of));
        Self {
            ranges: Vec::new(),
            ..Self { following: [None; 3], ..packed }.with_extents(&from_buffers)
        }
    }

    /// The same operands with the same strides, cut to `sizes`.
    fn with_extents(&self, sizes: &Sizes) -> Self {
        let mut smaller = self.clone();
        for (argument, table) in self.desc().operands() {
            let (matrix, mut extents) = (table.matrix(), shape(&table.matrix()));
            for &(axis, size) in sizes {
                let Some(index) = self.index_of(axis, argument) else { continue };
                // An extent of 1 broadcasts, unless the axis is as short.
                if let (Table::Groups(_, groups), 4..) = (table, index) {
                    let whole = shape(&self.matrices[owner(argument) as usize])[index];
                    extents[index] =
                        (whole * size / self.size(axis).max(1)).div_ceil(groups[index - 4]);
                } else if extents[index] > 1 || self.size(axis) == 1 {
                    extents[index] = extents[index] * size / self.size(axis);
                }
            }
            let first = 6 - matrix.shape().len();
            let cut =
                Matrix::strided(matrix.dtype(), &extents[first..], &strides(&matrix)[first..]);
            smaller.set_matrix(argument, cut);
        }
        smaller
    }

    /// Which of an operand's six axes `axis` is.
    fn index_of(&self, axis: Axis, argument: Argument) -> Option<usize> {
        let last_two = match argument {
            Argument::Sums if self.sums == Some(Sums::RowsOfA) => [Some(Axis::M), None],
            Argument::Sums => [None, Some(Axis::N)],
            _ => match owner(argument) {
                Of::A => [Some(Axis::M), Some(Axis::K)],
                Of::B => [Some(Axis::K), Some(Axis::N)],
                Of::C => [Some(Axis::M), Some(Axis::N)],
            },
        };
        let rank = self.matrices[2].shape().len();
        let batch = (axis == Axis::Batch && rank > 2).then_some(6 - rank);
        batch.or(last_two.iter().position(|it| *it == Some(axis)).map(|index| 4 + index))
    }
}
