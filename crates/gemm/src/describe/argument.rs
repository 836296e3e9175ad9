//! Names for the parts of a product.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One of the three matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Of {
    /// The left input, M×K.
    A,
    /// The right input, K×N.
    B,
    /// The output, M×N.
    C,
}

/// Anything that a call gives, as errors name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Argument {
    /// A, B or C.
    Matrix(Of),
    /// The scales of a matrix.
    Scale(Of),
    /// The zero points of a matrix.
    ZeroPoint(Of),
    /// The offsets of A or B.
    Offset(Of),
    /// The permutation of K that is applied to A.
    Permutation,
    /// The matrix of B that each row of a routed product meets.
    Routes,
    /// The weights with which those rows are summed.
    RouteWeights,
    /// Where each group of a grouped product ends.
    GroupEnds,
    /// The bias.
    Bias,
    /// The operand of the post-op at this place in the chain.
    PostOp(usize),
    /// The condition of the select post-op at this place in the chain.
    Condition(usize),
    /// Of the caller's function at this place in the chain, the operand with this number.
    FunctionOperand(usize, usize),
    /// An element's index along an axis of C, for the caller's functions. No call gives it.
    Coordinate(Axis),
    /// A size that is [read from a buffer](crate::GemmDesc::range_from_buffer).
    Size(Axis),
    /// The second of [two gated matrices](crate::GateLayout::TwoMatrices).
    Up,
    /// Its scales.
    UpScale,
    /// Its zero points.
    UpZeroPoint,
    /// Its offsets.
    UpOffset,
    /// Its bias.
    UpBias,
    /// The second output, `sum_ab`.
    Sums,
    /// The scratch.
    Scratch,
}

impl Argument {
    /// `Matrix(Of::A)`.
    pub const A: Self = Self::Matrix(Of::A);
    /// `Matrix(Of::B)`.
    pub const B: Self = Self::Matrix(Of::B);
    /// `Matrix(Of::C)`.
    pub const C: Self = Self::Matrix(Of::C);

    /// Whether it is read an entry at a time, by a point of the product.
    pub(crate) fn is_table(self) -> bool {
        self.gate().is_grouped()
            || matches!(
                self.gate(),
                Self::Bias
                    | Self::RouteWeights
                    | Self::PostOp(_)
                    | Self::Condition(_)
                    | Self::FunctionOperand(..)
                    | Self::Coordinate(_)
            )
    }

    /// Whether a scheduler reads it, to find its tile.
    pub(crate) fn is_indices(self) -> bool {
        matches!(self, Self::Routes | Self::GroupEnds)
    }

    /// Whether it has a value for each group of a matrix's elements.
    pub(crate) fn is_grouped(self) -> bool {
        matches!(self, Self::Scale(_) | Self::ZeroPoint(_) | Self::Offset(_))
    }

    /// The matrix whose axes this argument has.
    pub(crate) fn owner(self) -> Of {
        match self {
            Self::Matrix(of) | Self::Scale(of) | Self::ZeroPoint(of) | Self::Offset(of) => of,
            Self::Permutation => Of::A,
            Self::Up | Self::UpScale | Self::UpZeroPoint | Self::UpOffset => Of::B,
            _ => Of::C,
        }
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Matrix(of) => write!(f, "{of:?}"),
            Self::Scale(of) => write!(f, "the scale of {of:?}"),
            Self::ZeroPoint(of) => write!(f, "the zero point of {of:?}"),
            Self::Offset(of) => write!(f, "the offset of {of:?}"),
            Self::Permutation => f.write_str("the permutation of K"),
            Self::Condition(index) => write!(f, "the condition of post-op {index}"),
            Self::Routes => f.write_str("the table of routes"),
            Self::RouteWeights => f.write_str("the table of the routes' weights"),
            Self::GroupEnds => f.write_str("the table of the groups' ends"),
            Self::Bias => f.write_str("the bias"),
            Self::PostOp(index) => write!(f, "the operand of post-op {index}"),
            Self::FunctionOperand(index, operand) => {
                write!(f, "operand {operand} of post-op {index}")
            }
            Self::Coordinate(axis) => write!(f, "the index along {axis:?}"),
            Self::Size(axis) => write!(f, "the size of {axis:?}"),
            Self::Up => f.write_str("the up matrix"),
            Self::UpScale => f.write_str("the scale of the up matrix"),
            Self::UpZeroPoint => f.write_str("the zero point of the up matrix"),
            Self::UpOffset => f.write_str("the offset of the up matrix"),
            Self::UpBias => f.write_str("the bias of the up matrix"),
            Self::Sums => f.write_str("the sum_ab output"),
            Self::Scratch => f.write_str("the scratch"),
        }
    }
}

/// A size that a description may leave to each call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Axis {
    /// C's first axis, when it has more than two.
    Batch,
    /// The rows of A and C.
    M,
    /// The columns of B and C.
    N,
    /// The columns of A and the rows of B.
    K,
}

impl Axis {
    pub(crate) const ALL: [Self; 4] = [Self::Batch, Self::M, Self::N, Self::K];
}
