//! The winners of tuning, which an engine remembers and can save.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wgemm_catalog::{AlgorithmDesc, AlgorithmId};

use crate::describe::{GemmDesc, Key};
use crate::engine::Engine;
use crate::file::{self, FileError};

const FORMAT: file::Format = file::Format { name: "wgemm tuning", version: 1 };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tuned {
    /// For people; the three numbers after it are what counts.
    algorithm: String,
    entry: u16,
    slices: u32,
    repacks: u8,
    scratch_bytes: u64,
    us: f32,
}

impl Engine {
    pub(crate) fn remember(&self, desc: &GemmDesc, algorithm: AlgorithmDesc, time_us: f32) {
        let id @ AlgorithmId { entry, slices, repacks } = algorithm.id();
        let name = self.planner().name(id);
        let tuned = Tuned {
            algorithm: name,
            entry,
            slices,
            repacks,
            scratch_bytes: algorithm.scratch_size(),
            us: time_us,
        };
        self.0.tuned.write().insert(Key(desc).to_string(), tuned);
        self.forget_plans();
    }

    /// What tuning chose for exactly this description.
    pub(crate) fn tuned_algorithm(&self, desc: &GemmDesc) -> Option<AlgorithmId> {
        let tuned = self.0.tuned.read();
        if tuned.is_empty() || desc.ranges.iter().any(Option::is_some) {
            return None;
        }
        let &Tuned { entry, slices, repacks, .. } = tuned.get(&Key(desc).to_string())?;
        Some(AlgorithmId { entry, slices, repacks })
    }

    /// All that this engine has tuned or imported, as versioned JSON that names the adapter and
    /// driver. Each result is keyed by its description, alignment included.
    pub fn export_tuning(&self) -> String {
        FORMAT.write(&*self.0.tuned.read(), self.planner().capabilities())
    }

    /// Adds results that were exported on this adapter and driver, and returns how many. Planning
    /// takes a result wherever its preferences and the device still allow that algorithm.
    pub fn import_tuning(&self, text: &str) -> Result<usize, FileError> {
        let results: BTreeMap<String, Tuned> =
            FORMAT.read(text, Some(self.planner().capabilities()))?;
        let count = results.len();
        self.0.tuned.write().extend(results);
        self.forget_plans();
        Ok(count)
    }

    /// Writes [`Self::export_tuning`] to a file, atomically.
    #[cfg(not(target_family = "wasm"))]
    pub fn save_tuning(&self, path: impl AsRef<std::path::Path>) -> Result<(), FileError> {
        file::save(path.as_ref(), self.export_tuning())
    }

    /// [`Self::import_tuning`] from a file.
    #[cfg(not(target_family = "wasm"))]
    pub fn load_tuning(&self, path: impl AsRef<std::path::Path>) -> Result<usize, FileError> {
        self.import_tuning(&file::load(path.as_ref())?)
    }
}
