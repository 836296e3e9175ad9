//! The weights of linear layers: on a device, and on their way there.

mod checkpoints;
mod linear;
mod quantize;

pub use checkpoints::{Awq, Gptq};
pub use linear::LinearWeights;
pub use quantize::Quantized;
