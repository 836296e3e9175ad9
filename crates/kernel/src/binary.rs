//! The binary state: validated WGSL, with no device.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::reflect::{Parsed, Signature};
use crate::{CompileError, Kernel, Parameter, ProgramList, Runtime};

/// The WGSL functions that every kernel may call. They are appended to its source.
///
/// ```wgsl
#[doc = include_str!("prelude.wgsl")]
/// ```
pub const PRELUDE: &str = include_str!("prelude.wgsl");

/// One entry point of a valid WGSL module. It needs no device, and cannot be launched:
///
/// ```compile_fail,E0599
/// fn launch(kernel: &wgemm_kernel::BinaryKernel, pass: &mut wgemm_kernel::wgpu::ComputePass) {
///     kernel.parallel_for(pass, 1, &[]);
/// }
/// ```
///
/// Clones, siblings and realized kernels share one copy of the source.
#[derive(Clone, Debug)]
pub struct BinaryKernel {
    pub(crate) program: Arc<Program>,
    entry: usize,
    pub(crate) checked: bool,
}

/// A module, shared by its entry points.
#[derive(Debug)]
pub(crate) struct Program {
    signatures: Vec<Signature>,
    size: usize,
    /// The CRC-32 of the source.
    pub checksum: u32,
    code: Mutex<Option<Code>>,
}

#[derive(Debug)]
struct Code {
    source: Arc<str>,
    /// Kept until the first realization, which then need not parse again.
    parsed: Option<Parsed>,
}

impl BinaryKernel {
    /// Validates `source` and reads what its entry point `name` takes.
    ///
    /// Buffers go in group 0. Scalars go in one `var<immediate>` struct, which becomes a uniform
    /// on devices whose immediates are missing or too small.
    pub fn new(source: &str, name: &str) -> Result<Self, CompileError> {
        let (parsed, signatures) = Parsed::new(source)?;
        let code = Mutex::new(Some(Code { source: source.into(), parsed: Some(parsed) }));
        let (size, checksum) = (source.len(), crc32fast::hash(source.as_bytes()));
        let program = Arc::new(Program { signatures, size, checksum, code });
        Self { program, entry: 0, checked: true }.sibling(name)
    }

    /// Another entry point of the same module.
    pub fn sibling(&self, name: &str) -> Result<Self, CompileError> {
        let entry = self.program.signatures.iter().position(|signature| signature.name == name);
        let entry = entry.ok_or_else(|| CompileError::NoEntryPoint { name: name.into() })?;
        Ok(Self { entry, ..self.clone() })
    }

    /// Drops naga's run-time checks and the zeroing of workgroup memory, which is faster.
    ///
    /// # Safety
    ///
    /// With every launch that you will make, the kernel must index only inside its arrays, end
    /// its loops, never divide an integer by zero, and write workgroup memory before reading it.
    #[allow(unsafe_code)]
    #[must_use]
    pub unsafe fn unchecked(self) -> Self {
        Self { checked: false, ..self }
    }

    /// The entry point's name.
    pub fn name(&self) -> &str {
        &self.signature().name
    }

    /// What a launch must give, in any order. Buffers that the entry point never uses are left out.
    pub fn parameters(&self) -> &[Parameter] {
        &self.signature().parameters
    }

    /// The entry point's `@workgroup_size`.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.signature().workgroup_size
    }

    /// The length of the source in bytes, which is still known after [`Self::clear`].
    pub fn size(&self) -> usize {
        self.program.size
    }

    /// The WGSL, unless it was cleared.
    pub fn source(&self) -> Option<Arc<str>> {
        self.program.code.lock().as_ref().map(|code| code.source.clone())
    }

    /// Frees the source, for every kernel that shares it. Realized kernels keep working.
    pub fn clear(&self) {
        *self.program.code.lock() = None;
    }

    /// The module as wgpu gets it on a device of `backend` with `immediate_bytes` of immediates, for
    /// tools that translate it themselves.
    pub fn module(
        &self,
        backend: wgpu::Backend,
        immediate_bytes: u32,
    ) -> Result<wgpu::naga::Module, CompileError> {
        let parsed = self.take_parsed()?;
        let immediates = parsed.scalar_bytes <= immediate_bytes;
        Ok(parsed.into_module(backend, immediates))
    }

    /// Compiles this kernel for a device, and stays usable.
    /// A [`ProgramList`] does the same for several entry points with one module build.
    pub fn realize(&self, runtime: &Runtime) -> Result<Kernel, CompileError> {
        ProgramList::new(runtime).realize(self)
    }

    pub(crate) fn signature(&self) -> &Signature {
        &self.program.signatures[self.entry]
    }

    /// As [`Self::take_parsed`], leaving a copy for the next to ask.
    #[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
    pub(crate) fn parsed(&self) -> Result<Parsed, CompileError> {
        let parsed = self.take_parsed()?;
        if let Some(code) = self.program.code.lock().as_mut() {
            code.parsed = Some(parsed.clone());
        }
        Ok(parsed)
    }

    pub(crate) fn take_parsed(&self) -> Result<Parsed, CompileError> {
        let mut code = self.program.code.lock();
        let code =
            code.as_mut().ok_or_else(|| CompileError::Cleared { name: self.name().into() })?;
        code.parsed.take().map_or_else(|| Ok(Parsed::new(&code.source)?.0), Ok)
    }
}
