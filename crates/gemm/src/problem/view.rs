//! One operand of a normalised problem.

use super::{BATCH_AXES, Extents, K, M, N, Packing, Twin, power_of_two_in};
use crate::describe::{Argument, Of, ScratchKey};
use crate::format::{Codebook, DType};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    /// What it is to the kernel. After A and B are exchanged, this differs from its source.
    pub role: Argument,
    pub source: Source,
    pub dtype: DType,
    /// The units from the start of its source to its own.
    pub start: u64,
    /// In [`DType::unit_bits`]; zero on every axis along which it does not vary.
    pub strides: Extents,
    /// How many neighbours along each axis share an entry, or a block.
    pub groups: Extents,
    pub twin: Twin,
    /// Only an operand whose strides follow the sizes has this.
    pub packing: Option<Packing>,
    /// Whether it starts on a 16-byte boundary.
    pub aligned: bool,
    /// Of a table: whether its last group along an axis may be short.
    pub may_end_short: bool,
    /// Of a scale: whether an offset is added after it, so that it cannot wait for the epilogue.
    pub precedes_offset: bool,
    /// Of an input: whether it is read through the problem's permutation of K.
    pub is_permuted: bool,
    /// Of A: whether a tile's rows may start anywhere in it, so that no vector runs across them.
    pub has_picked_rows: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Buffer(Argument),
    Host(Argument),
    /// Written by an earlier stage, with lines padded to whole loads.
    Scratch(ScratchKey),
    /// Nothing is stored: an entry's place is its value.
    Place,
    /// The plan's buffer for the grid of an indirect dispatch.
    Grid,
    /// The plan's constant 1.
    One,
    Codebook {
        codebook: Codebook,
        in_halves: bool,
    },
}

impl View {
    /// One aligned element.
    pub fn scalar(role: Argument, source: Source, dtype: DType) -> Self {
        Self {
            role,
            source,
            dtype,
            start: 0,
            strides: [0; 7],
            groups: [1; 7],
            twin: Twin::None,
            packing: None,
            aligned: true,
            may_end_short: false,
            precedes_offset: false,
            is_permuted: false,
            has_picked_rows: false,
        }
    }

    /// An aligned view of scratch, dense over `axes`, innermost first, with each line padded to a
    /// multiple of `pad`. Also gives its length in elements.
    pub fn packed(
        role: Argument,
        key: ScratchKey,
        dtype: DType,
        extents: &Extents,
        axes: &[usize],
        pad: u64,
    ) -> (Self, u64) {
        let (mut strides, mut length) = ([0; 7], 1u64);
        for (i, axis) in axes.iter().copied().chain((0..BATCH_AXES).rev()).enumerate() {
            strides[axis] = if i < axes.len() || extents[axis] > 1 { length } else { 0 };
            length =
                length.saturating_mul(extents[axis].next_multiple_of(if i == 0 { pad } else { 1 }));
        }
        (Self { strides, ..Self::scalar(role, Source::Scratch(key), dtype) }, length)
    }

    /// The caller's name for it, if it is the caller's. After A and B are exchanged, that is not its role.
    pub fn argument(&self) -> Option<Argument> {
        match self.source {
            Source::Buffer(argument) | Source::Host(argument) => Some(argument),
            Source::Scratch(_)
            | Source::Place
            | Source::Grid
            | Source::One
            | Source::Codebook { .. } => None,
        }
    }

    /// The axes of its rows and columns as kernels see them: B is seen as [N, K].
    pub fn axes(&self) -> [usize; 2] {
        match self.role.owner() {
            Of::A => [M, K],
            Of::B => [N, K],
            Of::C => [M, N],
        }
    }

    /// The length of a group along `axis`, if the view varies along it.
    pub fn group(&self, axis: usize) -> Option<u64> {
        (self.strides[axis] != 0).then_some(self.groups[axis])
    }

    pub fn is_from_host(&self) -> bool {
        matches!(self.source, Source::Host(_))
    }

    /// Whether it lies in a buffer.
    pub fn is_bound(&self) -> bool {
        !matches!(self.source, Source::Host(_) | Source::Place)
    }

    /// Whether the main loop reads it. Scales that are constant along K wait for the epilogue.
    pub fn in_main_loop(&self) -> bool {
        match self.role.gate() {
            Argument::Matrix(of) | Argument::ZeroPoint(of) | Argument::Offset(of) => of != Of::C,
            Argument::Permutation | Argument::Routes | Argument::GroupEnds | Argument::Size(_) => {
                true
            }
            _ => self.strides[K] != 0 || self.precedes_offset,
        }
    }

    /// Of A or B: whether neighbours along K lie closer than neighbours along the other axis.
    pub fn is_k_major(&self) -> bool {
        let [outer, k] = self.axes().map(|axis| self.strides[axis]);
        match self.dtype.is_blocks() {
            _ if self.has_picked_rows => true,
            true => self.groups[self.axes()[0]] < self.dtype.block_len(),
            false => outer == 0 || if k == 0 { outer != 1 } else { k <= outer },
        }
    }

    /// Of A or B: the axis along which its neighbours lie closest, and any blocks run.
    pub fn major_axis(&self) -> usize {
        self.axes()[usize::from(self.is_k_major())]
    }

    /// The distance from its first entry to the entry at `point`, saturating.
    #[inline]
    pub fn offset(&self, point: &Extents) -> u64 {
        let axes = (0..7).filter(|&axis| point[axis] != 0);
        axes.map(|axis| self.reach(axis, point[axis])).fold(0, u64::saturating_add)
    }

    /// The distance to the entry at `index` along one axis, saturating.
    pub fn reach(&self, axis: usize, index: u64) -> u64 {
        let entry = if self.groups[axis] == 1 { index } else { index / self.groups[axis] };
        entry.saturating_mul(self.strides[axis])
    }

    /// The units from its first entry to the end of its last, saturating.
    #[inline]
    pub fn span(&self, extents: &Extents) -> u64 {
        let [rows, cols] = self.axes();
        if extents[..BATCH_AXES].contains(&0) || extents[rows] == 0 || extents[cols] == 0 {
            return 0;
        }
        let last = extents.map(|extent| extent.saturating_sub(1));
        self.offset(&last)
            .saturating_add(self.twin.reach())
            .saturating_add(self.dtype.block_units())
    }

    pub fn bytes(&self, extents: &Extents) -> u64 {
        self.span(extents).saturating_mul(self.dtype.unit_bits()).div_ceil(8)
    }

    /// The bytes that one of its lines spans, for `k` elements along K.
    pub fn line_bytes(&self, k: u64) -> u64 {
        self.bytes(&std::array::from_fn(|axis| if axis == K { k } else { 1 }))
    }

    /// The widest vector along `axis` that one aligned load or store covers everywhere, in elements.
    /// `cuts` is the bitwise OR of the places where that axis ends or is cut. An element that a gated pair
    /// shares counts as two.
    pub fn aligned_width(&self, axis: usize, cuts: u64) -> u64 {
        if !self.aligned || self.strides[axis] != 1 || self.dtype.is_blocks() || self.is_permuted {
            return 1;
        }
        let others = (0..7).filter(|&other| other != axis).map(|other| self.strides[other]);
        let (sharing, widest) = (self.groups[axis], self.dtype.widest_vector());
        let padding = self.packing.map_or(0, |packing| packing.line_multiple);
        let ends = others
            .fold(widest | padding | self.twin.distance() | (cuts / sharing), |all, stride| {
                all | stride
            });
        (power_of_two_in(ends) * sharing).min(widest)
    }
}
