//! Ordinary data: random values of the sizes that each operand has in use.

use fastrand::Rng;
use rayon::prelude::*;
use wgemm::{Argument, DType, Of};

use super::{blocks, element};
use crate::case::Case;

/// The elements or blocks that one generator draws.
const CHUNK: u64 = 1 << 14;

pub fn fill(case: &Case, argument: Argument, dtype: DType, seed: u64, bytes: &mut [u8]) {
    if argument == Argument::Permutation {
        let mut indices = Vec::from_iter(0..case.sizes()[3] as u32);
        Rng::with_seed(seed).shuffle(&mut indices);
        (0..).zip(indices).for_each(|(k, index)| element::write(dtype, bytes, k, index));
        return;
    }
    if matches!(argument, Argument::Routes | Argument::GroupEnds) {
        (0..)
            .zip(case.indices())
            .for_each(|(i, index)| element::write(dtype, bytes, i, index.cast_unsigned()));
        return;
    }
    let fixed = match argument {
        Argument::Size(axis) => Some(case.size_as_stored(axis, case.size(axis))),
        _ => case.tables.iter().find(|table| table.0 == argument).and_then(|table| table.2),
    };
    let values = values(case, argument, dtype);
    let chunks = bytes.par_chunks_mut(dtype.bytes(CHUNK * dtype.block_len()) as usize);
    chunks.enumerate().for_each(|(chunk, bytes)| {
        let mut rng = Rng::with_seed(seed << 32 | chunk as u64);
        let mut draw = || fixed.unwrap_or_else(|| values(&mut rng));
        if dtype.block_len() > 1 {
            let blocks = bytes.chunks_exact_mut(dtype.bytes(1) as usize);
            blocks.for_each(|block| fill_block(dtype, block, &mut draw));
        } else {
            for index in 0..8 * bytes.len() / element::bits(dtype) {
                element::write(dtype, bytes, index, element::encode(dtype, draw()));
            }
        }
    });
}

/// How to draw the elements of an argument.
fn values(
    case: &Case,
    argument: Argument,
    dtype: DType,
) -> impl Fn(&mut Rng) -> f64 + Sync + use<> {
    let least = dtype.integer_range().map_or(f64::MIN, |(least, _)| least.into());
    let most = element::largest(dtype).unwrap_or(f64::MAX);
    let owner_most = |of: Of| largest_drawn(case.matrices[of as usize].dtype());
    let (low, high): (f64, f64) = match argument {
        Argument::Scale(Of::C) => (0.5, 2.0),
        Argument::Scale(of) => (0.5 / owner_most(of), 2.0 / owner_most(of)),
        Argument::ZeroPoint(of) if of != Of::C => (-owner_most(of), owner_most(of)),
        Argument::Matrix(_) | Argument::Sums => (-largest_drawn(dtype) - 1.0, largest_drawn(dtype)),
        Argument::Condition(_) => (-1.0, 1.0),
        _ if dtype.integer_range().is_some() => (-4.0, 4.0),
        Argument::PostOp(_) => (-2.0, 2.0),
        _ => (-1.0, 1.0),
    };
    let is_whole = dtype.integer_range().is_some() || matches!(argument, Argument::Condition(_));
    let is_symmetric = matches!(argument, Argument::Matrix(_) | Argument::Sums) && !is_whole;
    let (low, high) = (if is_symmetric { -high } else { low.max(least) }, high.min(most));
    // A post-op may divide by its operand.
    let not_zero = matches!(argument, Argument::PostOp(_));
    move |rng| {
        let value = match is_whole {
            true => rng.i32(low as i32..=high as i32).into(),
            false => low + (high - low) * rng.f64(),
        };
        if not_zero && value.abs() < 0.25 { 1.0 } else { value }
    }
}

/// Codes fill their type's range, as far as that is moderate. Wider floats are near 1.
fn largest_drawn(dtype: DType) -> f64 {
    element::largest(dtype).map_or(1.0, |largest| largest.min(448.0))
}

/// Any codes, under factors that keep weights near 1.
fn fill_block(dtype: DType, block: &mut [u8], draw: &mut impl FnMut() -> f64) {
    block.fill_with(|| (128.0 + 128.0 * draw()) as u8);
    let factors = [draw(), draw()].map(|drawn| (1.0 + 0.5 * drawn) / blocks::largest_code(dtype));
    blocks::set_factors(dtype, block, factors);
}
