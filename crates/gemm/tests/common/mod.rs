//! Devices that the tests plan for without having them.
#![allow(dead_code, reason = "each test uses its own part")]

use wgemm::wgpu::{Backend, DeviceType, Features, Limits};
use wgemm::{Capabilities, DType, GemmDesc, Matrix, Planner, Profile};

pub const MATRICES: Features =
    Features::EXPERIMENTAL_COOPERATIVE_MATRIX.union(Features::SHADER_F16).union(Features::SUBGROUP);

fn limits(workgroup_kib: u32, immediates: u32) -> Limits {
    Limits {
        max_buffer_size: 1 << 34,
        max_storage_buffer_binding_size: (1 << 31) - 4,
        max_storage_buffers_per_shader_stage: 16,
        max_compute_workgroup_storage_size: workgroup_kib << 10,
        max_compute_invocations_per_workgroup: 1024,
        max_compute_workgroup_size_x: 1024,
        max_immediate_size: immediates,
        ..Limits::default()
    }
}

pub fn h200() -> Capabilities {
    Capabilities {
        name: "NVIDIA H200".into(),
        vendor: 0x10DE,
        features: MATRICES | Features::IMMEDIATES,
        limits: limits(48, 256),
        subgroup_sizes: [32, 32],
        matrix_sides: vec![16],
        ..Capabilities::default()
    }
}

pub fn apple() -> Capabilities {
    Capabilities {
        name: "Apple M3 Pro".into(),
        vendor: 0,
        device_type: DeviceType::IntegratedGpu,
        backend: Backend::Metal,
        limits: limits(32, 256),
        matrix_sides: vec![8],
        ..h200()
    }
}

/// On DX12, which has no cooperative matrices.
pub fn integrated() -> Capabilities {
    Capabilities {
        name: "An integrated GPU".into(),
        vendor: 0x8086,
        device_type: DeviceType::IntegratedGpu,
        backend: Backend::Dx12,
        features: Features::SHADER_F16 | Features::IMMEDIATES,
        limits: limits(32, 128),
        subgroup_sizes: [8, 32],
        ..Capabilities::default()
    }
}

pub fn cpu() -> Capabilities {
    Capabilities {
        name: "A CPU".into(),
        device_type: DeviceType::Cpu,
        backend: Backend::Vulkan,
        subgroup_sizes: [8, 8],
        ..apple()
    }
}

pub fn planner(capabilities: Capabilities) -> Planner {
    let profile = Profile::for_device(&capabilities);
    Planner::new(capabilities, profile)
}

/// Row-major A and C, with B stored [n, k] or [k, n].
pub fn product([a, b, c]: [DType; 3], [m, n, k]: [u64; 3], b_is_nk: bool) -> GemmDesc {
    let b = if b_is_nk { Matrix::new(b, [n, k]).transposed() } else { Matrix::new(b, [k, n]) };
    GemmDesc::new(Matrix::new(a, [m, k]), b, Matrix::new(c, [m, n]))
}

/// An engine on wgpu's noop back end, which validates everything and runs nothing.
pub fn noop_engine(features: Features, limits: Limits) -> wgemm::Engine {
    use wgemm::wgpu;
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.backends = wgpu::Backends::NOOP;
    descriptor.backend_options.noop = wgpu::NoopBackendOptions::enabled();
    let adapter =
        pollster::block_on(wgpu::Instance::new(descriptor).request_adapter(&Default::default()))
            .unwrap();
    let descriptor = wgpu::DeviceDescriptor {
        required_features: features,
        required_limits: limits,
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    wgemm::Engine::new(&adapter, &device, &queue).unwrap()
}
