//! Invariance: one order of summation serves a product, whatever its M and its batch.

use wgemm_catalog::{AlgorithmId, Limits, Rejection, Route as _};

use super::reservations::has_matrix_units;
use super::{Planner, Route};
use crate::describe::Of;
use crate::error::{Result, within};
use crate::kernels::mainloop::{Entry, Order};
use crate::problem::K;

/// How an invariant product is added up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Summation {
    pub order: Order,
    /// The fewest slices of K that entries with this order allow.
    pub slices: u32,
}

impl Planner {
    /// The fastest order that this device has for a product, given its direct route. Neither M, the
    /// batch nor a cost has any part in the answer.
    pub(super) fn summation(&self, direct: &Route, limits: &Limits) -> Result<Option<Summation>> {
        let problem = &direct.staged.problem;
        if !problem.invariant || direct.staged.extents[K] == 0 {
            return Ok(None);
        }
        // The stride between the elements of a row may follow M, so it must not decide where K is cut.
        for view in problem.views.iter().filter(|it| it.role.owner() == Of::A && it.strides[K] > 1)
        {
            let what = "in an invariant product, the span of a row of A in bytes";
            within(what, view.line_bytes(direct.staged.extents[K]), direct.longest_line())?;
        }

        let tensor_ops = limits.tensor_ops && has_matrix_units(self.capabilities());
        let limits = Limits { tensor_ops, ..*limits };
        let summation = |entry: &Entry| {
            let order = entry.payload.invariant_order(problem)?;
            let slices = direct.problem().sizes.k.div_ceil(entry.restrictions.max_k0) as u32;
            let id = AlgorithmId { entry: entry.id, slices, repacks: 0 };
            // Whether its partial sums fit is a matter of M.
            match self.score(direct, &limits, id) {
                Ok(_) | Err(Rejection::Split { .. } | Rejection::Scratch { .. }) => {
                    Some(Summation { order, slices })
                }
                Err(_) => None,
            }
        };
        Ok(self.entries().iter().filter_map(summation).min())
    }
}
