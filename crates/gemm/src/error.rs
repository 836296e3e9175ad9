//! Every way in which a request is refused.
#![allow(missing_docs, reason = "the messages explain the variants and fields")]

use wgemm_catalog::Rejection;
use wgemm_kernel::{CompileError, DeviceError, LaunchError};
use wgemm_scratch::{BookError, Damage, GrantError};

use crate::describe::{Argument, Axis, FunctionError};
use crate::format::DType;

/// A result with wgemm's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a request was refused. When a call to record fails, nothing was recorded.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    // Faults of a description.
    #[error("{argument} cannot be {dtype}: it must be {expected}")]
    Type { argument: Argument, dtype: DType, expected: &'static str },
    #[error("{argument} has the wrong shape: {reason}")]
    Shape { argument: Argument, reason: String },
    #[error(
        "{argument} has {entries} entries along {axis:?}, which do not divide its {extent} elements: if the last group is short, use `Table::Groups`"
    )]
    Group { argument: Argument, axis: Axis, entries: u64, extent: u64 },
    #[error("{argument} is {dtype}, so its {what} must be a multiple of the block size, {}", dtype.block_len())]
    Blocks { argument: Argument, dtype: DType, what: &'static str },
    #[error("the strides of {argument} may put two of its elements in one place")]
    SelfOverlap { argument: Argument },
    #[error("the range of {axis:?} {reason}")]
    Range { axis: Axis, reason: String },
    #[error(
        "the function of post-op {index} takes {taken} operands, but {described} were described"
    )]
    FunctionOperands { index: usize, taken: usize, described: usize },
    #[error(transparent)]
    Function(#[from] FunctionError),
    #[error("{what} is {value}, and the limit is {limit}")]
    Limit { what: String, value: u64, limit: u64 },

    // Faults of a choice.
    #[error(
        "the scratch is capped at {cap} bytes, but this device's limits force staging: {needed} would do"
    )]
    ScratchCap { cap: u64, needed: u64 },
    #[error("{algorithm} cannot run this product: {reason}")]
    Rejected { algorithm: String, reason: Rejection },
    #[error("the catalog has no entry named `{name}`")]
    UnknownEntry { name: String },

    // Faults of a call.
    #[error("{argument} is missing")]
    Missing { argument: Argument },
    #[error("{argument} was given, but the description has no such operand{}", if *.other_kind { " of that kind, host value or buffer" } else { "" })]
    Unexpected { argument: Argument, other_kind: bool },
    #[error(
        "post-op {given} takes no operand. The index is a place in the whole chain, and operands are at {operands:?}"
    )]
    PostOpIndex { given: usize, operands: Vec<usize> },
    #[error("{cause}, which must be declared with `GemmDesc::{option}`")]
    Undeclared { cause: String, option: &'static str },
    #[error("{axis:?} {reason}")]
    Size { axis: Axis, reason: String },
    #[error("the call was bound at one size: bind it with `Plan::bind_resizable`")]
    NotResizable,
    #[error(
        "the scratch is a registry that this plan was not nested in: plan with `Engine::plan_nested`"
    )]
    NotNested,
    #[error("the step is not one of this sequence's")]
    UnknownStep,
    #[error("{argument} is {value}, which is outside the range of {dtype}")]
    HostValue { argument: Argument, value: i32, dtype: DType },
    #[error("{argument} needs {needed} bytes, but its buffer has {available}")]
    Short { argument: Argument, needed: u64, available: u64 },
    #[error(
        "{argument} ends inside a {word}-byte word that its buffer does not hold: make the buffer {needed} bytes"
    )]
    PartialWord { argument: Argument, word: u64, needed: u64 },
    #[error("{argument} starts at byte {offset}, which is not a multiple of {align}")]
    Offset { argument: Argument, offset: u64, align: u64 },
    #[error("the buffer of {argument} lacks STORAGE usage")]
    Usage { argument: Argument },
    #[error("{output} overlaps {other}")]
    Overlap { output: Argument, other: Argument },
    #[error(transparent)]
    Scratch(#[from] GrantError),

    // Failures underneath.
    #[error("no adapter: {0}")]
    NoAdapter(String),
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error(transparent)]
    Launch(LaunchError),
    #[error(transparent)]
    Book(#[from] BookError),
    #[error(transparent)]
    Damage(#[from] Damage),
    #[error("{algorithm} is wrong on this device: {fault}")]
    Wrong { algorithm: String, fault: String },
    #[error("tuning found no candidate whose result is right")]
    NothingRight,
}

impl From<LaunchError> for Error {
    fn from(error: LaunchError) -> Self {
        match error {
            LaunchError::Device(error) => Self::Device(error),
            other => Self::Launch(other),
        }
    }
}

/// Refuses a `value` that is past `limit`.
pub(crate) fn within(what: impl std::fmt::Display, value: u64, limit: u64) -> Result<()> {
    if value <= limit { Ok(()) } else { Err(Error::Limit { what: what.to_string(), value, limit }) }
}
