//! An adapter that says what it is told to, so that an engine plans as it would elsewhere.

use std::pin::Pin;

use anyhow::Result;
use pollster::block_on;
use wgemm::{Capabilities, Engine, EngineOptions};
use wgpu::custom::{AdapterInterface, DispatchSurface, RequestDeviceFuture};
use wgpu::{CooperativeMatrixProperties, CooperativeScalarType};

/// It answers an engine's questions, and can do nothing else.
#[derive(Debug)]
struct StandIn(Capabilities);

/// An adapter with this name, back end, subgroups and matrices. An engine takes features and limits
/// from its device, which must be able to run what the adapter claims.
pub fn adapter(capabilities: Capabilities) -> wgpu::Adapter {
    wgpu::Adapter::from_custom(StandIn(capabilities))
}

/// An engine with these capabilities, on a device that holds bytes and runs no kernel.
#[allow(unsafe_code)]
pub fn idle_engine(capabilities: Capabilities, options: EngineOptions) -> Result<Engine> {
    let mut instance = wgpu::InstanceDescriptor::new_without_display_handle();
    instance.backends = wgpu::Backends::NOOP;
    instance.backend_options.noop = wgpu::NoopBackendOptions::enabled();
    let noop = block_on(wgpu::Instance::new(instance).request_adapter(&Default::default()))?;
    let (device, queue) = block_on(noop.request_device(&wgpu::DeviceDescriptor {
        required_features: capabilities.features,
        required_limits: capabilities.limits.clone().or_worse_values_from(&noop.limits()),
        // SAFETY: this device runs nothing.
        experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
        ..Default::default()
    }))?;
    Ok(Engine::with_options(&adapter(capabilities), &device, &queue, options.skip_self_check())?)
}

impl AdapterInterface for StandIn {
    fn get_info(&self) -> wgpu::AdapterInfo {
        let Capabilities { name, driver, vendor, device_type, backend, subgroup_sizes, .. } =
            &self.0;
        wgpu::AdapterInfo {
            name: name.clone(),
            driver: driver.clone(),
            vendor: *vendor,
            subgroup_min_size: subgroup_sizes[0],
            subgroup_max_size: subgroup_sizes[1],
            ..wgpu::AdapterInfo::new(*device_type, *backend)
        }
    }

    fn cooperative_matrix_properties(&self) -> Vec<CooperativeMatrixProperties> {
        let matrix = |&side: &u32| CooperativeMatrixProperties {
            m_size: side,
            n_size: side,
            k_size: side,
            ab_type: CooperativeScalarType::F16,
            cr_type: CooperativeScalarType::F32,
            saturating_accumulation: false,
        };
        self.0.matrix_sides.iter().map(matrix).collect()
    }

    fn features(&self) -> wgpu::Features {
        self.0.features
    }

    fn limits(&self) -> wgpu::Limits {
        self.0.limits.clone()
    }

    fn request_device(&self, _: &wgpu::DeviceDescriptor<'_>) -> Pin<Box<dyn RequestDeviceFuture>> {
        unreachable!("a stand-in is given its device")
    }

    fn is_surface_supported(&self, _: &DispatchSurface) -> bool {
        false
    }

    fn downlevel_capabilities(&self) -> wgpu::DownlevelCapabilities {
        Default::default()
    }

    fn get_texture_format_features(
        &self,
        format: wgpu::TextureFormat,
    ) -> wgpu::TextureFormatFeatures {
        format.guaranteed_format_features(self.0.features)
    }

    fn get_presentation_timestamp(&self) -> wgpu::PresentationTimestamp {
        wgpu::PresentationTimestamp::INVALID_TIMESTAMP
    }

    fn ray_tracing_invocation_reorder_mode(&self) -> wgpu::wgt::RayTracingInvocationReorderMode {
        wgpu::wgt::RayTracingInvocationReorderMode::None
    }
}
