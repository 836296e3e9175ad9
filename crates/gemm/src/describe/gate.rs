//! Gated pairs: each element of C is made of two products, a gate and an up value.

use super::{Activation, Argument, GemmDesc, Of, PostOp};

/// How a gate `g` and an up value `u` make one element.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Gate {
    /// `activation(g) · u`.
    Plain(Activation),
    /// `g · logistic(alpha · g) · (u + 1)`, where `g` is first cut off at `limit`, and `u` at `±limit`.
    #[allow(missing_docs, reason = "the formula has them")]
    Clamped { alpha: f32, limit: f32 },
}

/// Where the gates' columns and the up columns lie, for a C of N columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GateLayout {
    /// B has N columns, which are the gates'. A second matrix with the same type and strides has the up
    /// columns, and has its own tables and bias. Each call gives those with [`GemmArgs::up`](crate::GemmArgs::up).
    TwoMatrices,
    /// B has 2N columns, and the gates' come first.
    Halves,
    /// B has 2N columns, and the even ones are the gates'.
    Interleaved,
}

impl Gate {
    /// Llama's and Qwen's.
    pub const SWIGLU: Self = Self::Plain(Activation::Swish(1.0));
    /// Gemma's, with GELU's approximation by tanh.
    pub const GEGLU: Self = Self::Plain(Activation::GeluTanh);
    /// gpt-oss's.
    pub const GPT_OSS: Self = Self::Clamped { alpha: 1.702, limit: 7.0 };

    /// The parameters that reach the shader as data.
    pub(crate) fn numbers(self) -> Option<[f32; 2]> {
        match self {
            Self::Plain(activation) => PostOp::from(activation).numbers(),
            Self::Clamped { alpha, limit } => Some([alpha, limit]),
        }
    }
}

impl GemmDesc {
    /// Makes it `gate(A·G, A·U)`, in one dispatch.
    ///
    /// B's tables and the bias have a column for each of B's, and apply before the gate. Beta, the post-ops
    /// and C's tables come after it. A range of N counts C's columns.
    ///
    /// ```
    /// use wgemm::{DType::*, Gate, GateLayout, GemmDesc, Matrix};
    ///
    /// let gate_and_up = Matrix::new(Q4K, [2 * 14336, 4096]).transposed();
    /// let desc = GemmDesc::new(Matrix::new(F16, [1, 4096]), gate_and_up, Matrix::new(F16, [1, 14336]))
    ///     .gated(Gate::SWIGLU, GateLayout::Halves);
    /// ```
    pub fn gated(self, gate: Gate, layout: GateLayout) -> Self {
        Self { gating: Some((gate, layout)), ..self }
    }

    pub(crate) fn gate_layout(&self) -> Option<GateLayout> {
        self.gating.map(|(_, layout)| layout)
    }

    /// How many columns B and the bias must have, to suit C.
    pub(crate) fn columns_of_b(&self) -> u64 {
        let columns = self.matrices[2].shape[5];
        match self.gate_layout() {
            Some(GateLayout::Halves | GateLayout::Interleaved) => columns.saturating_mul(2),
            Some(GateLayout::TwoMatrices) | None => columns,
        }
    }
}

impl Argument {
    /// Each operand that comes before a gate, and its twin for the up columns.
    const TWINS: [(Self, Self); 5] = [
        (Self::B, Self::Up),
        (Self::Scale(Of::B), Self::UpScale),
        (Self::ZeroPoint(Of::B), Self::UpZeroPoint),
        (Self::Offset(Of::B), Self::UpOffset),
        (Self::Bias, Self::UpBias),
    ];

    /// Its twin for the up columns, if it is B, one of B's tables or the bias.
    pub fn up(self) -> Option<Self> {
        Self::TWINS.iter().find(|(gate, _)| *gate == self).map(|(_, up)| *up)
    }

    /// The operand that it is the twin of, or else itself.
    pub(crate) fn gate(self) -> Self {
        Self::TWINS.iter().find(|(_, up)| *up == self).map_or(self, |(gate, _)| *gate)
    }
}
