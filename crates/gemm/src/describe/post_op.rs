//! Operations that follow the product.

use serde::{Deserialize, Serialize};

use crate::describe::{Activation, Argument, Matrix, PostOpFunction};
use crate::format::DType;

/// An operation on each element `x`, in f32, fused after the product and the bias.
///
/// Parameters reach the shader as data, so changing one compiles nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum PostOp {
    /// `max(x, 0)`.
    Relu,
    /// `x` if it is positive, else `a·x`.
    LeakyRelu(f32),
    /// `x` if it is positive, else `a·(eˣ − 1)`.
    Elu(f32),
    /// `x/2 · (1 + erf(x/√2))`.
    Gelu,
    /// GELU's approximation by tanh.
    GeluTanh,
    /// `x · logistic(a·x)`. SiLU is `Swish(1.0)`.
    Swish(f32),
    /// `x · tanh(ln(1 + eˣ))`.
    Mish,
    /// `1 / (1 + e⁻ˣ)`.
    Logistic,
    /// `clamp(a·x + b, 0, 1)`.
    HardSigmoid(f32, f32),
    /// `x · clamp(a·x + b, 0, 1)`.
    HardSwish(f32, f32),
    /// `ln(1 + exp(a·x)) / a`.
    SoftRelu(f32),
    /// `a·x + b`.
    Linear(f32, f32),
    /// `min(max(x, a), b)`.
    Clip(f32, f32),
    /// `a · xᵇ`.
    Pow(f32, f32),
    /// `tanh(x)`.
    Tanh,
    /// `eˣ`.
    Exp,
    /// `ln(x)`.
    Log,
    /// `√x`.
    Sqrt,
    /// `x²`.
    Square,
    /// `|x|`.
    Abs,
    /// The nearest whole number, ties to even.
    Round,
    /// `op(x, t)`, where `t` is an operand that broadcasts to C. Each call gives its buffer with
    /// [`GemmArgs::post_op`](crate::GemmArgs::post_op).
    Binary(BinaryOp, Matrix),
    /// `x` times the activation's derivative at `t`, which is an operand as for [`Self::Binary`]. Where `x` is the
    /// gradient of an activation's output and `t` was its input, this is the gradient of that input. At a corner, the
    /// derivative is that of the flat side, or else of the left one.
    Gradient(Activation, Matrix),
    /// Leaves `x` as it is, and stores it in a further output with C's shape, in any type that C could have. Each call
    /// gives its buffer with [`GemmArgs::post_op`](crate::GemmArgs::post_op).
    Store(Matrix),
    /// `x` where `condition` is not zero, and else `otherwise`. Both broadcast to C. Each call gives them
    /// with [`GemmArgs::condition`](crate::GemmArgs::condition) and
    /// [`GemmArgs::post_op`](crate::GemmArgs::post_op).
    Select {
        /// A mask, in any type that an operand of [`Self::Binary`] may have.
        condition: Matrix,
        /// What takes the place of `x`.
        otherwise: Matrix,
    },
    /// `x + scale · (C_old − zero_point)`.
    Sum {
        /// The factor.
        scale: f32,
        /// What is taken from the old value first.
        zero_point: i32,
        /// Reads C's old bits as another type of the same width.
        dtype: Option<DType>,
    },
}

/// One place in the chain of post-ops.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "nearly all are built in")]
pub(crate) enum Link {
    BuiltIn(PostOp),
    Function(PostOpFunction, Vec<Matrix>),
}

/// An operation on `x` and an operand `t`. Comparisons give 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are the operations")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    Ge,
    Gt,
    Le,
    Lt,
    Eq,
    Ne,
    /// `x` if it is positive, else `x·t`.
    Prelu,
}

impl BinaryOp {
    /// Every operation.
    pub const ALL: &[Self] = &[
        Self::Add,
        Self::Sub,
        Self::Mul,
        Self::Div,
        Self::Min,
        Self::Max,
        Self::Ge,
        Self::Gt,
        Self::Le,
        Self::Lt,
        Self::Eq,
        Self::Ne,
        Self::Prelu,
    ];

    /// The lower-case name.
    pub const fn name(self) -> &'static str {
        ["add", "sub", "mul", "div", "min", "max", "ge", "gt", "le", "lt", "eq", "ne", "prelu"]
            [self as usize]
    }
}

impl PostOp {
    /// `op_` and this is its WGSL function, or for a gradient, `slope_` and this.
    pub(crate) fn name(&self) -> &'static str {
        self.parts().0
    }

    /// The parameters that reach the shader as data.
    pub(crate) fn numbers(&self) -> Option<[f32; 2]> {
        self.parts().1
    }

    pub(crate) fn parts(&self) -> (&'static str, Option<[f32; 2]>) {
        match *self {
            Self::Relu => ("relu", None),
            Self::LeakyRelu(a) => ("leaky_relu", Some([a, 0.0])),
            Self::Elu(a) => ("elu", Some([a, 0.0])),
            Self::Gelu => ("gelu_erf", None),
            Self::GeluTanh => ("gelu_tanh", None),
            Self::Swish(a) => ("swish", Some([a, 0.0])),
            Self::Mish => ("mish", None),
            Self::Logistic => ("logistic", None),
            Self::HardSigmoid(a, b) => ("hardsigmoid", Some([a, b])),
            Self::HardSwish(a, b) => ("hardswish", Some([a, b])),
            Self::SoftRelu(a) => ("soft_relu", Some([a, 0.0])),
            Self::Linear(a, b) => ("linear", Some([a, b])),
            Self::Clip(a, b) => ("clip", Some([a, b])),
            Self::Pow(a, b) => ("pow", Some([a, b])),
            Self::Tanh => ("tanh", None),
            Self::Exp => ("exp", None),
            Self::Log => ("log", None),
            Self::Sqrt => ("sqrt", None),
            Self::Square => ("square", None),
            Self::Abs => ("abs", None),
            Self::Round => ("round", None),
            Self::Binary(op, _) => (op.name(), None),
            Self::Gradient(activation, _) => Self::from(activation).parts(),
            Self::Store(_) => ("store", None),
            Self::Select { .. } => ("select", None),
            Self::Sum { scale, zero_point, .. } => ("sum", Some([scale, zero_point as f32])),
        }
    }
}

impl Link {
    /// Its operands and outputs, where it is at `index` in the chain.
    pub fn operands(&self, index: usize) -> Vec<(Argument, Matrix)> {
        match *self {
            Self::BuiltIn(
                PostOp::Binary(_, operand) | PostOp::Gradient(_, operand) | PostOp::Store(operand),
            ) => {
                vec![(Argument::PostOp(index), operand)]
            }
            Self::BuiltIn(PostOp::Select { condition, otherwise }) => {
                vec![(Argument::PostOp(index), otherwise), (Argument::Condition(index), condition)]
            }
            Self::BuiltIn(_) => Vec::new(),
            Self::Function(_, ref operands) => {
                let names = (0..).map(|operand| Argument::FunctionOperand(index, operand));
                names.zip(operands.iter().copied()).collect()
            }
        }
    }

    pub fn numbers(&self) -> Option<[f32; 2]> {
        match self {
            Self::BuiltIn(op) => op.numbers(),
            Self::Function(..) => None,
        }
    }

    pub fn reads_c(&self) -> bool {
        matches!(self, Self::BuiltIn(PostOp::Sum { .. }))
    }

    pub fn stores(&self) -> bool {
        matches!(self, Self::BuiltIn(PostOp::Store(_)))
    }

    pub fn takes_position(&self) -> bool {
        matches!(self, Self::Function(function, _) if function.takes_position())
    }
}
