//! Routed and grouped products. The matrices of their stack are the innermost batch axis, along which A and C
//! do not move where rows pick their matrices. Under routing, M counts a row for each token and expert.

use serde::{Deserialize, Serialize};

use super::check::{COLS, ROWS};
use super::{BATCH_AXES, Extents, K, M, Problem, lcm};
use crate::describe::{Argument, Axis, GemmDesc, Grouping, Link};
use crate::error::{Error, Result, within};

/// The axis of the stack.
pub const STACK: usize = BATCH_AXES - 1;

/// The sort has a workgroup for each matrix, which loops over the rows. A sum loops over a token's experts.
const MAX_MATRICES: u64 = 1 << 16;
const MAX_ROUTED_ROWS: u64 = 1 << 22;
const MAX_USED: u64 = 1 << 10;

/// How a kernel's workgroups find their tiles. Each has a file in `schedulers/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scheduler {
    Dense,
    /// Each row reads its own route.
    Routed,
    /// Rows are in groups, which are the caller's, or else those of a sort by their routes.
    GroupedRows {
        sorted: bool,
    },
    /// Groups cut K, on multiples of `granule`.
    GroupedK {
        granule: u32,
    },
}

impl Scheduler {
    /// Whether rows of A meet different matrices of B.
    pub fn picks_matrices(self) -> bool {
        matches!(self, Self::Routed | Self::GroupedRows { .. })
    }

    pub fn cuts_k(self) -> bool {
        matches!(self, Self::GroupedK { .. })
    }

    /// The rows of tiles in a launch over all the matrices, where tiles have `tile_m` of `m` rows.
    pub fn slots(self, m: u64, tile_m: u64, matrices: u64) -> u64 {
        match self {
            Self::Dense | Self::GroupedK { .. } => m.div_ceil(tile_m) * matrices,
            Self::Routed => m,
            Self::GroupedRows { .. } => m.min(m / tile_m + matrices),
        }
    }
}

impl Problem {
    /// That of its main kernel.
    pub fn scheduler(&self) -> Scheduler {
        match self.grouping {
            None => Scheduler::Dense,
            Some(Grouping::Routed { .. }) if !self.sorts_rows => Scheduler::Routed,
            Some(Grouping::Grouped(Axis::K)) => {
                let granule = self.views.iter().map(|view| view.groups[K]).fold(1, lcm);
                Scheduler::GroupedK { granule: granule.min(u32::MAX.into()) as u32 }
            }
            Some(_) => Scheduler::GroupedRows { sorted: self.sorts_rows },
        }
    }

    pub fn is_routed(&self) -> bool {
        matches!(self.grouping, Some(Grouping::Routed { .. }))
    }

    /// How many rows of the product a token has.
    pub fn used(&self) -> u64 {
        self.grouping.map_or(1, Grouping::used)
    }

    /// Whether each token's rows are summed.
    pub fn sums_rows(&self) -> bool {
        self.table(Argument::RouteWeights).is_some()
    }

    /// Whether its epilogue needs threads with one quad each, which only the naive kernel and the
    /// reduction have.
    pub fn needs_simple_epilogue(&self) -> bool {
        self.computes_scales || self.sums_rows()
    }

    /// The matrices that a window is expected to meet, and the rows of each, if rows pick them evenly.
    pub fn typical_batch_and_rows(&self, window: &Extents) -> [u64; 2] {
        let (m, matrices) = (window[M] as f64, self.extents[STACK] as f64);
        let met = match self.scheduler() {
            Scheduler::Routed => m,
            _ => {
                matrices
                    * (1.0
                        - (1.0 - self.used().min(window[M]) as f64 / matrices)
                            .max(0.0)
                            .powf(m / self.used() as f64))
            }
        };
        let share = window[STACK] as f64 / matrices;
        [met * share, m / met].map(|count| (count.round() as u64).max(1))
    }
}

/// Checks what a routed or grouped description needs, in place of the usual check of A·B's shape.
pub fn check_grouping(desc: &GemmDesc, grouping: Grouping) -> Result<()> {
    let [a, b, c] = &desc.matrices;
    let refuse = |argument, reason: &str| Err(Error::Shape { argument, reason: reason.into() });
    let stack = if desc.picks_matrices() { Argument::B } else { Argument::C };
    for (argument, matrix) in [(Argument::A, a), (Argument::B, b), (Argument::C, c)] {
        let batch_axes = if argument == stack { STACK } else { BATCH_AXES };
        if matrix.shape[..batch_axes].iter().any(|&extent| extent != 1) {
            return refuse(
                argument,
                &format!("only {stack} may have a batch axis here, and only one"),
            );
        }
    }
    let ([.., matrices, rows, _], used) = (desc.results().shape, desc.used());
    within("the number of matrices in a stack", matrices, MAX_MATRICES)?;
    if matches!(grouping, Grouping::Routed { .. }) {
        within("the number of experts that a token meets", used, MAX_USED)?;
        within("the number of tokens times their experts", rows, MAX_ROUTED_ROWS)?;
    }
    let has_sum_post_op = desc.post_ops.iter().any(Link::reads_c);
    match grouping {
        Grouping::Grouped(Axis::Batch | Axis::N) => {
            refuse(Argument::GroupEnds, "groups cut M or K")
        }
        _ if matrices == 0 => refuse(stack, "its stack is empty"),
        _ if used == 0 || !rows.is_multiple_of(used) => {
            refuse(Argument::C, &format!("its {rows} rows are not {used} for each token"))
        }
        _ if ![rows, rows / used].contains(&a.shape[ROWS]) => refuse(
            Argument::A,
            &format!(
                "it has {} rows, but C has {} tokens, with {rows} rows of results",
                a.shape[ROWS],
                rows / used
            ),
        ),
        _ if b.shape[ROWS..] != [a.shape[COLS], desc.columns_of_b()] => refuse(
            Argument::B,
            &format!(
                "its matrices must be {}×{}, to suit A and C",
                a.shape[COLS],
                desc.columns_of_b()
            ),
        ),
        _ if desc.sums.is_some() => refuse(Argument::Sums, "a routed or grouped product has none"),
        _ if desc.ranges[Axis::Batch as usize].is_some() => {
            Err(Error::Range { axis: Axis::Batch, reason: "is not for a stack".into() })
        }
        _ if desc.has(Argument::RouteWeights) && has_sum_post_op => refuse(
            Argument::C,
            "where rows are summed, its old value is added by beta, and by no post-op",
        ),
        Grouping::Grouped(Axis::K) if desc.has(Argument::Permutation) => {
            refuse(Argument::Permutation, "groups cut K")
        }
        _ if desc.picks_matrices() && a.dtype().is_blocks() && a.strides[COLS] != 1 => {
            refuse(Argument::A, "its rows pick their matrices, so its blocks must run along K")
        }
        _ => Ok(()),
    }
}
