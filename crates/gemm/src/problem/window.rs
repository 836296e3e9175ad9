//! Cutting a product into windows, each of which fits the device's bindings.

use std::ops::Range;

use super::{Extents, K, Problem, STACK, View, gcd, lcm};
use crate::describe::Argument;
use crate::error::{Error, Result};

/// Cuts along a contiguous axis stay on multiples of this where they can, to keep wide loads.
const GRANULE: u64 = 256;

/// A box of a problem: where it starts on each axis, and how far it reaches.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub start: Extents,
    pub extents: Extents,
}

impl Window {
    pub fn whole(extents: Extents) -> Self {
        Self { start: [0; 7], extents }
    }

    /// How many windows of `size` cover `extents` on these axes, saturating.
    pub fn count(extents: &Extents, size: &Extents, axes: impl Iterator<Item = usize>) -> u64 {
        axes.map(|axis| extents[axis].div_ceil(size[axis].max(1))).fold(1, u64::saturating_mul)
    }

    /// This window cut along `axes` into windows of at most `size`.
    pub fn cut(self, size: &Extents, axes: Range<usize>) -> impl Iterator<Item = Self> {
        let uncut = axes.clone().all(|axis| self.extents[axis] <= size[axis]);
        let count = if uncut { 1 } else { Self::count(&self.extents, size, axes.clone()) };
        (0..count).map(move |mut index| {
            let mut window = self;
            for axis in axes.clone().rev().filter(|_| !uncut) {
                let count = self.extents[axis].div_ceil(size[axis]);
                let start = index % count * size[axis];
                window.start[axis] += start;
                window.extents[axis] = size[axis].min(self.extents[axis] - start);
                index /= count;
            }
            window
        })
    }
}

/// A line along K that spans more bytes than this leaves room for only slivers of the other axes.
pub fn longest_line(room: u64) -> u64 {
    room - room / 16
}

impl Problem {
    /// The largest windows of `extents` in which each operand spans at most `room` bytes, as do the
    /// `gathered` ones together. Cutting K needs scratch, so it is cut only past [`longest_line`].
    pub fn fit(&self, extents: &Extents, room: u64, gathered: &[usize]) -> Result<Extents> {
        let mut size = *extents;
        loop {
            let bytes = |view: &&View| view.bytes(&self.bound_part(view, &size));
            let in_buffers = self.views.iter().filter(|view| view.is_bound());
            let too_large =
                in_buffers.max_by_key(bytes).filter(|view| bytes(view) > room).or_else(|| {
                    let largest = gathered.iter().map(|&i| &self.views[i]).max_by_key(bytes);
                    largest.filter(|_| self.gathered_bytes(&size, gathered) > room)
                });
            // Whether one such line fits would depend on how many there are.
            let has_long_lines = |view: &&View| view.line_bytes(size[K]) > longest_line(room);
            let too_long = self.views.iter().filter(|_| self.invariant).find(has_long_lines);
            let Some(view) = too_long.or(too_large) else { return Ok(size) };

            let is_cut = |axis: usize| self.bound_part(view, &[0; 7])[axis] == 0;
            let reach = |&axis: &usize| {
                view.reach(axis, size[axis].saturating_sub(1) * u64::from(is_cut(axis)))
            };
            let axes = if has_long_lines(&view) { K..K + 1 } else { 0..K };
            match self.cuts(&size, axes).max_by_key(|(axis, _)| reach(axis)) {
                Some((axis, shorter)) => size[axis] = shorter,
                None => {
                    let name = view.argument().unwrap_or(view.role);
                    let what =
                        format!("the least part of {name} that a kernel must bind, in bytes,");
                    return Err(Error::Limit { what, value: bytes(&view), limit: room });
                }
            }
        }
    }

    /// The scratch that holds these operands' parts of one window, in whole words wherever they start.
    pub fn gathered_bytes(&self, size: &Extents, gathered: &[usize]) -> u64 {
        gathered
            .iter()
            .map(|&i| {
                self.views[i].bytes(&self.bound_part(&self.views[i], size)).next_multiple_of(4) + 4
            })
            .sum()
    }

    /// How much of a view is bound in windows of `size`. Where rows pick their matrices, one reduction follows
    /// the windows of the whole stack. Any window may need the ends of earlier groups.
    fn bound_part(&self, view: &View, size: &Extents) -> Extents {
        let is_of_epilogue = self.scheduler().picks_matrices() && !view.in_main_loop();
        let mut part = *size;
        if is_of_epilogue || view.role == Argument::GroupEnds {
            part[STACK] = self.extents[STACK];
        }
        part
    }

    /// Those of `axes` along which a window of `size` can be shortened, each with its shorter length.
    pub fn cuts(&self, size: &Extents, axes: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
        axes.filter_map(|axis| Some((axis, self.shorter(axis, size[axis])?)))
    }

    /// About half of `length`, such that no window holds part of one group and part of another.
    /// Blocks, tokens, gated pairs, groups whose scale is computed and a K that is permuted are never cut.
    fn shorter(&self, axis: usize, length: u64) -> Option<u64> {
        let groups = || self.views.iter().filter_map(|view| view.group(axis));
        let whole_groups = groups().fold(self.step(axis), lcm);
        let granules = [lcm(whole_groups, GRANULE), whole_groups].into_iter();
        let mut halves =
            granules.filter_map(|granule| length.div_ceil(2).checked_next_multiple_of(granule));

        let inside_groups = groups().filter(|&group| group > 1).fold(length, gcd);
        let divisors = [inside_groups, if length.is_multiple_of(2) { length / 2 } else { 1 }];
        let uncut = |view: &View| match view.role {
            Argument::Permutation if axis == K => length,
            role if view.dtype.is_blocks() || self.writes(role) => view.groups[axis],
            _ => 1,
        };
        // The caller's groups along K are rounded to whole groups of the tables, which one window must see whole.
        let keeps_groups = axis == K && self.scheduler().cuts_k();
        let least = if keeps_groups { whole_groups } else { self.step(axis) };
        let block = self.views.iter().map(uncut).fold(least, lcm);
        let lines_up = |shorter: u64| {
            groups().all(|it| shorter.is_multiple_of(it) || it.is_multiple_of(shorter))
        };
        let fits =
            |&shorter: &u64| shorter < length && shorter.is_multiple_of(block) && lines_up(shorter);
        halves.find(fits).or(divisors.into_iter().find(fits))
    }
}
