//! What a caller may set when an engine is made.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::select::Profile;

/// Options for [`Engine::new_async`](crate::Engine::new_async). The defaults suit production.
#[derive(Clone, Debug)]
#[must_use]
pub struct EngineOptions {
    pub(super) profile: Option<Profile>,
    pub(super) adapter_label: String,
    pub(super) excluded: BTreeSet<String>,
    pub(super) protect_scratch: bool,
    pub(super) skip_self_check: bool,
    pub(super) submit_time: Duration,
}

impl Default for EngineOptions {
    fn default() -> Self {
        Self {
            profile: None,
            adapter_label: String::new(),
            excluded: BTreeSet::new(),
            protect_scratch: false,
            skip_self_check: false,
            // A tenth of what Windows allows, since an estimate may be several times too low.
            submit_time: Duration::from_millis(200),
        }
    }
}

impl EngineOptions {
    /// Chooses kernels by this profile, in place of the shipped one.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// Labels an adapter that has no name, as in a browser. Saved profiles and tuning results open there
    /// only under the label that they were saved with. So use one that stays on that machine, such as
    /// a random text that you keep in `localStorage`.
    pub fn adapter_label(self, label: impl Into<String>) -> Self {
        Self { adapter_label: label.into(), ..self }
    }

    /// Leaves out a catalog entry, by one of [`Planner::entry_names`](crate::Planner::entry_names).
    pub fn exclude(mut self, entry: impl Into<String>) -> Self {
        self.excluded.insert(entry.into());
        self
    }

    /// For debugging: each call first fills its scratch with NaN and puts red zones around every
    /// piece, which [`Engine::check_scratch_async`](crate::Engine::check_scratch_async) inspects.
    pub fn protect_scratch(self) -> Self {
        Self { protect_scratch: true, ..self }
    }

    /// Trusts the driver's cooperative matrices unseen, which saves two compiles and two waits.
    pub fn skip_self_check(self) -> Self {
        Self { skip_self_check: true, ..self }
    }

    /// [`Engine::matmul_async`](crate::Engine::matmul_async) cuts a product into submits that are
    /// each estimated at under this time. The default is 0.2 s.
    pub fn submit_time(self, submit_time: Duration) -> Self {
        Self { submit_time, ..self }
    }
}
