//! Picking an adapter and making an engine on it.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use pollster::block_on;
use wgemm::wgpu::{self, DeviceType};
use wgemm::{Capabilities, Engine, EngineOptions, Planner, Profile};

use crate::preset::Preset;
use crate::stand_in;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct DeviceFlags {
    /// Pick the adapter by a part of its name
    #[arg(long, value_name = "NAME")]
    pub adapter: Option<String>,
    /// Plan as if the adapter had this name; with an empty one, as for a card that nobody knows
    #[arg(long, value_name = "NAME")]
    pub rename: Option<String>,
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
        options: EngineOptions,
        edit: impl FnOnce(&mut wgpu::DeviceDescriptor<'_>),
    ) -> Result<Engine> {
        let adapter = self.adapter()?;
        let mut descriptor = match self.limits {
            Limits::Recommended => recommended(&adapter),
            Limits::Default => wgpu::DeviceDescriptor::default(),
        };
        edit(&mut descriptor);
        let (device, queue) = block_on(adapter.request_device(&descriptor))?;
        let adapter = match &self.rename {
            Some(name) => stand_in::adapter(Capabilities {
                name: name.clone(),
                ..Capabilities::of(&adapter, &device)
            }),
            None => adapter,
        };
        let options = self.applied(options, &Capabilities::of(&adapter, &device))?;
        Ok(Engine::with_options(&adapter, &device, &queue, options)?)
    }

    /// A preset, as these flags would have it.
    pub fn capabilities_of(&self, preset: Preset) -> Capabilities {
        let mut capabilities = preset.capabilities();
        if self.limits == Limits::Default {
            (capabilities.features, capabilities.limits) = Default::default();
        }
        capabilities.name = self.rename.clone().unwrap_or(capabilities.name);
        capabilities
    }

    /// A planner for a preset. It needs no adapter.
    pub fn planner_of(&self, preset: Preset) -> Result<Planner> {
        let capabilities = self.capabilities_of(preset);
        let profile = self.profile_for(&capabilities)?;
        let mut planner = Planner::new(capabilities, profile);
        self.exclude.iter().try_for_each(|name| planner.exclude(name))?;
        Ok(planner)
    }

    /// `options`, with the profile and the exclusions that these flags give.
    pub fn applied(&self, options: EngineOptions, device: &Capabilities) -> Result<EngineOptions> {
        let options = options.profile(self.profile_for(device)?);
        Ok(self.exclude.iter().fold(options, EngineOptions::exclude))
    }

    fn profile_for(&self, device: &Capabilities) -> Result<Profile> {
        let Some(path) = &self.profile else { return Ok(Profile::for_device(device)) };
        Profile::load(path, device).with_context(|| format!("cannot use {}", path.display()))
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

/// The flags that would make this device again, each after a space.
impl std::fmt::Display for DeviceFlags {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let flags = [
            self.adapter.as_ref().map(|name| format!("--adapter={name:?}")),
            self.rename.as_ref().map(|name| format!("--rename={name:?}")),
            (self.limits == Limits::Default).then(|| "--limits=default".into()),
            self.profile.as_ref().map(|path| format!("--profile={path:?}")),
        ];
        flags.into_iter().flatten().try_for_each(|flag| write!(f, " {flag}"))
    }
}
