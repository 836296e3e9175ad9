//! The envelope of saved profiles and tuning results: readable JSON with a version and a checksum.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wgpu::Backend;

use crate::capabilities::Capabilities;

/// A saved profile, tuning results or kernels could not be used. Nothing was changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants and fields")]
pub enum FileError {
    #[error("{}: {source}", path.display())]
    Io { path: std::path::PathBuf, source: std::io::Error },
    #[error("the file is empty")]
    Empty,
    #[error("the file is cut short at line {line}")]
    Truncated { line: usize },
    #[error("the file is damaged: {0}")]
    Damaged(String),
    #[error("the file is not a {expected} file")]
    Foreign { expected: &'static str },
    #[error("the file has format {version}, which is newer than {supported}")]
    Newer { version: u32, supported: u32 },
    #[error("the file is stale: it was measured on {saved}, and this is {current}")]
    Stale { saved: String, current: String },
    #[error(
        "this adapter has no name, so the file could be from any GPU: give it a label, in `Capabilities::label` for a profile and with `EngineOptions::adapter_label` for an engine"
    )]
    Anonymous,
    #[error(transparent)]
    Kernels(#[from] wgemm_kernel::LoadError),
}

pub struct Format {
    pub name: &'static str,
    pub version: u32,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: String,
    version: u32,
    adapter: String,
    driver: String,
    /// Of all the rest, whatever its white space and the order of its keys.
    checksum: u32,
    content: T,
}

impl Format {
    pub fn write(&self, content: &impl Serialize, capabilities: &Capabilities) -> String {
        let (format, (adapter, driver)) = (self.name.into(), identity(capabilities));
        Envelope { format, version: self.version, adapter, driver, checksum: 0, content }.sealed()
    }

    /// With `capabilities`, the text must be from that adapter and driver.
    pub fn read<T: DeserializeOwned>(
        &self,
        text: &str,
        capabilities: Option<&Capabilities>,
    ) -> Result<T, FileError> {
        let value = parse(text)?;
        if value["format"] != self.name {
            return Err(FileError::Foreign { expected: self.name });
        }
        let envelope = Envelope::<Value>::deserialize(&value).map_err(damaged)?;
        if envelope.version > self.version {
            return Err(FileError::Newer { version: envelope.version, supported: self.version });
        }
        envelope.check(value)?;
        if let Some(capabilities) = capabilities {
            envelope.check_device(capabilities)?;
        }
        T::deserialize(envelope.content).map_err(damaged)
    }
}

impl<T: Serialize> Envelope<T> {
    /// Its text, with the checksum filled in.
    fn sealed(mut self) -> String {
        let text = |envelope: &Self| {
            serde_json::to_string_pretty(envelope).expect("our types are JSON") + "\n"
        };
        self.checksum = checksum(serde_json::from_str(&text(&self)).expect("it was just written"));
        text(&self)
    }

    /// `whole` is what it was read from.
    fn check(&self, whole: Value) -> Result<(), FileError> {
        match self.checksum == checksum(whole) {
            true => Ok(()),
            false => Err(FileError::Damaged("its checksum does not match".into())),
        }
    }

    fn check_device(&self, capabilities: &Capabilities) -> Result<(), FileError> {
        let (adapter, driver) = identity(capabilities);
        if adapter.is_empty() && capabilities.backend == Backend::BrowserWebGpu {
            Err(FileError::Anonymous)
        } else if [&self.adapter, &self.driver] != [&adapter, &driver] {
            let saved = format!("{} with {}", shown(&self.adapter), self.driver);
            Err(FileError::Stale { saved, current: format!("{} with {driver}", shown(&adapter)) })
        } else {
            Ok(())
        }
    }
}

impl Capabilities {
    /// Takes a profile or tuning results that a browser saved with no [label](Self::label), and gives the
    /// same as if they had been saved on this adapter. Call it only on files that you know were.
    pub fn adopt(&self, text: &str) -> Result<String, FileError> {
        let value = parse(text)?;
        let mut envelope = Envelope::<Value>::deserialize(&value).map_err(damaged)?;
        envelope.check(value)?;
        let in_a_browser = format!("({})", Backend::BrowserWebGpu);
        if envelope.adapter == self.name && envelope.driver.ends_with(&in_a_browser) {
            (envelope.adapter, envelope.driver) = identity(self);
        }
        envelope.check_device(self)?;
        Ok(envelope.sealed())
    }
}

fn parse(text: &str) -> Result<Value, FileError> {
    let text = text.trim_start_matches('\u{FEFF}');
    if text.trim().is_empty() {
        return Err(FileError::Empty);
    }
    serde_json::from_str(text).map_err(damaged)
}

fn damaged(error: serde_json::Error) -> FileError {
    match error.is_eof() {
        true => FileError::Truncated { line: error.line() },
        false => FileError::Damaged(error.to_string()),
    }
}

/// The adapter and the driver, as a file names them.
fn identity(capabilities: &Capabilities) -> (String, String) {
    let Capabilities { name, label, driver, backend, .. } = capabilities;
    let adapter = if name.is_empty() { label } else { name };
    (adapter.clone(), format!("{driver} ({backend})"))
}

fn shown(adapter: &str) -> &str {
    if adapter.is_empty() { "an adapter without a name or a label" } else { adapter }
}

fn checksum(mut value: Value) -> u32 {
    value["checksum"] = Value::Null;
    value.sort_all_objects();
    crc32fast::hash(value.to_string().as_bytes())
}

#[cfg(not(target_family = "wasm"))]
pub fn save(path: &std::path::Path, content: impl AsRef<[u8]>) -> Result<(), FileError> {
    use std::io::Write;
    let write = || {
        let mut file = atomic_write_file::AtomicWriteFile::open(path)?;
        file.write_all(content.as_ref())?;
        file.commit()
    };
    write().map_err(|source| FileError::Io { path: path.into(), source })
}

#[cfg(not(target_family = "wasm"))]
pub fn load(path: &std::path::Path) -> Result<String, FileError> {
    String::from_utf8(load_bytes(path)?).map_err(|_| FileError::Damaged("it is not UTF-8".into()))
}

#[cfg(not(target_family = "wasm"))]
pub fn load_bytes(path: &std::path::Path) -> Result<Vec<u8>, FileError> {
    std::fs::read(path).map_err(|source| FileError::Io { path: path.into(), source })
}
