//! A cache's kernels as one blob.
//!
//! The header is the same in every version. Its numbers are little-endian.
//!
//! | bytes | holds |
//! |---|---|
//! | 0..8 | the magic |
//! | 8..12 | the format's version |
//! | 12..20 | the body's length |
//! | 20..24 | the body's CRC-32 |
//! | 24..28 | the CRC-32 of the bytes before |
//!
//! The body is a [`Body`] in postcard.

use std::hash::Hash;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{BinaryKernel, CompileError, KernelCache, LoadError};

const MAGIC: &[u8; 8] = b"WGEMMKRN";
const VERSION: u32 = 2;
const HEADER: usize = 28;

#[derive(Serialize, Deserialize)]
struct Body {
    device: String,
    generator: String,
    /// Keys stay encoded until the generator is known to be ours.
    kernels: Vec<(Vec<u8>, SavedKernel)>,
    driver_cache: Option<Vec<u8>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum SavedKernel {
    Whole {
        name: String,
        source: String,
        checked: bool,
    },
    /// Its source was freed, and has to be made again.
    Cleared {
        checksum: u32,
    },
}

/// A saved kernel that has been loaded.
#[derive(Debug)]
pub(crate) struct Loaded {
    kernel: SavedKernel,
    /// [`BinaryKernel::new`]. Only loading names it, so a program that never loads may link no compiler.
    compile: fn(&str, &str) -> Result<BinaryKernel, CompileError>,
}

impl SavedKernel {
    fn new(binary: &BinaryKernel) -> Self {
        match binary.source() {
            Some(source) => Self::Whole {
                name: binary.name().into(),
                source: source.to_string(),
                checked: binary.checked,
            },
            None => Self::Cleared { checksum: binary.program.checksum },
        }
    }
}

impl Loaded {
    /// The binary, and whether it is the one that was saved.
    pub fn restore(
        self,
        make: impl FnOnce() -> Result<BinaryKernel, CompileError>,
    ) -> Result<(BinaryKernel, bool), CompileError> {
        match self.kernel {
            SavedKernel::Whole { name, source, checked } => {
                let mut binary = (self.compile)(&source, &name)?;
                binary.checked = checked;
                Ok((binary, true))
            }
            SavedKernel::Cleared { checksum } => {
                let binary = make()?;
                let is_same = binary.program.checksum == checksum;
                Ok((binary, is_same))
            }
        }
    }
}

impl<K: Clone + Hash + Eq + Serialize + DeserializeOwned> KernelCache<K> {
    /// The kernels' sources, and the driver's pipeline cache where the device has one.
    ///
    /// `generator` names the version of whatever turns your keys into WGSL. A kernel that was
    /// cleared is saved without its source, which is then made again when it is asked for. Kernels
    /// whose key cannot be serialised are left out.
    pub fn save(&self, generator: &str) -> Vec<u8> {
        let state = self.state.lock();
        let realized = state.slots.iter().filter_map(|(key, slot)| {
            Some((key, SavedKernel::new(slot.get()?.as_ref().ok()?.binary())))
        });
        let kernels = realized
            .chain(state.saved.iter().map(|(key, loaded)| (key, loaded.kernel.clone())))
            .filter_map(|(key, kernel)| Some((postcard::to_allocvec(key).ok()?, kernel)))
            .take(state.slots.cap().get())
            .collect();
        drop(state);
        let driver_cache = self.runtime.driver_cache().and_then(|cache| cache.get_data());
        let body =
            Body { device: self.device(), generator: generator.into(), kernels, driver_cache };
        seal(VERSION, &postcard::to_allocvec(&body).expect("strings and bytes always serialise"))
    }

    /// Takes in what [`Self::save`] gave, and returns how many kernels it held. Each is realized
    /// when it is first asked for.
    ///
    /// # Safety
    ///
    /// `blob` must not be forged. Accidents are caught: damage, another device or driver, another
    /// version, or some other file. But a checksum is no signature, the driver trusts its cache,
    /// and kernels that were saved unchecked run unchecked.
    #[allow(unsafe_code)]
    pub unsafe fn load(&self, blob: &[u8], generator: &str) -> Result<usize, LoadError> {
        let body: Body = postcard::from_bytes(unseal(blob)?).map_err(|_| LoadError::Damaged)?;
        if body.device != self.device() {
            return Err(LoadError::OtherDevice { saved: body.device, current: self.device() });
        }
        if body.generator != generator {
            return Err(LoadError::Outdated { saved: body.generator, current: generator.into() });
        }
        let compile = BinaryKernel::new;
        let kernels = (body.kernels.into_iter())
            .map(|(key, kernel)| Ok((postcard::from_bytes(&key)?, Loaded { kernel, compile })))
            .collect::<postcard::Result<Vec<(K, Loaded)>>>()
            .map_err(|_| LoadError::Damaged)?;
        if let Some(data) = body.driver_cache {
            // SAFETY: the blob is not forged and its checksum holds, so `save` wrote these bytes,
            // and it had them from `get_data`.
            unsafe { self.runtime.restore_driver_cache(&data) }?;
        }
        let count = kernels.len();
        self.state.lock().saved.extend(kernels);
        Ok(count)
    }

    fn device(&self) -> String {
        let wgpu::AdapterInfo { name, backend, driver, driver_info, .. } =
            self.runtime.device().adapter_info();
        format!("{name} ({backend}, {driver} {driver_info})")
    }
}

fn seal(version: u32, body: &[u8]) -> Vec<u8> {
    let mut blob = MAGIC.to_vec();
    blob.extend(version.to_le_bytes());
    blob.extend((body.len() as u64).to_le_bytes());
    blob.extend(crc32fast::hash(body).to_le_bytes());
    blob.extend(crc32fast::hash(&blob).to_le_bytes());
    blob.extend(body);
    blob
}

fn unseal(blob: &[u8]) -> Result<&[u8], LoadError> {
    let truncated = LoadError::Truncated { length: blob.len() };
    if blob.is_empty() {
        return Err(LoadError::Empty);
    }
    if !blob.starts_with(&MAGIC[..MAGIC.len().min(blob.len())]) {
        return Err(LoadError::Foreign);
    }
    let (header, body) = blob.split_at_checked(HEADER).ok_or(truncated.clone())?;
    let word = |at: usize| u32::from_le(bytemuck::pod_read_unaligned(&header[at..at + 4]));
    let (version, length) = (word(8), u64::from(word(12)) | u64::from(word(16)) << 32);
    if word(24) != crc32fast::hash(&header[..24]) {
        Err(LoadError::Damaged)
    } else if version > VERSION {
        Err(LoadError::Newer { version, supported: VERSION })
    } else if version < VERSION {
        let [saved, current] = [version, VERSION].map(|version| format!("format {version}"));
        Err(LoadError::Outdated { saved, current })
    } else if (body.len() as u64) < length {
        Err(truncated)
    } else if word(20) != crc32fast::hash(body) {
        Err(LoadError::Damaged)
    } else {
        Ok(body)
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroUsize;

    use super::*;

    #[test]
    fn each_fault_has_its_own_error() {
        let blob = seal(VERSION, b"a body of some length");
        assert_eq!(unseal(&blob), Ok(&b"a body of some length"[..]));
        assert_eq!(unseal(&[]), Err(LoadError::Empty));
        assert_eq!(unseal(b"\x89PNG"), Err(LoadError::Foreign));
        assert_eq!(unseal(&seal(3, b"")), Err(LoadError::Newer { version: 3, supported: 2 }));
        assert!(matches!(unseal(&seal(1, b"")), Err(LoadError::Outdated { .. })));
        for length in 1..blob.len() {
            assert_eq!(unseal(&blob[..length]), Err(LoadError::Truncated { length }));
        }
        for bit in 8 * MAGIC.len()..8 * blob.len() {
            let mut flipped = blob.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(unseal(&flipped), Err(LoadError::Damaged), "bit {bit}");
        }
    }

    #[test]
    #[allow(unsafe_code)]
    fn another_device_is_named() {
        let (device, queue) = wgpu::Device::noop(&Default::default());
        let cache =
            KernelCache::<u8>::new(&crate::Runtime::new(&device, &queue), NonZeroUsize::MIN);
        let body = Body {
            device: "a card".into(),
            generator: "1".into(),
            kernels: vec![],
            driver_cache: None,
        };
        let blob = seal(VERSION, &postcard::to_allocvec(&body).unwrap());
        // SAFETY: the blob holds no kernels and no driver cache.
        let error = unsafe { cache.load(&blob, "1") }.unwrap_err();
        assert!(matches!(error, LoadError::OtherDevice { saved, .. } if saved == "a card"));
    }
}
