//! Kernels that can run on a device, but that are chosen there only when nothing else can.
//!
//! Tuning still tries them, and a caller may name them.

use wgpu::DeviceType;

use crate::capabilities::{Capabilities, HlslCompiler, Vendor};
use crate::kernels::mainloop::{Footprint, MainLoop};
use crate::problem::Problem;

/// The most accumulators that a thread can keep without spilling, in any kernel on Intel's GPUs
/// and in matrix kernels on AMD's. `cargo xtask registers` asks Mesa's compilers.
const MAX_ACCUMULATORS: u32 = 32;

/// Whether [`reservation`] has any for this device.
pub fn has_reservations(device: &Capabilities) -> bool {
    !has_matrix_units(device) || device.wants_compact_kernels() || device.maker() == Vendor::Amd
}

/// Whether any cooperative matrices that it offers have hardware behind them.
pub fn has_matrix_units(device: &Capabilities) -> bool {
    device.device_type != DeviceType::Cpu
}

/// Why a main loop is not a default choice. If the device's profile has `measured` it, that has priced
/// its spills.
pub fn reservation(
    device: &Capabilities,
    main_loop: &dyn MainLoop,
    problem: &Problem,
    measured: bool,
) -> Option<&'static str> {
    let Footprint { accumulators, loads_crowd, decodes_in_place } = main_loop.footprint(problem);
    let live = if problem.is_integer() { 2 * accumulators } else { accumulators };
    let needs_many_registers = live > MAX_ACCUMULATORS || loads_crowd;
    let spills = if device.has_few_registers() {
        needs_many_registers
    } else {
        device.maker() == Vendor::Amd
            && main_loop.uses_matrices()
            && accumulators > MAX_ACCUMULATORS
    };
    // FXC's time grows faster than the length of a block of code, which grows with the accumulators.
    let is_long = if decodes_in_place { needs_many_registers } else { live > 2 * MAX_ACCUMULATORS };

    if main_loop.uses_matrices() && !has_matrix_units(device) {
        Some("these matrices have no hardware behind them")
    } else if device.hlsl_compiler == Some(HlslCompiler::Fxc) && is_long {
        Some("FXC takes long to compile it")
    } else if spills && !measured {
        Some("it would spill registers")
    } else {
        None
    }
}
