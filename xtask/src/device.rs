//! Picking an adapter and making an engine on it.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use pollster::block_on;
use wgemm::wgpu::{self, DeviceType, Features};
use wgemm::{Capabilities, Engine, EngineOptions, Profile};

#[derive(clap::Args, Clone, Debug, Default)]
pub struct DeviceFlags {
    /// Pick the adapter by a part of its name
    #[arg(long, value_name = "NAME")]
    pub adapter: Option<String>,
    /// The device to ask for
    #[arg(long, value_enum, default_value_t)]
    pub limits: Limits,
    /// Choose kernels by this output of `calibrate`
    #[arg(long, value_name = "FILE")]
    pub profile: Option<PathBuf>,
    /// Leave out these catalog entries
    #[arg(long, value_name = "ENTRY", value_delimiter = ',')]
    pub exclude: Vec<String>,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, Default, PartialEq)]
pub enum Limits {
    /// All that makes wgemm fast, cooperative matrices included
    #[default]
    Recommended,
    /// wgpu's default limits and no features
    Default,
}

/// The Vulkan, Metal and DX12 adapters, fastest kind first.
pub fn adapters() -> Vec<wgpu::Adapter> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let mut adapters = block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    let order = [
        DeviceType::DiscreteGpu,
        DeviceType::IntegratedGpu,
        DeviceType::VirtualGpu,
        DeviceType::Other,
    ];
    adapters.sort_by_key(|adapter| {
        order.iter().position(|&kind| kind == adapter.get_info().device_type).unwrap_or(order.len())
    });
    adapters
}

/// All that makes wgemm fast on `adapter`.
#[allow(unsafe_code)]
pub fn recommended(adapter: &wgpu::Adapter) -> wgpu::DeviceDescriptor<'static> {
    // SAFETY: trying wgpu's experimental cooperative matrices is what this program is for.
    let experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
    let mut descriptor = wgpu::DeviceDescriptor { experimental_features, ..Default::default() };
    wgemm::recommend(adapter, &mut descriptor);
    descriptor
}

impl DeviceFlags {
    pub fn engine(&self, options: EngineOptions) -> Result<Engine> {
        self.engine_with(options, |_| ())
    }

    /// As [`Self::engine`], with the last word on the device's descriptor.
    pub fn engine_with(
        &self,
        mut options: EngineOptions,
        edit: impl FnOnce(&mut wgpu::DeviceDescriptor<'_>),
    ) -> Result<Engine> {
        let adapter = self.adapter()?;
        let mut descriptor = match self.limits {
            Limits::Recommended => recommended(&adapter),
            Limits::Default => wgpu::DeviceDescriptor::default(),
        };
        edit(&mut descriptor);
        let (device, queue) = block_on(adapter.request_device(&descriptor))?;
        if let Some(path) = &self.profile {
            let profile = Profile::load(path, &Capabilities::of(&adapter, &device));
            options =
                options.profile(profile.with_context(|| format!("cannot use {}", path.display()))?);
        }
        let options = self.exclude.iter().fold(options, EngineOptions::exclude);
        Ok(Engine::with_options(&adapter, &device, &queue, options)?)
    }

    fn adapter(&self) -> Result<wgpu::Adapter> {
        let (adapters, wanted) = (adapters(), self.adapter.clone().unwrap_or_default());
        let label = |adapter: &wgpu::Adapter| {
            format!("{} ({})", adapter.get_info().name, adapter.get_info().backend)
        };
        match adapters
            .iter()
            .find(|adapter| label(adapter).to_lowercase().contains(&wanted.to_lowercase()))
        {
            Some(adapter) => Ok(adapter.clone()),
            None if adapters.is_empty() => {
                bail!("there is no adapter; `cargo xtask test` sets one up")
            }
            None => bail!(
                "no adapter matches `{wanted}`. There are:\n  {}",
                Vec::from_iter(adapters.iter().map(label)).join("\n  ")
            ),
        }
    }
}

/// Two lines that name the adapter and its fast paths.
pub fn describe(engine: &Engine) -> String {
    let device = engine.planner().capabilities();
    let paths = [
        ("16×16 matrices", device.has_matrices(16)),
        ("8×8 matrices", device.has_matrices(8)),
        ("f16 shaders", device.features.contains(Features::SHADER_F16)),
        ("immediates", device.features.contains(Features::IMMEDIATES)),
    ];
    let paths: String =
        paths.iter().filter(|(_, has)| *has).map(|(name, _)| format!("{name}, ")).collect();
    let memory = device.limits.max_compute_workgroup_storage_size >> 10;
    format!(
        "{} ({}, {})\nfast paths: {paths}{memory} KiB of workgroup memory",
        device.name, device.backend, device.driver
    )
}

/// The flags that would make this device again, each after a space.
impl std::fmt::Display for DeviceFlags {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let flags = [
            self.adapter.as_ref().map(|name| format!("--adapter={name:?}")),
            (self.limits == Limits::Default).then(|| "--limits=default".into()),
            self.profile.as_ref().map(|path| format!("--profile={path:?}")),
        ];
        flags.into_iter().flatten().try_for_each(|flag| write!(f, " {flag}"))
    }
}
