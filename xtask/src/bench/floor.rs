//! The least time that a product could take on a device.

use anyhow::Result;
use wgemm::{GemmDesc, Matrix, Planner, Preferences};

use crate::case::Case;

/// The side of the product that shows the device's best rate for a pair of types.
const LARGE: u64 = 4096;

/// One launch, and the longer of moving every operand once and doing the arithmetic, at the profile's rates.
pub fn floor_us(planner: &Planner, case: &Case) -> Result<f32> {
    let hardware = planner.profile().hardware();
    let memory_us = case.bytes() as f32 / hardware.bandwidth;
    let arithmetic_us = case.flops() as f32 / best_rate(planner, case)?;
    Ok(hardware.launch_us + memory_us.max(arithmetic_us))
}

/// Operations a microsecond, for a large, bare product of the case's types.
fn best_rate(planner: &Planner, case: &Case) -> Result<f32> {
    let [a, b, c] = case.matrices.map(|matrix| Matrix::new(matrix.dtype(), [LARGE; 2]));
    let desc = GemmDesc::new(a, b.transposed(), c).math(case.math);
    let candidates = planner.rank(&desc, &Preferences::default())?.candidates;
    let times = candidates.iter().map(|candidate| candidate.estimate.compute_us);
    Ok((2 * LARGE.pow(3)) as f32 / times.fold(f32::INFINITY, f32::min))
}
