//! Kernels that can run on a device, but that are chosen there only when nothing else can.
//!
//! Tuning still tries them, and a caller may name them.

use wgpu::DeviceType;

use crate::capabilities::{Capabilities, HlslCompiler, Vendor};
use crate::kernels::{Method, Tiling};
use crate::problem::Problem;

/// The most accumulators that an invocation can keep without spilling, in any kernel on Intel's GPUs
/// and in matrix kernels on AMD's. `cargo xtask registers` asks Mesa's compilers.
const MAX_ACCUMULATORS: u32 = 32;

/// Whether [`reservation`] has any for this device.
pub fn has_reservations(device: &Capabilities) -> bool {
    device.device_type == DeviceType::Cpu
        || device.wants_compact_kernels()
        || device.maker() == Vendor::Amd
}

/// Why `tiling` is not a default choice. If the device's profile has `measured` it, that has priced
/// its spills.
pub fn reservation(
    device: &Capabilities,
    tiling: &Tiling,
    problem: &Problem,
    measured: bool,
) -> Option<&'static str> {
    let matrices = matches!(tiling.method, Method::Matrices { .. });
    let spills = if device.has_few_registers() {
        needs_many_registers(tiling, problem)
    } else {
        device.maker() == Vendor::Amd && matrices && accumulators(tiling) > MAX_ACCUMULATORS
    };
    if matrices && device.device_type == DeviceType::Cpu {
        Some("these matrices have no hardware behind them")
    } else if device.hlsl_compiler == Some(HlslCompiler::Fxc) && is_slow_on_fxc(tiling, problem) {
        Some("FXC takes long to compile it")
    } else if spills && !measured {
        Some("it would spill registers")
    } else {
        None
    }
}

/// For matrices, where subgroups have 32 invocations.
fn accumulators(tiling: &Tiling) -> u32 {
    let [m, n, _] = tiling.tile;
    match tiling.method {
        Method::Registers { sums: [rows, cols], .. } => rows * cols,
        Method::Matrices { subgroups: [down, across], .. } => m * n / (down * across * 32),
        Method::Rows { cols, .. } => m * cols,
        Method::Plain => 4,
    }
}

/// Integer products keep the exact sums of a group beside the totals.
fn live_accumulators(tiling: &Tiling, problem: &Problem) -> u32 {
    accumulators(tiling) * if problem.is_integer() { 2 } else { 1 }
}

fn needs_many_registers(tiling: &Tiling, problem: &Problem) -> bool {
    let loads_crowd = match tiling.method {
        Method::Registers { ahead, .. } => ahead > 1,
        Method::Rows { bits: 4, cols, .. } => cols > 4 && !problem.is_integer(),
        _ => false,
    };
    live_accumulators(tiling, problem) > MAX_ACCUMULATORS || loads_crowd
}

/// FXC's time grows faster than a kernel's length, which grows with the accumulators. Few-rows
/// kernels are longer for as many, since they decode B in the same block of code.
fn is_slow_on_fxc(tiling: &Tiling, problem: &Problem) -> bool {
    match tiling.method {
        Method::Rows { .. } => needs_many_registers(tiling, problem),
        _ => live_accumulators(tiling, problem) > 2 * MAX_ACCUMULATORS,
    }
}
