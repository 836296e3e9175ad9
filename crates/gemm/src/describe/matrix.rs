//! A matrix as a type, a shape and strides.

use crate::format::DType;

/// Four batch axes, rows and columns.
pub(crate) const MAX_RANK: usize = 6;

/// How a matrix, or a batch of them, lies in a buffer: an element type, a shape and strides.
///
/// The last two axes are rows and columns, and up to four before them are batch axes. Missing
/// leading axes count as 1, as in NumPy. Strides count elements, and may be zero in an input.
/// A transpose is only other strides. Faults, such as too many axes, are reported by planning.
///
/// ```
/// use wgemm::{DType, Matrix};
///
/// // A linear layer stores its weights as [outputs, inputs]; B is their transpose.
/// let b = Matrix::new(DType::F16, [3072, 768]).transposed();
/// assert_eq!((b.shape(), b.strides()), (&[768, 3072][..], &[1, 768][..]));
///
/// // [tokens, heads × 64] as a batch of heads.
/// let heads = Matrix::new(DType::F32, [100, 12, 64]).swap_axes(0, 1);
/// assert_eq!(heads, Matrix::strided(DType::F32, [12, 100, 64], [64, 768, 1]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Matrix {
    dtype: DType,
    rank: usize,
    /// Padded on the left with 1.
    pub(crate) shape: [u64; MAX_RANK],
    pub(crate) strides: [u64; MAX_RANK],
    /// Only a matrix whose strides follow the sizes has this.
    pub(crate) line_multiple: Option<u64>,
    pub(crate) fault: Option<&'static str>,
}

impl Matrix {
    /// A dense, row-major matrix.
    pub fn new(dtype: DType, shape: impl AsRef<[u64]>) -> Self {
        let mut matrix = Self::strided(dtype, &shape, &shape);
        let mut stride = 1u64;
        for axis in (MAX_RANK - matrix.rank..MAX_RANK).rev() {
            matrix.strides[axis] = stride;
            stride = stride.saturating_mul(matrix.shape[axis]);
        }
        matrix
    }

    /// A matrix with one stride for each axis.
    pub fn strided(dtype: DType, shape: impl AsRef<[u64]>, strides: impl AsRef<[u64]>) -> Self {
        let (shape, strides) = (shape.as_ref(), strides.as_ref());
        let mut matrix = Self {
            dtype,
            rank: 0,
            shape: [1; MAX_RANK],
            strides: [0; MAX_RANK],
            line_multiple: None,
            fault: None,
        };
        if shape.len() > MAX_RANK {
            matrix.fault = Some("it has more than four batch axes");
        } else if shape.len() != strides.len() {
            matrix.fault = Some("its shape and its strides differ in length");
        } else {
            matrix.rank = shape.len();
            matrix.shape[MAX_RANK - shape.len()..].copy_from_slice(shape);
            matrix.strides[MAX_RANK - shape.len()..].copy_from_slice(strides);
        }
        matrix
    }

    /// One value.
    pub fn scalar(dtype: DType) -> Self {
        Self::new(dtype, [])
    }

    /// The same elements with rows and columns exchanged. A vector becomes a column.
    #[must_use]
    pub fn transposed(mut self) -> Self {
        self.rank = self.rank.max(2);
        self.swap_axes(self.rank - 2, self.rank - 1)
    }

    /// The same elements with two axes exchanged.
    #[must_use]
    pub fn swap_axes(mut self, first: usize, second: usize) -> Self {
        if first.max(second) < self.rank {
            let padding = MAX_RANK - self.rank;
            self.shape.swap(padding + first, padding + second);
            self.strides.swap(padding + first, padding + second);
        } else {
            self.fault.get_or_insert("`swap_axes` named an axis that it does not have");
        }
        self
    }

    /// Makes its strides follow the sizes of each call, where those have [ranges](crate::GemmDesc::range). Its axes
    /// keep their order, and it has no gaps, except that each innermost line is padded to a multiple of `line_multiple`
    /// elements. Lines of whole 16 bytes load fastest.
    ///
    /// Its buffer then needs room only for the sizes that calls have, which need not all be at their ends together.
    ///
    /// ```
    /// use wgemm::{DType::F32, Matrix};
    ///
    /// // With 2 queries and 37 keys, its strides are [80, 40, 1].
    /// let scores = Matrix::new(F32, [32, 2048, 32768]).following_sizes(4);
    /// assert_eq!(Matrix::new(F32, [32, 2, 37]).following_sizes(4).strides(), [80, 40, 1]);
    /// ```
    #[must_use]
    pub fn following_sizes(mut self, line_multiple: u64) -> Self {
        if line_multiple == 0 || self.dtype.is_blocks() {
            self.fault.get_or_insert(
                "`following_sizes` needs a multiple of at least 1, and a type without blocks",
            );
            return self;
        }
        let mut axes = Vec::from_iter((0..MAX_RANK).rev().filter(|&axis| self.strides[axis] != 0));
        axes.sort_by_key(|&axis| (self.strides[axis], self.shape[axis] > 1));
        let (mut stride, mut multiple) = (1u64, line_multiple);
        for axis in axes {
            self.strides[axis] = stride;
            stride = stride.saturating_mul(
                self.shape[axis].max(1).div_ceil(multiple).saturating_mul(multiple),
            );
            multiple = 1;
        }
        Self { line_multiple: Some(line_multiple), ..self }
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[u64] {
        &self.shape[MAX_RANK - self.rank..]
    }

    /// The stride of each axis, in elements.
    pub fn strides(&self) -> &[u64] {
        &self.strides[MAX_RANK - self.rank..]
    }

    /// The elements from the first to the last, gaps included, saturating.
    pub fn span(&self) -> u64 {
        if self.shape.contains(&0) {
            return 0;
        }
        let reach = |(extent, stride): (&u64, u64)| (extent - 1).saturating_mul(stride);
        self.shape.iter().zip(self.strides).map(reach).fold(1, u64::saturating_add)
    }

    /// The size of the smallest buffer that holds it: [`Self::span`] in bytes, in whole words, or in whole 16 bytes
    /// if its strides [follow the sizes](Self::following_sizes).
    pub fn buffer_size(&self) -> u64 {
        let unit = if self.line_multiple.is_some() { 16 } else { 4 };
        self.dtype.bytes(self.span()).next_multiple_of(unit)
    }
}
