//! What a caller says: the description that is planned, and the arguments of each call.

mod args;
mod argument;
mod desc;
mod grouping;
mod key;
mod matrix;
mod post_op;
mod scratch_key;
mod table;

pub(crate) use args::Given;
pub use args::{GemmArgs, Location, Scratch};
pub use argument::{Argument, Axis, Of};
pub use desc::{GemmDesc, MAX_POST_OPS, Math, Sums};
pub(crate) use grouping::Grouping;
pub(crate) use key::Key;
pub use matrix::Matrix;
pub use post_op::{BinaryOp, PostOp};
pub use scratch_key::ScratchKey;
pub(crate) use table::MAX_COMPUTED_GROUP;
pub use table::Table;

/// Three matrices with up to three tables each, the permutation, routes and their weights, the bias,
/// `sum_ab`, the scratch, and two for each post-op. Recording keeps its lists on the stack.
pub(crate) const MAX_OPERANDS: usize = 3 * 4 + 6 + 2 * MAX_POST_OPS;
