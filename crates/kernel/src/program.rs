//! From binary to realized: shader modules and pipelines.

use std::borrow::Cow;
use std::num::NonZeroU64;
use std::sync::Arc;

use crate::{ArgType, BinaryKernel, CompileError, DeviceError, Kernel, Runtime};

type Source = wgpu::ShaderSource<'static>;

/// Realizes kernels, building each module once however many of its entry points are asked for.
/// Drop it when they are all realized.
#[derive(Debug)]
pub struct ProgramList<'a> {
    runtime: &'a Runtime,
    built: Vec<Built>,
}

#[derive(Debug)]
struct Built {
    origin: BinaryKernel,
    module: wgpu::ShaderModule,
    /// Where scalars are bound, if they are not immediates.
    scalar_binding: Option<u32>,
}

impl<'a> ProgramList<'a> {
    /// An empty list.
    pub fn new(runtime: &'a Runtime) -> Self {
        Self { runtime, built: Vec::new() }
    }

    /// Compiles `binary` for the device.
    pub fn realize(&mut self, binary: &BinaryKernel) -> Result<Kernel, CompileError> {
        let refused = |source| CompileError::Device { name: binary.name().into(), source };
        let known = self.built.iter().position(|Built { origin, .. }| {
            Arc::ptr_eq(&origin.program, &binary.program) && origin.checked == binary.checked
        });
        let index = known.unwrap_or(self.built.len());
        if known.is_none() {
            let (source, scalar_binding) = self.source(binary)?;
            let module = self.module(binary, source).map_err(refused)?;
            self.built.push(Built { origin: binary.clone(), module, scalar_binding });
        }
        self.pipeline(binary, &self.built[index]).map_err(refused)
    }

    /// How many shader modules this list has built.
    pub fn modules_built(&self) -> usize {
        self.built.len()
    }

    /// What wgpu gets, and where its scalars are bound if they are not immediates.
    #[cfg(not(all(target_arch = "wasm32", target_os = "unknown")))]
    fn source(&self, binary: &BinaryKernel) -> Result<(Source, Option<u32>), CompileError> {
        let parsed = binary.take_parsed()?;
        let device = self.runtime.device();
        let has_immediates = device.features().contains(wgpu::Features::IMMEDIATES);
        let room = if has_immediates { self.runtime.limits().max_immediate_size } else { 0 };
        let immediates = parsed.scalar_bytes <= room;
        let scalar_binding = (!immediates).then_some(parsed.scalar_binding);
        let module = parsed.into_module(device.adapter_info().backend, immediates);
        Ok((Source::Naga(Cow::Owned(module)), scalar_binding))
    }

    #[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
    fn source(&self, binary: &BinaryKernel) -> Result<(Source, Option<u32>), CompileError> {
        let (wgsl, scalar_binding) = binary.for_browser()?;
        Ok((Source::Wgsl(Cow::Owned(wgsl.to_string())), Some(scalar_binding)))
    }

    #[allow(unsafe_code)]
    fn module(
        &self,
        binary: &BinaryKernel,
        source: Source,
    ) -> Result<wgpu::ShaderModule, DeviceError> {
        let descriptor = wgpu::ShaderModuleDescriptor { label: Some(binary.name()), source };
        let checks = wgpu::ShaderRuntimeChecks::all(binary.checked);
        // SAFETY: checks are off only for a kernel that went through `BinaryKernel::unchecked`,
        // whose caller promised what wgpu asks here.
        self.runtime
            .capture(|device| unsafe { device.create_shader_module_trusted(descriptor, checks) })
    }

    fn pipeline(&self, binary: &BinaryKernel, built: &Built) -> Result<Kernel, DeviceError> {
        let label = Some(binary.name());
        let scalar_bytes = binary.signature().scalar_bytes;
        let scalar_binding = built.scalar_binding.filter(|_| scalar_bytes > 0);
        let entries = layout_entries(binary, scalar_binding);

        self.runtime.capture(|device| {
            let bindings = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label,
                entries: &entries,
            });
            let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(&bindings)],
                immediate_size: if scalar_binding.is_some() { 0 } else { scalar_bytes },
            });
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&layout),
                module: &built.module,
                entry_point: label,
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: binary.checked,
                    ..Default::default()
                },
                cache: self.runtime.driver_cache().as_ref(),
            });
            Kernel::new(self.runtime.clone(), binary.clone(), pipeline, bindings, scalar_binding)
        })
    }
}

/// A kernel's bindings, with its scalars at `scalar_binding` if it has both.
pub(crate) fn layout_entries(
    binary: &BinaryKernel,
    scalar_binding: Option<u32>,
) -> Vec<wgpu::BindGroupLayoutEntry> {
    let parameters = binary.parameters().iter().map(|parameter| (parameter.place, parameter.ty));
    let min_size = binary.signature().scalar_bytes;
    let scalars =
        scalar_binding.filter(|_| min_size > 0).map(|at| (at, ArgType::Uniform { min_size }));
    parameters.chain(scalars).filter_map(layout_entry).collect()
}

fn layout_entry((binding, ty): (u32, ArgType)) -> Option<wgpu::BindGroupLayoutEntry> {
    let (ty, min_size) = match ty {
        ArgType::Uniform { min_size } => (wgpu::BufferBindingType::Uniform, min_size),
        ArgType::Storage { writable, min_size } => {
            (wgpu::BufferBindingType::Storage { read_only: !writable }, min_size)
        }
        _ => return None,
    };
    let min_binding_size = NonZeroU64::new(min_size.into());
    Some(wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size },
        count: None,
    })
}
