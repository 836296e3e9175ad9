//! A product in the one form that planning and recording work on.
//!
//! Every operand has a stride on each of seven axes: four of the batch, M, N and K. Exchanging A
//! and B, merging axes and cutting windows are then the same few lines for all operands.

mod check;
mod following;
mod gating;
mod grouping;
mod narrowing;
mod normalise;
mod overlap;
mod quantizing;
mod staging;
mod tables;
mod view;
mod window;

use std::fmt;

pub use following::Packing;
pub use gating::Twin;
pub use grouping::{STACK, Scheduler};
pub use narrowing::Original;
pub use quantizing::QUANTIZED_GROUP;
pub use staging::{Prepare, REPACK_NAMES, Rewrite, Staged};
pub use view::{Source, View};
pub use window::{Window, longest_line};

use crate::describe::{Argument, Axis, Gate, Grouping, Link, Math, Of};
use crate::format::DType;

/// A number for each of the seven axes.
pub type Extents = [u64; 7];

/// The batch axes come first, the innermost last.
pub const BATCH_AXES: usize = 4;
pub const M: usize = 4;
pub const N: usize = 5;
pub const K: usize = 6;

#[derive(Clone, Debug)]
pub struct Problem {
    /// The sizes as described: for a ranged axis, the largest.
    pub extents: Extents,
    /// Which of the description's ranges sets each axis.
    pub ranged: [Option<Axis>; 7],
    /// A, B and C, then the tables.
    pub views: Vec<View>,
    /// The second output, with the role of the matrix that it sums, in case a kernel fuses it.
    pub sums: Option<View>,
    pub gate: Option<Gate>,
    pub post_ops: Vec<Link>,
    pub beta: bool,
    pub math: Math,
    pub aliased: bool,
    /// Whether a row's bits must depend on nothing but that row and B.
    pub invariant: bool,
    /// For A and B, where the view is a copy in f16.
    pub originals: [Option<Original>; 2],
    /// Whether A is a copy in 8 bits, whose scales are the last table.
    pub has_quantized_copy: bool,
    /// Whether the table of C's scales is an output.
    pub computes_scales: bool,
    /// Whether the main kernel leaves the epilogue to a reduction, even if K is not split.
    pub defers_epilogue: bool,
    /// Whether even the naive kernel must leave it to a reduction.
    pub must_defer_epilogue: bool,
    pub grouping: Option<Grouping>,
    /// Whether a stage sorts the rows of a routed product by their matrices.
    pub sorts_rows: bool,
}

impl Problem {
    /// The index in `views` of the first table.
    pub const FIRST_TABLE: usize = 3;

    pub fn matrix(&self, of: Of) -> &View {
        &self.views[of as usize]
    }

    /// A and B.
    pub fn inputs(&self) -> &[View; 2] {
        self.views.first_chunk().expect("a problem has A and B")
    }

    /// All the operands but A, B, C and `sum_ab`.
    pub fn tables(&self) -> &[View] {
        &self.views[Self::FIRST_TABLE..]
    }

    pub fn table(&self, role: Argument) -> Option<&View> {
        self.tables().iter().find(|view| view.role == role)
    }

    /// The extents when the ranged axes have these sizes.
    pub fn sized(&self, sizes: [u64; 4]) -> Extents {
        std::array::from_fn(|axis| {
            self.ranged[axis]
                .map_or(self.extents[axis], |range| sizes[range as usize] * self.step(axis))
        })
    }

    /// What a size of this ranged axis must be a multiple of, to hold whole groups and blocks.
    pub fn granule(&self, range: Axis) -> u64 {
        let axes = (0..7).filter(|&axis| self.ranged[axis] == Some(range));
        let whole = || self.views.iter().filter(|view| !view.may_end_short);
        let groups = |axis: usize| {
            whole().map(move |view| lcm(view.groups[axis], self.step(axis)) / self.step(axis))
        };
        axes.flat_map(groups).fold(1, lcm)
    }

    /// Whether the GPU reads this size from a buffer.
    pub fn reads_size(&self, range: Axis) -> bool {
        self.table(Argument::Size(range)).is_some()
    }

    /// What one more of a call's size adds to an axis. Under routing, the size of M counts tokens, and under a gate,
    /// that of N counts pairs.
    pub fn step(&self, axis: usize) -> u64 {
        match axis {
            M => self.used(),
            N if self.gate.is_some() => 2,
            _ => 1,
        }
    }

    /// The widest vector of `view` along `axis` that one aligned load covers, in every window of
    /// `size` and for every size in a range.
    pub fn aligned_width(
        &self,
        view: &View,
        axis: usize,
        extents: &Extents,
        size: &Extents,
    ) -> u64 {
        let end = if matches!(view.source, Source::Scratch(_)) { 0 } else { self.extents[axis] };
        let end = match self.scheduler() {
            Scheduler::GroupedK { granule } if axis == K => end | u64::from(granule),
            _ => end,
        };
        view.aligned_width(axis, end | if size[axis] < extents[axis] { size[axis] } else { 0 })
    }

    /// Whether sums are exact integers.
    pub fn is_integer(&self) -> bool {
        let is_whole = |of: Of| self.matrix(of).dtype.is_integer() && !self.is_affine(of);
        !self.has_quantized_copy && is_whole(Of::A) && is_whole(Of::B)
    }

    /// Whether an input has offsets or float zero points.
    pub fn is_affine(&self, of: Of) -> bool {
        self.loop_tables(of).any(|it| it.role != Argument::Scale(of) && !it.dtype.is_integer())
    }

    /// Whether a call writes to this operand.
    pub fn writes(&self, argument: Argument) -> bool {
        match argument {
            Argument::C | Argument::Sums | Argument::Scratch => true,
            Argument::Scale(Of::C) => self.computes_scales,
            Argument::PostOp(index) => self.post_ops[index].stores(),
            _ => false,
        }
    }

    pub fn reads_c(&self) -> bool {
        self.beta || self.post_ops.iter().any(Link::reads_c)
    }

    /// The numbers of each post-op, and after them the gate's.
    pub fn numbers(&self) -> Vec<[f32; 2]> {
        let all = self.post_ops.iter().map(Link::numbers).chain(self.gate.map(Gate::numbers));
        all.map(Option::unwrap_or_default).collect()
    }

    /// The most operands in the caller's buffers that one kernel may bind as writable, and so may have to bind as one.
    pub fn writable_operands(&self) -> usize {
        let in_buffers = self.views.iter().filter(|view| matches!(view.source, Source::Buffer(_)));
        let writable =
            in_buffers.filter(|view| self.aliased || self.writes(view.role) || view.start > 0);
        usize::from(self.sums.is_some()) + writable.count()
    }

    /// The type of the accumulators that leave the main loop.
    pub fn accumulator_type(&self) -> DType {
        if self.is_integer() && self.k_group(false).is_none() { DType::S32 } else { DType::F32 }
    }

    /// Of an integer product: the longest length of K over which no scale changes, nor a zero point
    /// if those count. Other products scale each element, so they have no such limit.
    pub fn k_group(&self, zero_points: bool) -> Option<u64> {
        let counts = |view: &&View| match view.role {
            Argument::ZeroPoint(_) => zero_points,
            role => matches!(role, Argument::Scale(_)),
        };
        let groups = self.tables().iter().filter(counts).filter_map(|view| view.group(K));
        groups.reduce(gcd).filter(|_| self.is_integer())
    }

    /// The scales, zero points and offsets of A or B that the main loop applies.
    pub fn loop_tables(&self, of: Of) -> impl Iterator<Item = &View> {
        self.tables().iter().filter(move |view| {
            view.role.is_grouped() && view.role.owner() == of && view.in_main_loop()
        })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let batch = |values: &Extents| -> Vec<u64> {
            (0..BATCH_AXES)
                .filter(|&axis| self.extents[axis] != 1)
                .map(|axis| values[axis])
                .collect()
        };
        let [.., m, n, k] = self.extents;
        write!(f, "batch {:?}, M {m}, N {n}, K {k}", batch(&self.extents))?;
        for view in &self.views {
            let [.., m, n, k] = view.strides;
            write!(
                f,
                "\n  {}: {}, strides {:?} {m} {n} {k}",
                view.role,
                view.dtype,
                batch(&view.strides)
            )?;
            if view.groups != [1; 7] {
                write!(f, ", groups {:?}", &view.groups[M..])?;
            }
            match view.source {
                Source::Buffer(argument) if argument != view.role => {
                    write!(f, ", from {argument}")?
                }
                Source::Host(_) => write!(f, ", from the host")?,
                _ => {}
            }
        }
        Ok(())
    }
}

/// The product of the batch axes, saturating.
pub fn batches(extents: &Extents) -> u64 {
    extents[..BATCH_AXES].iter().copied().fold(1, u64::saturating_mul)
}

/// Whether C has no elements.
pub fn is_empty(extents: &Extents) -> bool {
    extents[..K].contains(&0)
}

pub fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The least common multiple, saturating.
pub fn lcm(a: u64, b: u64) -> u64 {
    if b == 1 { a } else { (a / gcd(a, b)).saturating_mul(b) }
}

/// The largest power of two that divides `x`, which is not zero.
pub fn power_of_two_in(x: u64) -> u64 {
    1 << x.trailing_zeros()
}
