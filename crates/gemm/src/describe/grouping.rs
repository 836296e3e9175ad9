//! Products in which a buffer says which matrix of B each part of A meets.

use super::{Argument, Axis, GemmDesc, Matrix};
use crate::format::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// Each token meets `used` matrices, and so has that many rows of the product.
    Routed { used: u64 },
    /// Groups cut this axis, which a sound description has as M or K.
    Grouped(Axis),
}

impl Grouping {
    pub fn used(self) -> u64 {
        match self {
            Self::Routed { used } => used,
            Self::Grouped(_) => 1,
        }
    }
}

impl GemmDesc {
    /// Makes it a mixture of experts, as ggml's `mul_mat_id`. B is a stack `[experts, K, N]`, and each call
    /// gives `[tokens, used]` indices into it, as s32, with [`GemmArgs::routes`](crate::GemmArgs::routes).
    ///
    /// C has a row for each index. So has A, or else it has one for each token. B's tables, the bias and
    /// post-ops' operands may have the axis of experts. An index that names no expert leaves its row of C
    /// as it was. A range of M counts tokens.
    ///
    /// ```
    /// use wgemm::{DType::*, GemmDesc, Matrix};
    ///
    /// // 16 tokens each meet 8 of 128 experts.
    /// let experts = Matrix::new(Q4K, [128, 768, 2048]).transposed();
    /// let desc = GemmDesc::new(Matrix::new(F16, [16, 2048]), experts, Matrix::new(F16, [16 * 8, 768]))
    ///     .routed(8)
    ///     .bias(Matrix::new(F32, [128, 1, 768]));
    /// ```
    pub fn routed(self, used: u64) -> Self {
        let rows = self.matrices[2].shape[4];
        self.with_grouping(Grouping::Routed { used }, Argument::Routes, [rows, 1])
    }

    /// As [`Self::routed`], but C has one row for each token. That is the sum, in the order of its indices, of
    /// each expert's result times a weight of this type, which each call gives as `[tokens, used]` with
    /// [`GemmArgs::route_weights`](crate::GemmArgs::route_weights).
    ///
    /// The bias and the post-ops come before the sum. Beta times the old C, and C's own scales, come after
    /// it. An index that names no expert adds nothing.
    pub fn routed_and_summed(self, used: u64, weights: DType) -> Self {
        let shape = [self.matrices[2].shape[4].saturating_mul(used), 1];
        self.with_grouping(Grouping::Routed { used }, Argument::Routes, shape)
            .table(Argument::RouteWeights, Matrix::new(weights, shape).into())
    }

    /// Cuts M or K into groups, as PyTorch's `_grouped_mm` does. Each call gives where each group ends, as
    /// s32, with [`GemmArgs::group_ends`](crate::GemmArgs::group_ends). The first starts at zero.
    ///
    /// - Along M, B is a stack `[groups, K, N]`, and each group of rows meets its own matrix. B's tables, the
    ///   bias and post-ops' operands may have that axis. Rows past the last group are left as they were.
    /// - Along K, C is a stack `[groups, M, N]`, with a product for each group. Ends before K's own are rounded
    ///   down to whole blocks and groups of any tables.
    pub fn grouped(self, axis: Axis) -> Self {
        let groups = self.matrices[if axis == Axis::K { 2 } else { 1 }].shape[3];
        self.with_grouping(Grouping::Grouped(axis), Argument::GroupEnds, [groups, 1, 1])
    }

    /// Whether rows of A meet different matrices of B.
    pub(crate) fn picks_matrices(&self) -> bool {
        self.grouping.is_some_and(|grouping| grouping != Grouping::Grouped(Axis::K))
    }

    /// How many rows of the product a token has.
    pub(crate) fn used(&self) -> u64 {
        self.grouping.map_or(1, Grouping::used)
    }

    /// The shape of the results that the bias and the post-ops see. It is C's, unless rows pick their matrices.
    pub(crate) fn results(&self) -> Matrix {
        let [_, b, c] = &self.matrices;
        let used = if self.has(Argument::RouteWeights) { self.used() } else { 1 };
        match self.picks_matrices() {
            true => {
                Matrix::new(c.dtype(), [b.shape[3], c.shape[4].saturating_mul(used), c.shape[5]])
            }
            false => *c,
        }
    }

    fn with_grouping(
        mut self,
        grouping: Grouping,
        indices: Argument,
        shape: impl AsRef<[u64]>,
    ) -> Self {
        self.tables.retain(|(it, _)| !it.is_indices() && *it != Argument::RouteWeights);
        self.grouping = Some(grouping);
        self.table(indices, Matrix::new(DType::S32, shape).into())
    }
}
