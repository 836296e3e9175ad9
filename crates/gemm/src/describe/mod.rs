//! What a caller says: the description that is planned, and the arguments of each call.

mod args;
mod argument;
mod desc;
mod line;
mod matrix;
mod post_op;
mod scratch_key;

pub(crate) use args::Given;
pub use args::{GemmArgs, Location, Scratch};
pub use argument::{Argument, Axis, Of};
pub use desc::{GemmDesc, MAX_POST_OPS, Math, Sums, Table};
pub use matrix::Matrix;
pub use post_op::{BinaryOp, PostOp};
pub use scratch_key::ScratchKey;
