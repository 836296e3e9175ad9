//! What a port is to its kernel, and what WGSL calls it.

use serde::{Deserialize, Serialize};

use crate::describe::{Argument, MAX_OPERANDS, MAX_POST_OPS, Of, PostOpFunction};

/// The most ports that a kernel has: each operand, and for each input a codebook, or two more if it was copied.
pub const MAX_PORTS: usize = MAX_OPERANDS + 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    Operand(Argument),
    /// An input as the caller gave it, for the wide path, where the main loop reads a copy in f16.
    Wide(Of),
    /// The ranges of such a copy's lines.
    Ranges(Of),
    /// The codebook of an input's format.
    Codebook(Of),
}

/// What something is called in WGSL.
#[derive(Clone, Copy)]
pub struct Names {
    /// Its namespace, and its member of `Params`.
    pub operand: &'static str,
    /// Its storage buffer.
    pub binding: &'static str,
}

macro_rules! named {
    ($($part:literal),*) => {
        Names { operand: concat!($($part),*), binding: concat!($($part,)* "_binding") }
    };
}

/// The names for A, B and C, each with `suffix`.
macro_rules! for_each_matrix {
    ($suffix:literal) => {
        [named!("a", $suffix), named!("b", $suffix), named!("c", $suffix)]
    };
}

/// The binding that holds the gathered operands.
pub const GATHERED: Names = named!("gathered");

pub fn names(role: impl Into<Role>) -> Names {
    macro_rules! numbered {
        ($name:literal) => {
            numbered!($name: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
        };
        ($name:literal: $($index:literal)*) => { [$(named!($name, $index)),*] };
    }
    const POST_OPS: [Names; MAX_POST_OPS] = numbered!("post");
    const CONDITIONS: [Names; MAX_POST_OPS] = numbered!("condition");
    const FUNCTION_OPERANDS: [[Names; MAX_POST_OPS]; PostOpFunction::MAX_OPERANDS] =
        [numbered!("first"), numbered!("second"), numbered!("third"), numbered!("fourth")];
    const COORDINATES: [Names; 4] =
        [named!("index_batch"), named!("index_m"), named!("index_n"), named!("index_k")];
    const SIZES: [Names; 4] =
        [named!("size_batch"), named!("size_m"), named!("size_n"), named!("size_k")];
    const MATRICES: [Names; 3] = for_each_matrix!("");
    const SCALES: [Names; 3] = for_each_matrix!("_scale");
    const ZERO_POINTS: [Names; 3] = for_each_matrix!("_zero");
    const OFFSETS: [Names; 3] = for_each_matrix!("_offset");
    const CODEBOOKS: [Names; 3] = for_each_matrix!("_codebook");
    const WIDE: [Names; 3] = for_each_matrix!("_wide");
    const RANGES: [Names; 3] = for_each_matrix!("_ranges");
    match role.into() {
        Role::Operand(Argument::Matrix(of)) => MATRICES[of as usize],
        Role::Operand(Argument::Scale(of)) => SCALES[of as usize],
        Role::Operand(Argument::ZeroPoint(of)) => ZERO_POINTS[of as usize],
        Role::Operand(Argument::PostOp(index)) => POST_OPS[index],
        Role::Operand(Argument::Offset(of)) => OFFSETS[of as usize],
        Role::Operand(Argument::Condition(index)) => CONDITIONS[index],
        Role::Operand(Argument::FunctionOperand(index, operand)) => {
            FUNCTION_OPERANDS[operand][index]
        }
        Role::Operand(Argument::Coordinate(axis)) => COORDINATES[axis as usize],
        Role::Operand(Argument::Size(axis)) => SIZES[axis as usize],
        Role::Operand(Argument::Up) => named!("b_up"),
        Role::Operand(Argument::UpScale) => named!("b_scale_up"),
        Role::Operand(Argument::UpZeroPoint) => named!("b_zero_up"),
        Role::Operand(Argument::UpOffset) => named!("b_offset_up"),
        Role::Operand(Argument::UpBias) => named!("bias_up"),
        Role::Operand(Argument::Permutation) => named!("permutation"),
        Role::Operand(Argument::Routes) => named!("routes"),
        Role::Operand(Argument::RouteWeights) => named!("route_weights"),
        Role::Operand(Argument::GroupEnds) => named!("group_ends"),
        Role::Operand(Argument::Bias) => named!("bias"),
        Role::Operand(Argument::Sums) => named!("sum_ab"),
        Role::Operand(Argument::Scratch) => named!("scratch"),
        Role::Codebook(of) => CODEBOOKS[of as usize],
        Role::Wide(of) => WIDE[of as usize],
        Role::Ranges(of) => RANGES[of as usize],
    }
}

impl From<Argument> for Role {
    fn from(argument: Argument) -> Self {
        Self::Operand(argument)
    }
}
