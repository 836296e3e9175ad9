//! Kernels as each back end's compiler gets them. The options are wgpu-hal's, for a kernel without
//! run-time checks.

use anyhow::{Context, Result, bail};
use naga::back::{hlsl, msl, spv};
use naga::valid::{ModuleInfo, ValidationFlags, Validator};
use wgemm::kernel::{BinaryKernel, browser_source};
use wgemm::wgpu::{Backend, Features};
use wgemm::{Capabilities, HlslCompiler};

/// Where MSL binds a kernel's scalars, and naga's table of buffer sizes.
pub const MSL_PARAMS_SLOT: u8 = 29;
const MSL_SIZES_SLOT: u8 = 30;

/// One entry point of a module, as a device gets it.
pub struct Shader<'a> {
    device: &'a Capabilities,
    wgsl: &'a str,
    entry_point: &'a str,
    pub module: naga::Module,
    info: ModuleInfo,
}

impl<'a> Shader<'a> {
    pub fn new(wgsl: &'a str, entry_point: &'a str, device: &'a Capabilities) -> Result<Self> {
        let has_immediates = device.features.contains(Features::IMMEDIATES);
        let immediate_bytes = if has_immediates { device.limits.max_immediate_size } else { 0 };
        let module =
            BinaryKernel::new(wgsl, entry_point)?.module(device.backend, immediate_bytes)?;
        let mut validator =
            Validator::new(ValidationFlags::all(), naga::valid::Capabilities::all());
        let info = validator.validate(&module)?;
        // wgpu drops what the entry point does not use.
        let stage = Some((naga::ShaderStage::Compute, entry_point));
        let (module, info) = naga::back::pipeline_constants::process_overrides(
            &module,
            &info,
            stage,
            &Default::default(),
        )?;
        Ok(Self { device, wgsl, entry_point, module: module.into_owned(), info: info.into_owned() })
    }

    /// The extension and the content of a file for the device's compiler.
    pub fn file(&self) -> Result<(&'static str, Vec<u8>)> {
        Ok(match self.device.backend {
            Backend::Metal => ("metal", self.msl()?.0.into_bytes()),
            Backend::Dx12 => ("hlsl", self.hlsl()?.into_bytes()),
            Backend::Vulkan => ("spv", self.spirv()?),
            Backend::BrowserWebGpu => {
                // The scalars come after the buffers.
                let bindings = self.module.global_variables.iter().filter_map(|(_, it)| it.binding);
                let last = bindings.map(|at| at.binding).max().unwrap_or(0);
                ("wgsl", browser_source(self.wgsl, last).into_bytes())
            }
            other => bail!("wgemm does not run on {other}"),
        })
    }

    /// The MSL, and the entry point's name in it. A buffer's slot is its binding number.
    pub fn msl(&self) -> Result<(String, String)> {
        let target = |(_, global): (_, &naga::GlobalVariable)| {
            let mutable = global.space.access().contains(naga::StorageAccess::STORE);
            let is_params = global.space == naga::AddressSpace::Uniform;
            let slot = if is_params { MSL_PARAMS_SLOT } else { global.binding?.binding as u8 };
            Some((
                global.binding?,
                msl::BindTarget { buffer: Some(slot), mutable, ..Default::default() },
            ))
        };
        let resources = msl::EntryPointResources {
            resources: self.module.global_variables.iter().filter_map(target).collect(),
            immediates_buffer: Some(MSL_PARAMS_SLOT),
            sizes_buffer: Some(MSL_SIZES_SLOT),
        };
        let options = msl::Options {
            lang_version: (3, 2),
            per_entry_point_map: [(self.entry_point.into(), resources)].into(),
            fake_missing_bindings: false,
            zero_initialize_workgroup_memory: false,
            force_loop_bounding: false,
            emit_int_div_checks: false,
            ..Default::default()
        };
        let (text, mut written) =
            msl::write_string(&self.module, &self.info, &options, &Default::default())?;
        Ok((text, written.entry_point_names.pop().context("there is no entry point")??))
    }

    fn hlsl(&self) -> Result<String> {
        let in_space = |space| Some(hlsl::BindTarget { space, ..Default::default() });
        let options = hlsl::Options {
            shader_model: match self.device.hlsl_compiler {
                Some(HlslCompiler::Fxc) => hlsl::ShaderModel::V5_1,
                _ => hlsl::ShaderModel::V6_6,
            },
            immediates_target: in_space(1),
            special_constants_binding: in_space(2),
            zero_initialize_workgroup_memory: false,
            restrict_indexing: false,
            force_loop_bounding: false,
            ..Default::default()
        };
        let mut text = String::new();
        let written = hlsl::Writer::new(&mut text, &options, &Default::default()).write(
            &self.module,
            &self.info,
            None,
        )?;
        written.entry_point_names.into_iter().collect::<Result<Vec<_>, _>>()?;
        Ok(text)
    }

    fn spirv(&self) -> Result<Vec<u8>> {
        let options = spv::Options {
            lang_version: (1, 6),
            flags: spv::WriterFlags::LABEL_VARYINGS | spv::WriterFlags::FORCE_POINT_SIZE,
            zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
            force_loop_bounding: false,
            emit_int_div_checks: false,
            ..Default::default()
        };
        let words = spv::write_vec(&self.module, &self.info, &options, None)?;
        Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
    }
}
