//! What a caller asks of planning.

use std::time::Duration;

use wgemm_catalog::{AlgorithmConfig, AlgorithmId};

/// Limits on the choice of algorithm, and who supplies the scratch. The default is the fastest
/// algorithm, on the engine's scratch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Preferences {
    pub(crate) max_scratch: u64,
    pub(crate) tensor_ops: bool,
    pub(crate) config: AlgorithmConfig,
    pub(crate) own_scratch: bool,
    pub(crate) part_time: Option<Duration>,
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            max_scratch: u64::MAX,
            tensor_ops: true,
            config: AlgorithmConfig::default(),
            own_scratch: false,
            part_time: None,
        }
    }
}

impl Preferences {
    /// Caps the scratch, red zones aside. At zero there is still a plan, unless the device's limits
    /// force staging; then the error says how many bytes would do.
    pub fn max_scratch(self, bytes: u64) -> Self {
        Self { max_scratch: bytes, ..self }
    }

    /// Allows or forbids cooperative matrices.
    pub fn tensor_ops(self, allowed: bool) -> Self {
        Self { tensor_ops: allowed, ..self }
    }

    /// Takes this algorithm: an id, as from [`Planner::find`](crate::Planner::find), a description or a
    /// configuration. If the engine cannot reserve its scratch, planning takes the
    /// configuration's fallback, when it has one.
    pub fn algorithm(self, config: impl Into<AlgorithmConfig>) -> Self {
        Self { config: config.into(), ..self }
    }

    /// Every call will bring [`GemmArgs::scratch`](crate::GemmArgs::scratch), so the engine
    /// reserves none.
    pub fn own_scratch(self) -> Self {
        Self { own_scratch: true, ..self }
    }

    /// Lets [`Plan::parts`](crate::Plan::parts) cut a call into parts that are each estimated at
    /// under `time`. Planning splits K where one workgroup would take longer, and refuses a time
    /// that no algorithm can keep to.
    pub fn parts_under(self, time: Duration) -> Self {
        Self { part_time: Some(time), ..self }
    }

    pub(crate) fn part_us(&self) -> f32 {
        self.part_time.map_or(f32::INFINITY, |time| time.as_secs_f32() * 1e6)
    }

    pub(crate) fn id(&self) -> AlgorithmId {
        self.config.algorithm.id()
    }
}
