//! Why an entry is not a candidate.

use crate::entry::FIRST_OWN;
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
    #[error("{}", self.explain(&OwnNames::default()))]
    Features(Features),
    #[error("tensor operations are not allowed")]
    TensorOps,
    #[error("{}", self.explain(&OwnNames::default()))]
    Arithmetic(Types),
    #[error("{}", self.explain(&OwnNames::default()))]
    Type { operand: char, accepted: Types },
    #[error("it takes {operand} as {}", names(*accepted, &[]))]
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

/// What you call your own types and features, by their indices.
#[derive(Clone, Copy, Debug, Default)]
pub struct OwnNames<'a> {
    /// Those of [`Types::own`].
    pub types: &'a [&'a str],
    /// Those of [`Features::own`].
    pub features: &'a [&'a str],
}

impl Rejection {
    /// Its message, with your names for your own types and features. `Display` numbers them.
    pub fn explain(&self, own: &OwnNames<'_>) -> String {
        match *self {
            Self::Features(lacking) => format!("the device lacks {}", names(lacking, own.features)),
            Self::Arithmetic(types) => format!("it multiplies in {}", names(types, own.types)),
            Self::Type { operand, accepted } => {
                format!("it takes {operand} as {}", names(accepted, own.types))
            }
            other => other.to_string(),
        }
    }
}

fn names<Set: bitflags::Flags<Bits: Into<u64>>>(set: Set, own_names: &[&str]) -> String {
    let own_bits = (set.bits().into() >> FIRST_OWN) as u32;
    // A set that has every possible type of the caller's is a complement, and lists only those with names.
    let listed = if own_bits == u32::MAX { own_names.len().min(32) } else { 32 };
    let own = (0..listed).filter(|index| own_bits >> index & 1 == 1).map(|index| {
        own_names.get(index).map_or_else(|| format!("own {index}"), |name| name.to_string())
    });
    Vec::from_iter(set.iter_names().map(|(name, _)| name.into()).chain(own)).join(", ")
}
