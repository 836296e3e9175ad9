//! Keeping compiled kernels for a later run.

use wgemm_kernel::LoadError;

use crate::engine::Engine;
#[cfg(not(target_family = "wasm"))]
use crate::file::{self, FileError};
use crate::kernels;

impl Engine {
    /// The kernels compiled so far, with the driver's machine code on Vulkan, for
    /// [`Self::load_kernels`] in a later run.
    pub fn save_kernels(&self) -> Vec<u8> {
        self.0.kernels.cache.save(&kernels::generator())
    }

    /// Takes in saved kernels, and returns how many. They are a cache: after an error, which says
    /// what is wrong with them, the engine works on and compiles what it needs.
    ///
    /// # Safety
    ///
    /// `blob` must not be forged, because it holds code that will run unchecked. Damage, other
    /// files and blobs from another device or version are caught.
    #[allow(unsafe_code)]
    pub unsafe fn load_kernels(&self, blob: &[u8]) -> Result<usize, LoadError> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.0.kernels.cache.load(blob, &kernels::generator()) }
    }

    /// Writes [`Self::save_kernels`] to a file, atomically.
    #[cfg(not(target_family = "wasm"))]
    pub fn save_kernels_to(&self, path: impl AsRef<std::path::Path>) -> Result<(), FileError> {
        file::save(path.as_ref(), self.save_kernels())
    }

    /// [`Self::load_kernels`] from a file.
    ///
    /// # Safety
    ///
    /// The file must not be forged, as for [`Self::load_kernels`].
    #[cfg(not(target_family = "wasm"))]
    #[allow(unsafe_code)]
    pub unsafe fn load_kernels_from(
        &self,
        path: impl AsRef<std::path::Path>,
    ) -> Result<usize, FileError> {
        let blob = file::load_bytes(path.as_ref())?;
        // SAFETY: the caller's promise is the same.
        Ok(unsafe { self.load_kernels(&blob) }?)
    }
}
