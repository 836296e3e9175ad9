//! Gated products. N counts two columns for each of C's: a gate's, and then an up column. So main loops know
//! nothing of gates, and each quad that they yield is two elements of C.
//!
//! What follows the gate has a group for each pair of columns. So has each operand before it, unless its columns
//! are interleaved already. Its *twin* then has the up columns.

use serde::{Deserialize, Serialize};

use super::check::{COLS, MAX_EXTENT, ROWS, block_axis};
use super::{N, Problem, Source, View};
use crate::describe::{Argument, GateLayout, GemmDesc, Of, Table};
use crate::error::{Error, Result, within};

/// Where the up columns of an operand lie, with the units from its gates to them if they are in the same buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Twin<Distance = u64> {
    /// It has none, or they are among its own.
    None,
    /// In its own binding.
    Near(Distance),
    /// In another view, with a binding of its own. A thread that may need either loads from both, which is slower.
    Apart(Distance),
}

impl Twin {
    pub fn distance(self) -> u64 {
        match self {
            Self::None => 0,
            Self::Near(distance) | Self::Apart(distance) => distance,
        }
    }

    /// What it adds to the span of its operand.
    pub fn reach(self) -> u64 {
        if let Self::Near(distance) = self { distance } else { 0 }
    }

    /// All that a kernel's text takes from it.
    pub fn kind(self) -> Twin<()> {
        match self {
            Self::None => Twin::None,
            Self::Near(_) => Twin::Near(()),
            Self::Apart(_) => Twin::Apart(()),
        }
    }
}

impl Problem {
    /// Turns the product that `desc` would be without its gate into the gated one.
    pub(super) fn pair_columns(&mut self, desc: &GemmDesc, layout: GateLayout) {
        self.extents[N] *= 2;
        let mut twins = Vec::new();
        for view in self.views.iter_mut().filter(|view| view.role.owner() != Of::A) {
            if view.role.up().is_some() && layout == GateLayout::Interleaved {
                continue;
            }
            let half = view.reach(N, desc.matrices[2].shape[COLS]);
            view.groups[N] *= if view.strides[N] == 0 { 1 } else { 2 };
            let Some(role) = view.role.up().filter(|_| view.is_bound()) else { continue };
            if layout == GateLayout::TwoMatrices {
                twins.push(View { role, source: Source::Buffer(role), ..*view });
                view.twin = Twin::Apart(0);
            } else if half > 0 {
                view.twin = Twin::Near(half);
            }
        }
        self.views.extend(twins);
    }

    /// Gives each half of an operand a view of its own, where one binding of `room` bytes might not hold both.
    pub fn part_halves(&mut self, room: u64) {
        let mut twins = Vec::new();
        for view in &mut self.views {
            if let (Twin::Near(start), Some(role)) = (view.twin, view.role.up())
                && start.saturating_mul(view.dtype.unit_bits()) / 8 > room / 2
            {
                twins.push(View { role, start, twin: Twin::None, ..*view });
                view.twin = Twin::Apart(start);
            }
        }
        self.views.extend(twins);
    }
}

pub fn check_gating(desc: &GemmDesc) -> Result<()> {
    let Some(layout) = desc.gate_layout() else { return Ok(()) };
    let [_, b, c] = &desc.matrices;
    let refuse = |argument, reason: &str| Err(Error::Shape { argument, reason: reason.into() });
    within("N of a gated product", c.shape[COLS], MAX_EXTENT / 2)?;
    if desc.sums.is_some() {
        return refuse(Argument::Sums, "a gated product has none");
    }
    if layout != GateLayout::Interleaved && b.dtype().is_blocks() && block_axis(b, ROWS) != ROWS {
        return refuse(
            Argument::B,
            "its blocks must run along K, unless its gates are interleaved",
        );
    }
    let follows_sizes = |(argument, table): &(Argument, Table)| {
        argument.up().is_some() && table.matrix().line_multiple.is_some()
    };
    if let Some((argument, _)) =
        desc.described_operands().find(follows_sizes).filter(|_| layout == GateLayout::Halves)
    {
        return refuse(
            argument,
            "its halves stay where they are described, so its strides cannot follow the sizes",
        );
    }
    let straddles_halves = |(argument, table): &&(Argument, Table)| {
        argument.owner() == Of::B && !c.shape[COLS].is_multiple_of(table.groups(b)[1])
    };
    match desc.tables.iter().find(straddles_halves).filter(|_| layout == GateLayout::Halves) {
        Some(&(argument, _)) => {
            refuse(argument, "one of its groups has both gates' columns and up columns")
        }
        None => Ok(()),
    }
}
