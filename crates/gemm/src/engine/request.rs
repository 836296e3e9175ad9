//! An engine for a program that has no device.

use crate::capabilities::recommend;
use crate::engine::{Engine, EngineOptions};
use crate::error::{Error, Result};

impl Engine {
    /// Makes a device on the fastest adapter, and an engine on it. wgpu's environment variables,
    /// such as `WGPU_BACKEND`, are honoured.
    ///
    /// The device has no cooperative matrices, because only you can accept wgpu's experimental
    /// features. For the fastest f16 and 8-bit products, make one with [`recommend`].
    pub async fn request_async() -> Result<Self> {
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let power_preference =
            wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let adapter = instance
            .request_adapter(&options)
            .await
            .map_err(|error| Error::NoAdapter(error.to_string()))?;

        let mut descriptor =
            wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
        recommend(&adapter, &mut descriptor);
        let (device, queue) = adapter
            .request_device(&descriptor)
            .await
            .map_err(|error| Error::NoAdapter(error.to_string()))?;
        Self::new_async(&adapter, &device, &queue, EngineOptions::default()).await
    }

    /// Blocks on [`Self::request_async`].
    #[cfg(not(target_family = "wasm"))]
    pub fn request() -> Result<Self> {
        pollster::block_on(Self::request_async())
    }
}
