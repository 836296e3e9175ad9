//! Why an entry is not a candidate.

use crate::{Features, Layouts, Types};

/// Why an entry is not a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants and fields")]
pub enum Rejection {
    #[error("the catalog has no such entry")]
    UnknownEntry,
    #[error("this problem has no such repack")]
    UnknownRoute,
    #[error("the device lacks {}", names(*.0))]
    Features(Features),
    #[error("tensor operations are not allowed")]
    TensorOps,
    #[error("it multiplies in {}", names(*.0))]
    Arithmetic(Types),
    #[error("it takes {operand} as {}", names(*accepted))]
    Type { operand: char, accepted: Types },
    #[error("it takes {operand} as {}", names(*accepted))]
    Layout { operand: char, accepted: Layouts },
    #[error("it needs {operand} aligned to {needed} bytes")]
    Alignment { operand: char, needed: u32 },
    #[error("it takes {axis} from {min} to {max}")]
    Size { axis: char, min: u64, max: u64 },
    #[error("it needs {needed} invocations in a workgroup")]
    Threads { needed: u32 },
    #[error("it needs {needed} bytes of workgroup memory")]
    WorkgroupMemory { needed: u32 },
    #[error("it cannot take this K in {slices} slices")]
    Split { slices: u32 },
    #[error("it needs {needed} bytes of scratch")]
    Scratch { needed: u64 },
    /// From [`Route::model`](crate::Route::model).
    #[error("{0}")]
    Other(&'static str),
}

fn names(set: impl bitflags::Flags) -> String {
    set.iter_names().map(|(name, _)| name).collect::<Vec<_>>().join(", ")
}
