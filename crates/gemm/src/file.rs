//! The envelope of saved profiles and tuning results: readable JSON with a version and a checksum.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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
        let (adapter, driver) = identity(capabilities);
        let mut envelope = Envelope {
            format: self.name.into(),
            version: self.version,
            adapter,
            driver,
            checksum: 0,
            content,
        };
        let text = |envelope: &Envelope<_>| {
            serde_json::to_string_pretty(envelope).expect("our types are JSON") + "\n"
        };
        envelope.checksum =
            checksum(serde_json::from_str(&text(&envelope)).expect("it was just written"));
        text(&envelope)
    }

    /// With `capabilities`, the text must be from that adapter and driver.
    pub fn read<T: DeserializeOwned>(
        &self,
        text: &str,
        capabilities: Option<&Capabilities>,
    ) -> Result<T, FileError> {
        let text = text.trim_start_matches('\u{FEFF}');
        if text.trim().is_empty() {
            return Err(FileError::Empty);
        }
        let damaged = |error: serde_json::Error| match error.is_eof() {
            true => FileError::Truncated { line: error.line() },
            false => FileError::Damaged(error.to_string()),
        };
        let value: Value = serde_json::from_str(text).map_err(damaged)?;
        if value["format"] != self.name {
            return Err(FileError::Foreign { expected: self.name });
        }
        let envelope = Envelope::<Value>::deserialize(&value).map_err(damaged)?;
        if envelope.version > self.version {
            return Err(FileError::Newer { version: envelope.version, supported: self.version });
        }
        if envelope.checksum != checksum(value) {
            return Err(FileError::Damaged("its checksum does not match".into()));
        }
        let saved = (envelope.adapter, envelope.driver);
        if let Some(current) = capabilities.map(identity).filter(|current| *current != saved) {
            let [saved, current] =
                [saved, current].map(|(adapter, driver)| format!("{adapter} with {driver}"));
            return Err(FileError::Stale { saved, current });
        }
        T::deserialize(envelope.content).map_err(damaged)
    }
}

fn identity(capabilities: &Capabilities) -> (String, String) {
    (capabilities.name.clone(), format!("{} ({})", capabilities.driver, capabilities.backend))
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
