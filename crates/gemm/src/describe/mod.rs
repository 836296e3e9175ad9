//! What a caller says: the description that is planned, and the arguments of each call.

mod activation;
mod args;
mod argument;
mod desc;
mod function;
mod gate;
mod grouping;
mod key;
mod matrix;
mod post_op;
mod scratch;
mod table;

pub use activation::Activation;
pub(crate) use args::Given;
pub use args::{GemmArgs, Location};
pub use argument::{Argument, Axis, Of};
pub use desc::{GemmDesc, MAX_POST_OPS, Math, Sums};
pub use function::{FunctionError, PostOpFunction};
pub use gate::{Gate, GateLayout};
pub(crate) use grouping::Grouping;
pub(crate) use key::Key;
pub use matrix::Matrix;
pub(crate) use post_op::Link;
pub use post_op::{BinaryOp, PostOp};
pub use scratch::{ParentGrantor, Scratch, ScratchKey};
pub(crate) use table::MAX_COMPUTED_GROUP;
pub use table::Table;

/// Four matrices with up to three tables each, two biases, the permutation, routes and their weights, `sum_ab`, the
/// scratch, four sizes, three coordinates, and those of each post-op. Recording keeps its lists on the stack.
pub(crate) const MAX_OPERANDS: usize = 4 * 4 + 14 + PostOpFunction::MAX_OPERANDS * MAX_POST_OPS;
