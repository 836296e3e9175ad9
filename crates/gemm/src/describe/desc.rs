//! The description of a product.

use std::fmt;
use std::ops::RangeInclusive;

use crate::describe::{
    Argument, Axis, Gate, GateLayout, Grouping, Link, Matrix, Of, PostOp, Table,
};
use crate::format::DType;

/// The longest chain of post-ops.
pub const MAX_POST_OPS: usize = 32;

/// Everything about a product that is known before its buffers are. For each element of C:
///
/// ```text
/// a = (A − a_zero_point) · a_scale + a_offset, and b likewise
/// x = alpha · Σ_k a · b
/// x = x + bias + beta · C_old
/// x = post-ops, in order
/// C = convert(x / c_scale + c_zero_point)
/// ```
///
/// When A, B and their zero points are integers and there are no offsets, each group along K is summed
/// exactly in i32, and then scaled. Other sums are f32. Conversion is to nearest with ties to even, and
/// types of 8 bits or fewer saturate, as s32 does.
///
/// It prints as a line that `cargo xtask verify` can replay.
///
/// ```
/// use wgemm::{DType::*, GemmDesc, Matrix, Of, PostOp};
///
/// // 4-bit weights stored [n, k], with a scale for each 128 along K; then a bias and GELU.
/// let (m, n, k) = (16, 3072, 768);
/// let desc = GemmDesc::new(
///     Matrix::new(F16, [m, k]),
///     Matrix::new(S4, [n, k]).transposed(),
///     Matrix::new(F16, [m, n]),
/// )
/// .scale(Of::B, Matrix::new(F16, [n, k / 128]).transposed())
/// .bias(Matrix::new(F32, [n]))
/// .post_op(PostOp::Gelu);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct GemmDesc {
    pub(crate) matrices: [Matrix; 3],
    /// The operands that are not matrices, post-ops' or sums, sorted.
    pub(crate) tables: Vec<(Argument, Table)>,
    pub(crate) post_ops: Vec<Link>,
    pub(crate) sums: Option<(Sums, Matrix)>,
    pub(crate) grouping: Option<Grouping>,
    pub(crate) gating: Option<(Gate, GateLayout)>,
    pub(crate) beta: bool,
    /// Whether the table of C's scales is an output.
    pub(crate) computes_scales: bool,
    pub(crate) math: Math,
    pub(crate) unaligned: [bool; 3],
    pub(crate) aliased: bool,
    pub(crate) invariant: bool,
    pub(crate) ranges: [Option<RangeInclusive<u64>>; 4],
}

/// Which sums along K the second output holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sums {
    /// Shaped as A with one column.
    RowsOfA,
    /// Shaped as B with one row.
    ColumnsOfB,
}

/// What a plan may do to float inputs for speed. It is a permission, which a plan uses only where the
/// device has the instructions and the model says that it pays. No mode narrows the range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Math {
    /// Nothing.
    #[default]
    Strict,
    /// Round A and B to f16's 11 bits.
    F16,
    /// Where A or B is f32, multiply high and low f16 terms, which keeps about 21 bits.
    Split,
    /// Beside quantized weights, round the activations to 8 bits, with a scale for each 32 along K. Each
    /// then moves by at most 1/250 of the largest of its 32. It pays on devices without matrix units.
    Int8,
}

impl GemmDesc {
    /// `C = alpha·A·B`, for A of M×K, B of K×N and C of M×N. Batch axes broadcast to C's.
    pub fn new(a: Matrix, b: Matrix, c: Matrix) -> Self {
        Self {
            matrices: [a, b, c],
            tables: Vec::new(),
            post_ops: Vec::new(),
            sums: None,
            grouping: None,
            gating: None,
            beta: false,
            computes_scales: false,
            math: Math::Strict,
            unaligned: [false; 3],
            aliased: false,
            invariant: false,
            ranges: [const { None }; 4],
        }
    }

    /// Declares that calls may give a beta other than zero.
    pub fn beta(mut self) -> Self {
        self.beta = true;
        self
    }

    /// Adds a bias, which broadcasts to C.
    pub fn bias(self, bias: Matrix) -> Self {
        self.table(Argument::Bias, bias.into())
    }

    /// Gives a matrix scales, in f32, f16, bf16, e8m0 or an 8-bit float. Those of A and B multiply;
    /// that of C divides.
    pub fn scale(mut self, of: Of, table: impl Into<Table>) -> Self {
        self.computes_scales &= of != Of::C;
        self.table(Argument::Scale(of), table.into())
    }

    /// Makes C's scales a second output, so that C can be the quantized input of the next product. Each
    /// call gives their buffer with [`GemmArgs::scale`](crate::GemmArgs::scale).
    ///
    /// C is s8 or a float of 8 or 4 bits, and a group is 4, 8, 16 or 32 neighbours in a row of it. An e8m0
    /// scale follows OCP's rule for microscaling. One in f32 or e4m3 is the group's largest magnitude
    /// over the largest of C's type.
    ///
    /// ```
    /// use wgemm::{DType::*, GemmDesc, Matrix};
    ///
    /// // C is MXFP8.
    /// let [a, b] = [[16, 768], [768, 3072]].map(|shape| Matrix::new(F16, shape));
    /// let desc = GemmDesc::new(a, b, Matrix::new(F8E4M3, [16, 3072]))
    ///     .computed_scales(Matrix::new(E8M0, [16, 3072 / 32]));
    /// ```
    pub fn computed_scales(self, table: impl Into<Table>) -> Self {
        Self { computes_scales: true, ..self.scale(Of::C, table) }
    }

    /// Gives a matrix zero points, in any integer type, or in a buffer of f32, f16 or bf16.
    pub fn zero_point(self, of: Of, table: impl Into<Table>) -> Self {
        self.table(Argument::ZeroPoint(of), table.into())
    }

    /// Gives A or B offsets, in a buffer of f32, f16 or bf16. They are added after the scale.
    pub fn offset(self, of: Of, table: impl Into<Table>) -> Self {
        self.table(Argument::Offset(of), table.into())
    }

    /// Declares that each call gives K indices, as s32, with
    /// [`GemmArgs::permutation`](crate::GemmArgs::permutation). Column `indices[k]` of A then stands in the
    /// place of column `k`, as GPTQ's act-order needs. An index outside A counts as its last column.
    pub fn permutation(self) -> Self {
        let indices = Matrix::new(DType::S32, [self.matrices[0].shape[5]]);
        self.table(Argument::Permutation, indices.into())
    }

    /// Appends a post-op; there may be [`MAX_POST_OPS`].
    pub fn post_op(mut self, op: PostOp) -> Self {
        self.post_ops.push(Link::BuiltIn(op));
        self
    }

    /// Adds a second output, oneDNN's `sum_ab`: the sums along K of A or B as stored, without zero
    /// points or scales. Its type is s32 when A and B are both integers, and f32 otherwise.
    ///
    /// Its shape is that of the matrix with a K of 1. For the rows of A, `[M]` will do too.
    pub fn sums(mut self, sums: Sums, output: Matrix) -> Self {
        let is_column = sums == Sums::RowsOfA && output.shape().len() == 1;
        let output = if is_column { output.transposed() } else { output };
        self.sums = Some((sums, output));
        self
    }

    /// Sets the math mode.
    pub fn math(mut self, math: Math) -> Self {
        self.math = math;
        self
    }

    /// Makes the bits of each row of C depend only on that row of A, on B and on the row's side
    /// operands. M, the row's place and the rest of the batch then change nothing, and a bare A·Aᵀ is
    /// exactly symmetric.
    ///
    /// This holds between plans on one device and driver, with the same
    /// [`Preferences::tensor_ops`](crate::Preferences::tensor_ops). One order of summation serves every
    /// M, which costs most speed with few rows. f32 and bf16 stay off the matrix units.
    pub fn invariant(mut self) -> Self {
        self.invariant = true;
        self
    }

    /// Declares that a matrix may start off a 16-byte boundary. That can cost a repack. What is said of B
    /// holds for a second gated matrix, and what is said of C for the outputs of post-ops.
    pub fn unaligned(mut self, of: Of) -> Self {
        self.unaligned[of as usize] = true;
        self
    }

    /// Declares that an input may be in the same buffer as an output or the scratch.
    pub fn aliased(mut self) -> Self {
        self.aliased = true;
        self
    }

    /// Leaves a size to each call, which gives it with [`GemmArgs::size`](crate::GemmArgs::size).
    ///
    /// Describe the matrices at the end of the range. Strides stay as they are there, unless they
    /// [follow the sizes](Matrix::following_sizes). The plan compiles all that the range needs.
    pub fn range(mut self, axis: Axis, range: RangeInclusive<u64>) -> Self {
        self.tables.retain(|(argument, _)| *argument != Argument::Size(axis));
        self.ranges[axis as usize] = Some(range);
        self
    }

    /// Leaves a size to the GPU, so that a call can be recorded before it is known. Each call says where it is, as an
    /// s32, with [`GemmArgs::size_in`](crate::GemmArgs::size_in).
    ///
    /// It is clamped to the range, and then rounded down to whole blocks and groups. Buffers must cover the end of the
    /// range, and strides do not follow it. The one algorithm for that end serves every size.
    pub fn range_from_buffer(self, axis: Axis, range: RangeInclusive<u64>) -> Self {
        self.range(axis, range).table(Argument::Size(axis), Matrix::scalar(DType::S32).into())
    }

    /// A, B or C.
    pub fn matrix(&self, of: Of) -> Matrix {
        self.matrices[of as usize]
    }

    /// Every operand and output: the matrices, the tables, the post-ops' operands, the sums, and last those of a
    /// second gated matrix.
    pub fn operands(&self) -> impl Iterator<Item = (Argument, Table)> + '_ {
        let has_twins = self.gate_layout() == Some(GateLayout::TwoMatrices);
        let twin = |(argument, table): (Argument, Table)| match table {
            Table::Host(_) => None,
            _ => Some((argument.up()?, table)),
        };
        let twins = has_twins.then(|| self.described_operands().filter_map(twin));
        self.described_operands().chain(twins.into_iter().flatten())
    }

    /// Those that have a description of their own.
    pub(crate) fn described_operands(&self) -> impl Iterator<Item = (Argument, Table)> + '_ {
        let matrices = [Argument::A, Argument::B, Argument::C].into_iter().zip(self.matrices);
        let post_ops = self.post_ops.iter().enumerate().flat_map(|(index, op)| op.operands(index));
        let sums = self.sums.map(|(_, output)| (Argument::Sums, output));
        let in_buffer = |(argument, matrix)| (argument, Table::Buffer(matrix));
        matrices
            .map(in_buffer)
            .chain(self.tables.iter().copied())
            .chain(post_ops.chain(sums).map(in_buffer))
    }

    pub(crate) fn has(&self, table: Argument) -> bool {
        self.tables.iter().any(|(argument, _)| *argument == table)
    }

    /// Whether a call writes to this operand.
    pub(crate) fn writes(&self, argument: Argument) -> bool {
        match argument {
            Argument::C | Argument::Sums => true,
            Argument::Scale(Of::C) => self.computes_scales,
            Argument::PostOp(index) => self.post_ops[index].stores(),
            _ => false,
        }
    }

    /// An offset that stands for all that an operand may have, in elements.
    pub(crate) fn typical_offset(&self, argument: Argument) -> u64 {
        match argument.gate() {
            Argument::Matrix(of) if self.unaligned[of as usize] => {
                self.matrices[of as usize].dtype().block_len()
            }
            _ => 0,
        }
    }

    pub(crate) fn table(mut self, argument: Argument, table: Table) -> Self {
        match self.tables.binary_search_by_key(&argument, |(argument, _)| *argument) {
            Ok(i) => self.tables[i].1 = table,
            Err(i) => self.tables.insert(i, (argument, table)),
        }
        self
    }
}

/// A line that `cargo xtask verify` and `bench` take.
impl fmt::Display for GemmDesc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = super::Key(self);
        key.write_flags(f)?;
        key.write_further_flags(f)?;
        key.write_shapes(f)
    }
}
