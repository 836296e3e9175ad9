//! The arguments of one call.

use wgpu::{Buffer, BufferSlice};

use crate::describe::{Argument, Axis, Of, Scratch};

/// Where an operand starts: a buffer or a slice of one, and an offset into that in elements.
///
/// The buffer needs `STORAGE` usage. `&Buffer` and `BufferSlice` convert to it.
#[derive(Clone, Copy, Debug)]
pub struct Location<'a> {
    pub(crate) slice: BufferSlice<'a>,
    pub(crate) offset: u64,
}

impl<'a> Location<'a> {
    /// `offset` elements past `start`.
    pub fn at(start: impl Into<Self>, offset: u64) -> Self {
        let start = start.into();
        Self { offset: start.offset.saturating_add(offset), ..start }
    }

    /// The slice that it lies in.
    pub fn slice(&self) -> BufferSlice<'a> {
        self.slice
    }

    /// The elements from the start of that slice.
    pub fn offset(&self) -> u64 {
        self.offset
    }
}

impl<'a> From<BufferSlice<'a>> for Location<'a> {
    fn from(slice: BufferSlice<'a>) -> Self {
        Self { slice, offset: 0 }
    }
}

impl<'a> From<&'a Buffer> for Location<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        buffer.slice(..).into()
    }
}

/// The buffers and numbers of one call: exactly the operands that the description has.
///
/// Inputs may overlap each other. An output or the scratch may not overlap anything, by byte span,
/// except that operands may be blocks of one matrix that share no element, and that a post-op's
/// operand may be exactly C.
#[derive(Clone, Debug)]
#[must_use]
pub struct GemmArgs<'a> {
    pub(crate) matrices: [Location<'a>; 3],
    pub(crate) others: Vec<(Argument, Given<'a>)>,
    pub(crate) alpha: f32,
    pub(crate) beta: f32,
    pub(crate) sums_beta: f32,
    pub(crate) sizes: [Option<u64>; 4],
    pub(crate) scratch: Option<Scratch<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Given<'a> {
    Buffer(Location<'a>),
    Scale(f32),
    ZeroPoint(i32),
}

impl<'a> GemmArgs<'a> {
    /// The three matrices, with alpha 1 and beta 0.
    pub fn new(
        a: impl Into<Location<'a>>,
        b: impl Into<Location<'a>>,
        c: impl Into<Location<'a>>,
    ) -> Self {
        Self {
            matrices: [a.into(), b.into(), c.into()],
            others: Vec::new(),
            alpha: 1.0,
            beta: 0.0,
            sums_beta: 0.0,
            sizes: [None; 4],
            scratch: None,
        }
    }

    /// The factor of the product.
    pub fn alpha(self, alpha: f32) -> Self {
        Self { alpha, ..self }
    }

    /// The factor of C's old value. With zero, C is not read. Any other value must be declared
    /// with [`GemmDesc::beta`](crate::GemmDesc::beta).
    pub fn beta(self, beta: f32) -> Self {
        Self { beta, ..self }
    }

    /// The bias.
    pub fn bias(self, bias: impl Into<Location<'a>>) -> Self {
        self.operand(Argument::Bias, bias)
    }

    /// The scales of a matrix.
    pub fn scale(self, of: Of, scales: impl Into<Location<'a>>) -> Self {
        self.operand(Argument::Scale(of), scales)
    }

    /// The zero points of a matrix.
    pub fn zero_point(self, of: Of, zero_points: impl Into<Location<'a>>) -> Self {
        self.operand(Argument::ZeroPoint(of), zero_points)
    }

    /// The offsets of A or B.
    pub fn offset(self, of: Of, offsets: impl Into<Location<'a>>) -> Self {
        self.operand(Argument::Offset(of), offsets)
    }

    /// The indices of [`GemmDesc::permutation`](crate::GemmDesc::permutation).
    pub fn permutation(self, indices: impl Into<Location<'a>>) -> Self {
        self.operand(Argument::Permutation, indices)
    }

    /// The indices of [`GemmDesc::routed`](crate::GemmDesc::routed).
    pub fn routes(self, indices: impl Into<Location<'a>>) -> Self {
        self.operand(Argument::Routes, indices)
    }

    /// The weights of [`GemmDesc::routed_and_summed`](crate::GemmDesc::routed_and_summed).
    pub fn route_weights(self, weights: impl Into<Location<'a>>) -> Self {
        self.operand(Argument::RouteWeights, weights)
    }

    /// The ends of [`GemmDesc::grouped`](crate::GemmDesc::grouped).
    pub fn group_ends(self, ends: impl Into<Location<'a>>) -> Self {
        self.operand(Argument::GroupEnds, ends)
    }

    /// A scale that was described as [`Table::Host`](crate::Table::Host).
    pub fn host_scale(self, of: Of, scale: f32) -> Self {
        self.give(Argument::Scale(of), Given::Scale(scale))
    }

    /// A zero point that was described as [`Table::Host`](crate::Table::Host).
    pub fn host_zero_point(self, of: Of, zero_point: i32) -> Self {
        self.give(Argument::ZeroPoint(of), Given::ZeroPoint(zero_point))
    }

    /// The operand of the post-op at `index` in the whole chain, or its output.
    pub fn post_op(self, index: usize, operand: impl Into<Location<'a>>) -> Self {
        self.operand(Argument::PostOp(index), operand)
    }

    /// The condition of the select post-op at `index` in the whole chain.
    pub fn condition(self, index: usize, condition: impl Into<Location<'a>>) -> Self {
        self.operand(Argument::Condition(index), condition)
    }

    /// The operands of the [function](crate::GemmDesc::function) at `index` in the whole chain, in their order.
    pub fn function_operands(
        self,
        index: usize,
        operands: impl IntoIterator<Item = impl Into<Location<'a>>>,
    ) -> Self {
        let numbered = operands.into_iter().enumerate();
        numbered.fold(self, |args, (i, at)| args.operand(Argument::FunctionOperand(index, i), at))
    }

    /// The second of [two gated matrices](crate::GateLayout::TwoMatrices). Give its tables and its bias with
    /// [`Self::operand`], as [`Argument::UpScale`] and the like.
    pub fn up(self, matrix: impl Into<Location<'a>>) -> Self {
        self.operand(Argument::Up, matrix)
    }

    /// The second output, which becomes the sums plus `beta` times its old value.
    pub fn sums(self, output: impl Into<Location<'a>>, beta: f32) -> Self {
        Self { sums_beta: beta, ..self }.operand(Argument::Sums, output)
    }

    /// Any operand by its name, in place of an earlier one.
    pub fn operand(mut self, argument: Argument, location: impl Into<Location<'a>>) -> Self {
        let Argument::Matrix(of) = argument else {
            return self.give(argument, Given::Buffer(location.into()));
        };
        self.matrices[of as usize] = location.into();
        self
    }

    /// A size that the description gave as a range. Buffers need cover only this size, rounded up
    /// to 16 bytes.
    pub fn size(mut self, axis: Axis, size: u64) -> Self {
        self.sizes[axis as usize] = Some(size);
        self
    }

    /// Where the GPU finds a size of [`GemmDesc::range_from_buffer`](crate::GemmDesc::range_from_buffer).
    pub fn size_in(self, axis: Axis, size: impl Into<Location<'a>>) -> Self {
        self.operand(Argument::Size(axis), size)
    }

    /// Scratch of your own, in place of the engine's.
    pub fn scratch(self, scratch: impl Into<Scratch<'a>>) -> Self {
        Self { scratch: Some(scratch.into()), ..self }
    }

    #[inline]
    pub(crate) fn get(&self, argument: Argument) -> Option<Given<'a>> {
        match argument {
            Argument::Matrix(of) => Some(Given::Buffer(self.matrices[of as usize])),
            _ => self.others.iter().find(|(name, _)| *name == argument).map(|(_, given)| *given),
        }
    }

    fn give(mut self, argument: Argument, given: Given<'a>) -> Self {
        self.others.retain(|(name, _)| *name != argument);
        self.others.push((argument, given));
        self
    }
}
