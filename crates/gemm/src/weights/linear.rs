//! The weights of a linear layer on a device, whatever their type.

use std::ops::Range;

use wgemm_kernel::Runtime;

use crate::describe::{
    Argument, Gate, GateLayout, GemmArgs, GemmDesc, Location, Matrix, Of, Table,
};
use crate::error::{Error, Result};
use crate::format::DType;
use crate::host::Element;
use crate::plan::first_unit;

/// Weights stored `[outputs, inputs]`, as PyTorch and GGUF store them, or a stack of such matrices.
/// With any tables of theirs, they supply their part of a description and of each call. So a layer's
/// code is the same for dense, quantized and block weights.
///
/// ```
/// use wgemm::{DType::F32, Engine, LinearWeights, Matrix, PostOp};
///
/// let engine = Engine::request()?;
/// let runtime = engine.runtime();
/// let weights = LinearWeights::upload(runtime, &[1f32, 2.0, -3.0, -4.0], [2, 2])?;
/// let row = Matrix::new(F32, [1, 2]);
/// let plan = engine.plan(&weights.desc(row, row).post_op(PostOp::Relu))?;
///
/// let (x, y) = (runtime.upload(&[10f32, 1.0])?, runtime.storage(8)?);
/// runtime.submit(|pass| plan.record(pass, &weights.args(&x, &y)))?;
/// assert_eq!(pollster::block_on(runtime.download::<f32>(y.slice(..)))?, [12.0, 0.0]);
/// # Ok::<(), wgemm::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LinearWeights {
    /// B, and then its tables.
    operands: Vec<Operand>,
}

#[derive(Clone, Debug)]
struct Operand {
    argument: Argument,
    /// As the product sees it, with K before N.
    table: Table,
    buffer: wgpu::Buffer,
    bytes: Range<u64>,
    /// The elements from the start of those bytes.
    offset: u64,
}

impl LinearWeights {
    /// Weights that are on a device already, and are read in place. `stored` is `[outputs, inputs]`, or
    /// `[experts, outputs, inputs]` for a stack. Planning and calls check it, and the tables.
    ///
    /// ```
    /// use wgemm::{DType::*, Engine, LinearWeights, Matrix};
    ///
    /// // MLX's 4-bit weights, with a scale and an offset for each 64, in one buffer.
    /// let engine = Engine::request()?;
    /// let file = engine.runtime().storage(1 << 20)?;
    /// let table = Matrix::new(F16, [512, 1024 / 64]);
    /// let weights = LinearWeights::new(Matrix::new(U4, [512, 1024]), file.slice(..262_144))
    ///     .scales(table, file.slice(262_144..))
    ///     .offsets(table, file.slice(278_528..));
    /// engine.plan(&weights.desc(Matrix::new(F16, [1, 1024]), Matrix::new(F16, [1, 512])))?;
    /// # Ok::<(), wgemm::Error>(())
    /// ```
    pub fn new<'a>(stored: Matrix, location: impl Into<Location<'a>>) -> Self {
        Self { operands: Vec::new() }.with(Argument::B, stored.transposed().into(), location.into())
    }

    /// Copies dense weights to a device.
    pub fn upload<T: Element>(
        runtime: &Runtime,
        weights: &[T],
        shape: impl AsRef<[u64]>,
    ) -> Result<Self> {
        Self::from_bytes(runtime, bytemuck::cast_slice(weights), T::DTYPE, shape)
    }

    /// Copies weights of any type to a device: a tensor's bytes in a GGUF file, for one. Integers and
    /// minifloats are bare codes until you add [`Self::scales`].
    pub fn from_bytes(
        runtime: &Runtime,
        bytes: &[u8],
        dtype: DType,
        shape: impl AsRef<[u64]>,
    ) -> Result<Self> {
        let (argument, shape) = (Argument::B, shape.as_ref());
        if !shape.last().is_some_and(|inputs| inputs.is_multiple_of(dtype.block_len())) {
            return Err(Error::Blocks { argument, dtype, what: "K" });
        }
        let stored = Matrix::new(dtype, shape);
        let needed = dtype.bytes(stored.span());
        if needed != bytes.len() as u64 {
            let reason =
                format!("{shape:?} of {dtype} take {needed} bytes, but {} were given", bytes.len());
            return Err(Error::Shape { argument, reason });
        }
        Ok(Self::new(stored, &runtime.upload(bytes)?))
    }

    /// Adds scales. A table is laid out as the weights are: `[outputs, groups]`, after any axis of
    /// experts. One of a single axis has a value for each output.
    pub fn scales<'a>(self, table: impl Into<Table>, location: impl Into<Location<'a>>) -> Self {
        self.with(Argument::Scale(Of::B), transposed(table.into()), location.into())
    }

    /// Adds zero points, which are subtracted before the scales apply.
    pub fn zero_points<'a>(
        self,
        table: impl Into<Table>,
        location: impl Into<Location<'a>>,
    ) -> Self {
        self.with(Argument::ZeroPoint(Of::B), transposed(table.into()), location.into())
    }

    /// Adds offsets, which are added after the scales apply. MLX calls them biases.
    pub fn offsets<'a>(self, table: impl Into<Table>, location: impl Into<Location<'a>>) -> Self {
        self.with(Argument::Offset(Of::B), transposed(table.into()), location.into())
    }

    /// Adds a [permutation](GemmDesc::permutation): for each column of the weights, as s32, the input
    /// that it multiplies.
    pub fn permutation<'a>(self, indices: impl Into<Location<'a>>) -> Self {
        let inputs = self.operands[0].table.matrix().shape[4];
        self.with(Argument::Permutation, Matrix::new(DType::S32, [inputs]).into(), indices.into())
    }

    /// One matrix of a stack, in the same buffers.
    pub fn expert(&self, index: u64) -> Result<Self> {
        let stack = self.operands[0].table.matrix();
        if stack.shape().len() != 3 || index >= stack.shape()[0] {
            let reason = format!("B is {:?}, which has no expert {index}", stack.shape());
            return Err(Error::Shape { argument: Argument::B, reason });
        }
        for Operand { argument, table, .. } in &self.operands {
            if let &[experts, _, _] = table.matrix().shape()
                && ![1, stack.shape()[0]].contains(&experts)
            {
                let reason = format!("it has {experts} experts, and B has {}", stack.shape()[0]);
                return Err(Error::Shape { argument: *argument, reason });
            }
        }
        Ok(Self { operands: self.operands.iter().map(|it| it.of_expert(index)).collect() })
    }

    /// B and its tables, as a description has them, and where each is.
    pub fn operands(&self) -> impl Iterator<Item = (Argument, Table, Location<'_>)> {
        self.operands.iter().map(|operand| (operand.argument, operand.table, operand.location()))
    }

    /// The product of `a` and these weights.
    pub fn desc(&self, a: Matrix, c: Matrix) -> GemmDesc {
        let b = self.operands[0].table.matrix();
        let first_bit = first_unit(&self.operands[0].location(), b.dtype())
            .saturating_mul(b.dtype().unit_bits());
        let desc = GemmDesc::new(a, b, c);
        let desc = if first_bit.is_multiple_of(128) { desc } else { desc.unaligned(Of::B) };
        self.operands().skip(1).fold(desc, |desc, (argument, table, _)| desc.table(argument, table))
    }

    /// The arguments that go with [`Self::desc`].
    pub fn args<'a>(
        &'a self,
        a: impl Into<Location<'a>>,
        c: impl Into<Location<'a>>,
    ) -> GemmArgs<'a> {
        let args = GemmArgs::new(a, self.operands[0].location(), c);
        self.operands().skip(1).fold(args, |args, (argument, _, at)| args.operand(argument, at))
    }

    /// The [gated product](GemmDesc::gated) in which these weights are the gates', and `up` has the up columns. The two
    /// need the same types, shapes and strides, and neither may have a permutation.
    pub fn gated_desc(&self, up: &Self, gate: Gate, a: Matrix, c: Matrix) -> Result<GemmDesc> {
        let (of_gates, of_up) = (self.desc(a, c), up.desc(a, c));
        let reason = if !of_gates.operands().eq(of_up.operands()) {
            "it must have the same type, shape, strides and tables as the gates' matrix"
        } else if of_gates.has(Argument::Permutation) {
            "A meets both matrices in one order, so they cannot each have a permutation"
        } else {
            let is_aligned = !of_up.unaligned[Of::B as usize];
            let desc = if is_aligned { of_gates } else { of_gates.unaligned(Of::B) };
            return Ok(desc.gated(gate, GateLayout::TwoMatrices));
        };
        Err(Error::Shape { argument: Argument::Up, reason: reason.into() })
    }

    /// The arguments that go with [`Self::gated_desc`].
    pub fn gated_args<'a>(
        &'a self,
        up: &'a Self,
        a: impl Into<Location<'a>>,
        c: impl Into<Location<'a>>,
    ) -> GemmArgs<'a> {
        let twins = up.operands().filter_map(|(argument, _, at)| Some((argument.up()?, at)));
        twins.fold(self.args(a, c), |args, (argument, at)| args.operand(argument, at))
    }

    fn with(mut self, argument: Argument, table: Table, location: Location<'_>) -> Self {
        let Location { slice, offset } = location;
        let (buffer, bytes) =
            (slice.buffer().clone(), slice.offset()..slice.offset() + slice.size());
        self.operands.retain(|operand| operand.argument != argument);
        self.operands.push(Operand { argument, table, buffer, bytes, offset });
        self
    }
}

impl Operand {
    fn location(&self) -> Location<'_> {
        Location::at(self.buffer.slice(self.bytes.clone()), self.offset)
    }

    /// A table without an axis of experts serves them all.
    fn of_expert(&self, index: u64) -> Self {
        let matrix = self.table.matrix();
        let (&[experts, ref shape @ ..], &[stride, ref strides @ ..], 3) =
            (matrix.shape(), matrix.strides(), matrix.shape().len())
        else {
            return self.clone();
        };
        let skipped = if experts == 1 { 0 } else { index.saturating_mul(stride) };
        Self {
            table: self.table.with_matrix(Matrix::strided(matrix.dtype(), shape, strides)),
            offset: self.offset.saturating_add(skipped),
            ..self.clone()
        }
    }
}

/// A table that is laid out as the weights are, as the product sees it.
fn transposed(table: Table) -> Table {
    match table {
        _ if table.matrix().shape().len() < 2 => table,
        Table::Groups(matrix, [rows, columns]) => {
            Table::Groups(matrix.transposed(), [columns, rows])
        }
        _ => table.with_matrix(table.matrix().transposed()),
    }
}
