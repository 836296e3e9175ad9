//! What can go wrong in booking, granting and checking.

/// A booking was refused. The registry is as it was before.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum BookError {
    #[error("scratch key {key} is booked already")]
    RepeatedKey { key: String },
    #[error("the alignment of scratch piece {key} is {align}, which is not a power of two")]
    Alignment { key: String, align: u64 },
    #[error("scratch piece {key} is booked for an empty range of steps")]
    NeverLive { key: String },
    #[error("with piece {key}, the scratch would pass the limit of 2^62 bytes")]
    Overflow { key: String },
}

/// Storage does not fit a layout, or a piece cannot be granted as asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum GrantError {
    #[error("the scratch has {available} bytes, but {needed} are needed")]
    Short { needed: u64, available: u64 },
    #[error("the scratch must start on a multiple of {needed} bytes, but starts {excess} past one")]
    Misaligned { needed: u64, excess: u64 },
    #[error("scratch pieces {first} and {second} share bytes, so both cannot be mutable at once")]
    Shared { first: String, second: String },
    #[error("scratch piece {key} is not a nested registry with keys of type {expected}")]
    NotNested { key: String, expected: &'static str },
}

/// What [`Layout::check`](crate::Layout::check) found.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Damage {
    /// A red zone was written to.
    #[error("scratch piece {path} of {size} bytes was written at offset {offset}")]
    Overrun {
        /// The keys from the root down to the piece, joined by `/`.
        path: String,
        /// The piece's size in bytes.
        size: u64,
        /// The first damaged byte, counted from the piece's start: negative for an underrun.
        offset: i64,
    },
    /// The bytes given to the check do not cover the layout.
    #[error("{available} bytes of scratch were given to check, but the layout has {needed}")]
    Short {
        /// The layout's size.
        needed: u64,
        /// The length that was given.
        available: u64,
    },
}
