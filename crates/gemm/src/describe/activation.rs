//! The functions that gate a product, or whose gradients follow one.

use super::PostOp;

/// A function of one number that has a gradient. Each is the [`PostOp`] of the same name, and converts to it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "`PostOp` has the formulas")]
pub enum Activation {
    Relu,
    LeakyRelu(f32),
    Elu(f32),
    Gelu,
    GeluTanh,
    Swish(f32),
    Mish,
    Logistic,
    HardSigmoid(f32, f32),
    HardSwish(f32, f32),
    SoftRelu(f32),
    Clip(f32, f32),
    Tanh,
}

impl From<Activation> for PostOp {
    fn from(activation: Activation) -> Self {
        match activation {
            Activation::Relu => Self::Relu,
            Activation::LeakyRelu(a) => Self::LeakyRelu(a),
            Activation::Elu(a) => Self::Elu(a),
            Activation::Gelu => Self::Gelu,
            Activation::GeluTanh => Self::GeluTanh,
            Activation::Swish(a) => Self::Swish(a),
            Activation::Mish => Self::Mish,
            Activation::Logistic => Self::Logistic,
            Activation::HardSigmoid(a, b) => Self::HardSigmoid(a, b),
            Activation::HardSwish(a, b) => Self::HardSwish(a, b),
            Activation::SoftRelu(a) => Self::SoftRelu(a),
            Activation::Clip(a, b) => Self::Clip(a, b),
            Activation::Tanh => Self::Tanh,
        }
    }
}
