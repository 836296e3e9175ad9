//! Devices that are not here, as wgpu reports them on the descriptor that we recommend.

use std::fmt;

use clap::ValueEnum;
use wgemm::wgpu::{Backend, DeviceType, Features, Limits};
use wgemm::{Capabilities, HlslCompiler, Planner, Profile};

#[derive(ValueEnum, Clone, Copy, Debug, PartialEq)]
pub enum Preset {
    /// An M3 Pro on Metal
    Apple,
    /// A GeForce RTX 4070 on Vulkan
    Nvidia,
    /// A Radeon RX 7900 XTX on Vulkan
    Amd,
    /// Iris Xe graphics on Vulkan
    Intel,
    /// A GeForce RTX 3060 on DX12 with FXC
    Dx12Fxc,
    /// The same with DXC 1.8
    Dx12Dxc,
    /// A browser's unnamed adapter
    Web,
    /// An H200 on Vulkan
    H200,
}

const MATRICES: Features = Features::EXPERIMENTAL_COOPERATIVE_MATRIX
    .union(Features::SHADER_F16)
    .union(Features::SHADER_I16)
    .union(Features::SUBGROUP)
    .union(Features::SUBGROUP_BARRIER);

impl Preset {
    pub fn planner(self) -> Planner {
        let capabilities = self.capabilities();
        Planner::new(capabilities.clone(), Profile::for_device(&capabilities))
    }

    pub fn capabilities(self) -> Capabilities {
        let h200 = Capabilities {
            name: "NVIDIA H200".into(),
            vendor: 0x10DE,
            features: MATRICES | Features::IMMEDIATES,
            limits: limits(48, 256, 28),
            subgroup_sizes: [32, 32],
            matrix_sides: vec![16],
            ..Capabilities::default()
        };
        let dx12 = Capabilities {
            name: "NVIDIA GeForce RTX 3060".into(),
            backend: Backend::Dx12,
            features: Features::SHADER_F16 | Features::IMMEDIATES,
            limits: Limits { max_buffer_size: (1 << 31) - 1, ..limits(32, 128, 16) },
            matrix_sides: Vec::new(),
            hlsl_compiler: Some(HlslCompiler::Dxc18),
            ..h200.clone()
        };
        match self {
            Self::H200 => h200,
            Self::Nvidia => Capabilities { name: "NVIDIA GeForce RTX 4070".into(), ..h200 },
            Self::Apple => Capabilities {
                name: "Apple M3 Pro".into(),
                vendor: 0,
                device_type: DeviceType::IntegratedGpu,
                backend: Backend::Metal,
                limits: limits(32, 256, 28),
                matrix_sides: vec![8],
                ..h200
            },
            Self::Amd => Capabilities {
                name: "AMD Radeon RX 7900 XTX".into(),
                vendor: 0x1002,
                limits: limits(64, 256, 28),
                subgroup_sizes: [32, 64],
                ..h200
            },
            Self::Intel => Capabilities {
                name: "Intel(R) Iris(R) Xe Graphics".into(),
                vendor: 0x8086,
                device_type: DeviceType::IntegratedGpu,
                features: Features::SHADER_F16 | Features::IMMEDIATES,
                limits: limits(64, 256, 28),
                subgroup_sizes: [8, 32],
                ..Capabilities::default()
            },
            Self::Dx12Dxc => dx12,
            Self::Dx12Fxc => Capabilities {
                features: Features::IMMEDIATES,
                hlsl_compiler: Some(HlslCompiler::Fxc),
                ..dx12
            },
            Self::Web => Capabilities {
                device_type: DeviceType::Other,
                backend: Backend::BrowserWebGpu,
                features: Features::SHADER_F16,
                limits: Limits { min_storage_buffer_offset_alignment: 256, ..limits(32, 0, 10) },
                ..Capabilities::default()
            },
        }
    }
}

fn limits(workgroup_kib: u32, immediate_bytes: u32, storage_buffers: u32) -> Limits {
    Limits {
        max_buffer_size: 1 << 34,
        max_storage_buffer_binding_size: (1 << 31) - 4,
        max_storage_buffers_per_shader_stage: storage_buffers,
        max_buffers_and_acceleration_structures_per_shader_stage: storage_buffers + 1,
        max_compute_workgroup_storage_size: workgroup_kib << 10,
        max_compute_invocations_per_workgroup: 1024,
        max_compute_workgroup_size_x: 1024,
        max_immediate_size: immediate_bytes,
        min_storage_buffer_offset_alignment: 32,
        ..Limits::default()
    }
}

/// Its name on the command line.
impl fmt::Display for Preset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::cli::name_of(self))
    }
}
