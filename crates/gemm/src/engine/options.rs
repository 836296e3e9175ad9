//! What a caller may set when an engine is made.

use std::collections::BTreeSet;

use crate::Profile;

/// Options for [`Engine::new_async`](crate::Engine::new_async). The defaults suit production.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EngineOptions {
    pub(super) profile: Option<Profile>,
    pub(super) excluded: BTreeSet<String>,
    pub(super) protect_scratch: bool,
    pub(super) skip_self_check: bool,
}

impl EngineOptions {
    /// Chooses kernels by this profile, in place of the shipped one.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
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

    /// Trusts the driver's cooperative matrices unseen, which saves one compile and one wait.
    pub fn skip_self_check(self) -> Self {
        Self { skip_self_check: true, ..self }
    }
}
