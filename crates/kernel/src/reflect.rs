//! Reads a shader with naga: is it valid, and what does each entry point take?

use naga::valid::{Capabilities, FunctionInfo, ValidationFlags, Validator};
use naga::{AddressSpace, GlobalVariable, Module, Scalar, StorageAccess, TypeInner};

use crate::{Arg, ArgType, CompileError, PRELUDE, Parameter, barriers};

/// What one entry point takes.
#[derive(Debug)]
pub(crate) struct Signature {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// The same, with the `var<immediate>` struct as one parameter, named as its variable is.
    pub packed: Vec<Parameter>,
    pub workgroup_size: [u32; 3],
    /// The size of the `var<immediate>` struct, or zero.
    pub scalar_bytes: u32,
}

impl Signature {
    /// The form of its parameters that `args` are meant for. A member's name comes first.
    pub fn parameters_for(&self, args: &[Arg<'_>]) -> &[Parameter] {
        let names_the_struct = |whole: &Parameter| {
            args.iter().rev().any(|arg| arg.name == whole.name)
                && self.parameters.iter().all(|parameter| parameter.name != whole.name)
        };
        if self.packed.last().is_some_and(names_the_struct) {
            &self.packed
        } else {
            &self.parameters
        }
    }
}

/// A valid module. Its `var<immediate>` structs are in their portable form, as uniforms.
#[derive(Debug)]
pub(crate) struct Parsed {
    module: Module,
    scalars: Vec<naga::Handle<GlobalVariable>>,
    /// The binding after the shader's own, where scalars go when they are a uniform.
    pub scalar_binding: u32,
    /// The size of the largest struct of scalars.
    pub scalar_bytes: u32,
}

impl Parsed {
    pub fn new(source: &str) -> Result<(Self, Vec<Signature>), CompileError> {
        // The prelude goes last, so that line numbers are the author's.
        let text = format!("{source}\n{PRELUDE}");
        let invalid = |location: Option<naga::SourceLocation>, report| CompileError::Invalid {
            line: location.map(|location| location.line_number),
            report,
        };
        let module = naga::front::wgsl::parse_str(&text)
            .map_err(|error| invalid(error.location(&text), error.emit_to_string(&text)))?;
        let parsed = Self::with_uniform_scalars(module);
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&parsed.module)
            .map_err(|error| invalid(error.location(&text), error.emit_to_string(&text)))?;

        let entries = parsed.module.entry_points.iter().enumerate();
        let signatures = entries
            .filter(|(_, entry)| entry.stage == naga::ShaderStage::Compute)
            .map(|(index, entry)| parsed.signature(entry, info.get_entry_point(index)))
            .collect::<Result<_, _>>()?;
        Ok((parsed, signatures))
    }

    fn with_uniform_scalars(mut module: Module) -> Self {
        let globals = || module.global_variables.iter();
        let bindings = globals().filter_map(|(_, global)| global.binding);
        let scalar_binding = bindings.map(|at| at.binding.saturating_add(1)).max().unwrap_or(0);
        let scalars: Vec<_> = globals()
            .filter_map(|(handle, global)| {
                (global.space == AddressSpace::Immediate).then_some(handle)
            })
            .collect();
        let mut scalar_bytes = 0;
        for &handle in &scalars {
            let global = module.global_variables.get_mut(handle);
            global.space = AddressSpace::Uniform;
            global.binding = Some(naga::ResourceBinding { group: 0, binding: scalar_binding });
            if let TypeInner::Struct { span, .. } = module.types[global.ty].inner {
                scalar_bytes = scalar_bytes.max(span);
            }
        }
        Self { module, scalars, scalar_binding, scalar_bytes }
    }

    /// The module to give to a device.
    pub fn into_module(mut self, backend: wgpu::Backend, immediates: bool) -> Module {
        if backend == wgpu::Backend::Vulkan {
            barriers::order_workgroup_memory(&mut self.module);
        }
        for &handle in self.scalars.iter().filter(|_| immediates) {
            let global = self.module.global_variables.get_mut(handle);
            global.space = AddressSpace::Immediate;
            global.binding = None;
        }
        self.module
    }

    /// The module as naga writes it, in the WGSL that browsers take.
    #[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
    pub fn to_wgsl(&self) -> Result<String, CompileError> {
        let invalid = |report| CompileError::Invalid { line: None, report };
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        let info = validator.validate(&self.module).map_err(|error| invalid(error.to_string()))?;
        naga::back::wgsl::write_string(&self.module, &info, naga::back::wgsl::WriterFlags::empty())
            .map_err(|error| invalid(error.to_string()))
    }

    fn signature(
        &self,
        entry: &naga::EntryPoint,
        uses: &FunctionInfo,
    ) -> Result<Signature, CompileError> {
        if entry.workgroup_size_overrides.is_some() {
            let reason = "its workgroup size must be a constant";
            return Err(CompileError::Unsupported { name: entry.name.clone(), reason });
        }
        let (mut parameters, mut scalars, mut scalar_bytes) = (Vec::new(), Vec::new(), 0);
        let mut whole = None;
        for (handle, global) in self.module.global_variables.iter() {
            let Some(at) = global.binding.filter(|_| !uses[handle].is_empty()) else { continue };
            let name = global.name.clone().unwrap_or_default();
            let unsupported =
                |reason| Err(CompileError::Unsupported { name: name.clone(), reason });
            let inner = &self.module.types[global.ty].inner;
            let min_size = inner.size(self.module.to_ctx());
            let ty = match (global.space, inner) {
                (_, TypeInner::Struct { members, span }) if self.scalars.contains(&handle) => {
                    scalars = members.iter().map(|member| self.scalar(member)).collect();
                    scalar_bytes = *span;
                    whole = Some(Parameter { name, ty: ArgType::Bytes { size: *span }, place: 0 });
                    continue;
                }
                _ if self.scalars.contains(&handle) => {
                    return unsupported("scalars go in a struct");
                }
                _ if at.group != 0 => return unsupported("bindings must be in group 0"),
                (AddressSpace::Uniform, _) => ArgType::Uniform { min_size },
                (AddressSpace::Storage { access }, _) => {
                    ArgType::Storage { writable: access.contains(StorageAccess::STORE), min_size }
                }
                _ => return unsupported("only buffers can be bound"),
            };
            parameters.push(Parameter { name, ty, place: at.binding });
        }
        parameters.sort_by_key(|parameter| parameter.place);
        let packed = parameters.iter().cloned().chain(whole).collect();
        parameters.append(&mut scalars);
        let (name, workgroup_size) = (entry.name.clone(), entry.workgroup_size);
        Ok(Signature { name, parameters, packed, workgroup_size, scalar_bytes })
    }

    fn scalar(&self, member: &naga::StructMember) -> Parameter {
        let ty = match &self.module.types[member.ty].inner {
            TypeInner::Scalar(Scalar::U32) => ArgType::U32,
            TypeInner::Scalar(Scalar::I32) => ArgType::I32,
            TypeInner::Scalar(Scalar::F32) => ArgType::F32,
            other => ArgType::Bytes { size: other.size(self.module.to_ctx()) },
        };
        Parameter { name: member.name.clone().unwrap_or_default(), ty, place: member.offset }
    }
}
