//! What the cost model knows of one device.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wgemm_catalog::{Coefficients, Hardware, Shape};

use super::gpus;
use super::priors::{self, Unit};
use crate::capabilities::Capabilities;
use crate::file;
use crate::file::FileError;
use crate::kernels::mainloop::MainLoop;

/// The numbers of the cost model for one device, which wgpu does not report.
///
/// [`Profile::for_device`] has one for any device. [`Engine::calibrate_async`](crate::Engine::calibrate_async)
/// measures a better one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub(crate) hardware: Hardware,
    pub(crate) unit: Unit,
    /// Measured, by entry name. Entries that are not here get an estimate from `unit`.
    pub(crate) entries: BTreeMap<String, Coefficients>,
}

const FORMAT: file::Format = file::Format { name: "wgemm profile", version: 1 };

/// Outputs of `cargo xtask calibrate`, by a part of the adapter's name.
const MEASURED: &[(&str, &str)] = &[("NVIDIA H200", H200), ("NVIDIA H100", H200)];
const H200: &str = include_str!("../../profiles/h200.json");

impl Profile {
    /// The shipped profile: a measured one for this very card, or else an estimate from the card's
    /// specifications, or failing those from its vendor and type.
    pub fn for_device(capabilities: &Capabilities) -> Self {
        if let Some((_, text)) = MEASURED.iter().find(|(name, _)| capabilities.name.contains(name))
        {
            return FORMAT.read(text, None).expect("a test reads every shipped profile");
        }
        let (hardware, unit) = priors::typical(capabilities);
        Self { hardware, unit, entries: BTreeMap::new() }
    }

    /// The compute units, bandwidth and launch costs.
    pub fn hardware(&self) -> &Hardware {
        &self.hardware
    }

    /// Versioned JSON that names this adapter and driver.
    pub fn to_json(&self, capabilities: &Capabilities) -> String {
        FORMAT.write(self, capabilities)
    }

    /// Reads [`Self::to_json`]'s text, which must be from this adapter and driver.
    pub fn from_json(text: &str, capabilities: &Capabilities) -> Result<Self, FileError> {
        FORMAT.read(text, Some(capabilities))
    }

    /// Writes [`Self::to_json`] to a file, atomically.
    #[cfg(not(target_family = "wasm"))]
    pub fn save(
        &self,
        path: impl AsRef<std::path::Path>,
        capabilities: &Capabilities,
    ) -> Result<(), FileError> {
        file::save(path.as_ref(), self.to_json(capabilities))
    }

    /// Reads a file that [`Self::save`] wrote on this adapter and driver.
    #[cfg(not(target_family = "wasm"))]
    pub fn load(
        path: impl AsRef<std::path::Path>,
        capabilities: &Capabilities,
    ) -> Result<Self, FileError> {
        Self::from_json(&file::load(path.as_ref())?, capabilities)
    }

    /// How many times slower than its estimates the device may be. A GPU whose size is a guess is
    /// ranked for as a large one, and paced as a small one: parts that are too short cost little,
    /// and one that is too long loses the device.
    pub(crate) fn caution(&self, device: &Capabilities) -> f32 {
        /// The multiply-adds a microsecond of a small integrated GPU.
        const SLOW_RATE: f32 = 7e5;
        let known = !self.entries.is_empty() || gpus::find(&device.name).is_some();
        let rate = self.hardware.units as f32 * self.unit.fma_rate;
        if known { 1.0 } else { (rate / SLOW_RATE).max(1.0) }
    }

    pub(crate) fn coefficients(
        &self,
        main_loop: &dyn MainLoop,
        shape: &Shape,
        device: &Capabilities,
    ) -> Coefficients {
        let measured = self.entries.get(&main_loop.name()).copied();
        measured.unwrap_or_else(|| priors::coefficients(&self.unit, main_loop, shape, device))
    }
}
