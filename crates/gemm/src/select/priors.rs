//! Costs from first principles, for devices and entries that nobody has measured.

use serde::{Deserialize, Serialize};
use wgemm_catalog::{Coefficients, Hardware, Shape};
use wgpu::DeviceType;

use super::gpus;
use crate::capabilities::{Capabilities, Vendor};
use crate::kernels::mainloop::{MainLoop, Work};

/// What one compute unit can do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    /// f32 multiply-adds a microsecond.
    pub fma_rate: f32,
    /// f16 multiply-adds a microsecond through cooperative matrices.
    pub matrix_rate: f32,
    /// The accumulators that a thread can keep without spilling.
    #[serde(rename = "sums")]
    pub accumulators: u32,
    /// The workgroup memory that its workgroups share, in bytes.
    pub workgroup_bytes: u32,
    /// The wait for a load from memory.
    pub latency_us: f32,
}

/// This GPU if it is well known, and otherwise a guess from its vendor and type.
///
/// Where those leave the size open, the guess is large. Too many units cost a needless split of K,
/// while too few leave most of the GPU idle.
pub fn typical(capabilities: &Capabilities) -> (Hardware, Unit) {
    let maker = capabilities.maker();
    // Units, GB/s, launch in µs, throttle; thousands of multiply-adds a µs, plain and in matrices; accumulators.
    let (units, bandwidth, launch_us, throttle, rates, accumulators) =
        match (capabilities.device_type, maker) {
            (DeviceType::Cpu, _) => (8, 20, 30.0, 1.0, [4, 1], 16),
            (_, Vendor::Apple) => (16, 200, 5.0, 1.05, [170, 170], 64),
            (_, Vendor::Nvidia) => (128, 2000, 3.0, 1.05, [250, 800], 128),
            (DeviceType::DiscreteGpu, Vendor::Amd) => (48, 500, 4.0, 1.05, [160, 500], 64),
            (DeviceType::DiscreteGpu, _) => (24, 450, 6.0, 1.05, [270, 600], 64),
            (DeviceType::IntegratedGpu, _) | (_, Vendor::Intel) => {
                (8, 70, 8.0, 1.2, [150, 300], 64)
            }
            _ => (128, 1000, 5.0, 1.05, [170, 300], 64),
        };
    let (units, bandwidth) = gpus::find(&capabilities.name).unwrap_or((units, bandwidth));
    let bandwidth = 1e3 * bandwidth as f32;
    let hardware = Hardware {
        units,
        dies: 1,
        bandwidth,
        launch_us,
        stage_us: launch_us,
        stage_bandwidth: bandwidth,
        throttle,
    };
    let [fma_rate, matrix_rate] = rates.map(|rate| 1e3 * rate as f32);
    let latency_us = if capabilities.device_type == DeviceType::Cpu { 0.01 } else { 0.45 };
    // NVIDIA's Vulkan driver gives a whole unit no more than it gives one workgroup.
    let workgroup_bytes = if maker == Vendor::Nvidia { 48 << 10 } else { 64 << 10 };
    (hardware, Unit { fma_rate, matrix_rate, accumulators, workgroup_bytes, latency_us })
}

/// An entry's coefficients, from the work that its main loop counts.
pub fn coefficients(
    unit: &Unit,
    main_loop: &dyn MainLoop,
    shape: &Shape,
    device: &Capabilities,
) -> Coefficients {
    let Work { step, accumulators, memory_efficiency } =
        main_loop.work(device, unit.fma_rate / unit.matrix_rate);
    let spilling = (accumulators as f32 / unit.accumulators as f32).max(1.0);
    let step_us = step * spilling / unit.fma_rate;
    let tiles = main_loop.tiles_per_workgroup();
    let workgroups = (65536 / (shape.threads * (accumulators + 64)))
        .min(unit.workgroup_bytes / shape.workgroup_bytes.max(1))
        .clamp(1, 12);
    Coefficients {
        resident: workgroups * tiles,
        step_us,
        tile_us: (shape.threads / tiles) as f32 * (150.0 + 10.0 * accumulators as f32)
            / unit.fma_rate,
        step_latency_us: unit.latency_us + 0.5 * step_us,
        tile_latency_us: 3.0 * unit.latency_us,
        memory_efficiency,
    }
}
