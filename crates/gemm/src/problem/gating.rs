//! Gated products. N counts two columns for each of C's: a gate's, and then an up column. So main loops know
//! nothing of gates, and each quad that they yield is two elements of C.
//!
//! What follows the gate has a group for each pair of columns. So has each operand before it, unless its columns
//! are interleaved already. A *twin* of that operand then has the up columns.

use super::check::{COLS, MAX_EXTENT, ROWS, block_axis};
use super::{N, Problem, Source, View};
use crate::describe::{Argument, GateLayout, GemmDesc, Of, Table};
use crate::error::{Error, Result, within};

impl Problem {
    /// The view of an operand's up columns, if those lie apart from its gates'.
    pub fn twin(&self, view: &View) -> Option<&View> {
        self.table(view.role.up().filter(|_| self.gate.is_some())?)
    }

    /// Turns the product that `desc` would be without its gate into the gated one.
    pub(super) fn pair_columns(&mut self, desc: &GemmDesc, layout: GateLayout) {
        self.extents[N] *= 2;
        let mut twins = Vec::new();
        for view in self.views.iter_mut().filter(|view| view.role.owner() != Of::A) {
            let is_before_gate = view.role.up().is_some();
            if is_before_gate && layout == GateLayout::Interleaved {
                continue;
            }
            let start = view.reach(N, desc.matrices[2].shape[COLS]);
            view.groups[N] *= if view.strides[N] == 0 { 1 } else { 2 };
            let Some(role) = view.role.up().filter(|_| view.is_bound()) else { continue };
            match layout {
                GateLayout::TwoMatrices => {
                    twins.push(View { role, source: Source::Buffer(role), ..*view })
                }
                _ if start > 0 => twins.push(View { role, start, aligned: false, ..*view }),
                // Its one column serves both.
                _ => {}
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
