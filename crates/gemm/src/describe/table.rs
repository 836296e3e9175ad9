//! Where scales, zero points and offsets come from.

use super::Matrix;
use super::matrix::MAX_RANK;
use crate::format::DType;

/// The most elements of C that may share a computed scale. Every tile that computes one is as wide.
pub const MAX_COMPUTED_GROUP: u64 = 32;

/// Where scales, zero points or offsets come from. Batch axes broadcast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Table {
    /// A buffer. On each of the last two axes its extent divides the matrix's, and that many
    /// equal groups share a value.
    Buffer(Matrix),
    /// One value that each call gives from the host, within the range of this type.
    Host(DType),
    /// A buffer with a value for each group of this many rows and columns of the matrix. The last group
    /// along an axis may be short.
    ///
    /// ```
    /// use wgemm::{DType::F32, Matrix, Table};
    ///
    /// // For a B of 576 × 1536, in blocks of 128 × 128.
    /// let scales = Table::Groups(Matrix::new(F32, [5, 12]), [128, 128]);
    /// ```
    Groups(Matrix, [u64; 2]),
}

impl From<Matrix> for Table {
    fn from(matrix: Matrix) -> Self {
        Self::Buffer(matrix)
    }
}

impl Table {
    /// The table's shape and type; a host value is a scalar.
    pub fn matrix(&self) -> Matrix {
        match *self {
            Self::Buffer(matrix) | Self::Groups(matrix, _) => matrix,
            Self::Host(dtype) => Matrix::scalar(dtype),
        }
    }

    /// The same kind of table, over another matrix.
    pub(crate) fn with_matrix(self, matrix: Matrix) -> Self {
        match self {
            Self::Buffer(_) => Self::Buffer(matrix),
            Self::Groups(_, sizes) => Self::Groups(matrix, sizes),
            Self::Host(_) => self,
        }
    }

    /// As C's computed scales, the columns of `c` in a group. One that has a whole row counts as the largest.
    pub(crate) fn computed_group(&self, c: &Matrix) -> u64 {
        match self.matrix().shape[MAX_RANK - 1] {
            0 | 1 => c.shape[MAX_RANK - 1].max(MAX_COMPUTED_GROUP),
            _ => self.groups(c)[1],
        }
    }

    /// The rows and columns of `owner` that share an entry. It is 1 where there is only one entry.
    pub(crate) fn groups(&self, owner: &Matrix) -> [u64; 2] {
        [0, 1].map(|index| {
            let axis = MAX_RANK - 2 + index;
            match (self, self.matrix().shape[axis]) {
                (_, 0 | 1) => 1,
                (Self::Groups(_, sizes), _) => sizes[index],
                (_, entries) => owner.shape[axis] / entries,
            }
        })
    }
}
