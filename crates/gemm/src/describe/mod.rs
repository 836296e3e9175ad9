//! What a caller says: the description that is planned, and the arguments of each call.

mod args;
mod argument;
mod desc;
mod key;
mod matrix;
mod post_op;
mod scratch_key;

pub(crate) use args::Given;
pub use args::{GemmArgs, Location, Scratch};
pub use argument::{Argument, Axis, Of};
pub use desc::{GemmDesc, MAX_POST_OPS, Math, Sums, Table};
pub(crate) use key::Key;
pub use matrix::Matrix;
pub use post_op::{BinaryOp, PostOp};
pub use scratch_key::ScratchKey;

/// Three matrices with a scale and a zero point each, the bias, `sum_ab`, the scratch, and post-ops.
/// Recording keeps its lists on the stack.
pub(crate) const MAX_OPERANDS: usize = 3 * 3 + 3 + MAX_POST_OPS;
