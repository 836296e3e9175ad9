//! The binary state: WGSL whose interface is known, with no device.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::reflect::{Parsed, Signature};
use crate::{CompileError, Interface, Kernel, Parameter, ProgramList, Runtime};

/// The WGSL functions that every kernel may call. They are appended to its source.
///
/// ```wgsl
#[doc = include_str!("prelude.wgsl")]
/// ```
pub const PRELUDE: &str = include_str!("prelude.wgsl");

/// One entry point of a WGSL module. It needs no device, and cannot be launched:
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
    /// What a browser gets, and where its scalars are bound.
    #[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
    for_browser: (Arc<str>, u32),
}

impl BinaryKernel {
    /// Validates `source` and reads what its entry point `name` takes.
    ///
    /// Buffers go in group 0. Scalars go in one `var<immediate>` struct, which becomes a uniform
    /// on devices whose immediates are missing or too small.
    pub fn new(source: &str, name: &str) -> Result<Self, CompileError> {
        let (parsed, signatures) = Parsed::new(source)?;
        let code = Code {
            source: source.into(),
            #[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
            for_browser: (parsed.to_wgsl()?.into(), parsed.scalar_binding),
            parsed: Some(parsed),
        };
        Self::first_of(code, signatures).sibling(name)
    }

    /// The entry point `name` of `source`, which takes what `interface` says. Nothing is read until the
    /// kernel is realized, and that fails if `source` is invalid or takes something else.
    ///
    /// A browser gets the source almost [as it is](crate::browser_source), so a web program whose
    /// kernels are all declared carries no WGSL compiler. The browser checks the source and its bindings.
    /// It cannot check the declared names or workgroup size, so realize each kernel natively in a test.
    pub fn declared(source: &str, name: &str, interface: Interface) -> Self {
        let code = Code {
            source: source.into(),
            parsed: None,
            #[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
            for_browser: {
                let binding = interface.scalar_binding();
                (crate::browser_source(source, binding).into(), binding)
            },
        };
        Self::first_of(code, vec![interface.into_signature(name)])
    }

    fn first_of(code: Code, signatures: Vec<Signature>) -> Self {
        let (size, checksum) = (code.source.len(), crc32fast::hash(code.source.as_bytes()));
        let program = Program { signatures, size, checksum, code: Mutex::new(Some(code)) };
        Self { program: Arc::new(program), entry: 0, checked: true }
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
    ) -> Result<naga::Module, CompileError> {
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

    /// The text for a browser, and the binding of its scalars.
    #[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
    pub(crate) fn for_browser(&self) -> Result<(Arc<str>, u32), CompileError> {
        let code = self.program.code.lock();
        Ok(code.as_ref().ok_or_else(|| self.cleared())?.for_browser.clone())
    }

    pub(crate) fn take_parsed(&self) -> Result<Parsed, CompileError> {
        let mut code = self.program.code.lock();
        let code = code.as_mut().ok_or_else(|| self.cleared())?;
        if let Some(parsed) = code.parsed.take() {
            return Ok(parsed);
        }
        let ((parsed, signatures), ours) = (Parsed::new(&code.source)?, self.signature());
        let name = ours.name.clone();
        match signatures.iter().find(|signature| signature.name == name) {
            None => Err(CompileError::NoEntryPoint { name }),
            Some(read)
                if read.packed != ours.packed || read.workgroup_size != ours.workgroup_size =>
            {
                Err(CompileError::Unsupported {
                    name,
                    reason: "it was declared with another interface",
                })
            }
            Some(_) => Ok(parsed),
        }
    }

    fn cleared(&self) -> CompileError {
        CompileError::Cleared { name: self.name().into() }
    }
}
