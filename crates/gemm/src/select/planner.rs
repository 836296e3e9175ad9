//! Ranking and outlining, with no device.

use std::fmt::Write;

use wgemm_catalog::{
    AlgorithmDesc, AlgorithmId, Candidate, Catalog, Entry, Evaluator, Features, Limits, Ranking,
    Rejection,
};
use wgpu::DeviceType;

use super::entries::{PLAIN, UNSPLIT_K, entries};
use super::{REPACK_NAMES, Route, Tiling};
use crate::problem::{Extents, Problem, is_empty};
use crate::{Capabilities, Error, GemmDesc, Outline, Preferences, Profile, Result};

/// The part of an [`Engine`](crate::Engine) that decides. It needs only [`Capabilities`], so it can
/// say what would run on a device that you do not have.
#[derive(Clone, Debug)]
pub struct Planner {
    capabilities: Capabilities,
    profile: Profile,
    catalog: Catalog<Tiling>,
    pub(crate) evaluator: Evaluator,
    pub(crate) limits: Limits,
}

impl Planner {
    /// A planner for a device.
    pub fn new(capabilities: Capabilities, profile: Profile) -> Self {
        let catalog =
            Catalog::new(entries(&capabilities, &profile)).expect("a test builds the catalog");
        let mut features = Features::empty();
        features.set(Features::MATRIX_8X8, capabilities.has_matrices(8));
        features.set(Features::MATRIX_16X16, capabilities.has_matrices(16));
        let device = &capabilities.limits;
        let limits = Limits {
            features,
            threads: capabilities.threads(),
            workgroup_bytes: device.max_compute_workgroup_storage_size,
            scratch: device.max_buffer_size,
            tensor_ops: true,
        };
        Self { evaluator: Evaluator::new(profile.hardware), capabilities, profile, catalog, limits }
    }

    /// What it plans for.
    pub fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    /// The numbers of its cost model.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// The names of the catalog's entries.
    pub fn entry_names(&self) -> impl Iterator<Item = &str> {
        self.entries().iter().map(|entry| entry.name.as_str())
    }

    /// An algorithm's name for people: its entry, its split of K and its repacks.
    pub fn name(&self, id: AlgorithmId) -> String {
        let mut name = match self.catalog.entry(id.entry) {
            Some(entry) => entry.name.clone(),
            None if id == AlgorithmId::AUTO => "none".into(),
            None => format!("entry {}", id.entry),
        };
        if id.slices > 1 {
            _ = write!(name, "+split{}", id.slices);
        }
        for (_, repack) in
            REPACK_NAMES.iter().enumerate().filter(|(bit, _)| id.repacks >> bit & 1 == 1)
        {
            _ = write!(name, "+{repack}");
        }
        name
    }

    /// The algorithms that can run `desc`, fastest first, and why each other entry cannot. Ranges
    /// count as their largest size. An empty C has no candidates.
    pub fn rank(&self, desc: &GemmDesc, preferences: &Preferences) -> Result<Ranking> {
        let (product, sums) = self.normalise(desc)?;
        if is_empty(&product.extents) {
            return Ok(Ranking::default());
        }
        let sums = sums.filter(|sums| !is_empty(&sums.extents));
        let sums = sums.map(|sums| {
            self.choose(&sums, &sums.extents, &preferences.algorithm(AlgorithmDesc::default()))
        });
        let least_scratch =
            sums.transpose()?.map_or(0, |(_, candidate)| candidate.algorithm.scratch_size());
        let routes = Route::all(&product, &product.extents, &self.capabilities, least_scratch)?;
        Ok(self.rank_routes(&routes, preferences))
    }

    /// All of a plan but its compiled kernels.
    pub fn outline(&self, desc: &GemmDesc, preferences: &Preferences) -> Result<Outline> {
        Outline::new(self, desc, preferences)
    }

    pub(crate) fn normalise(&self, desc: &GemmDesc) -> Result<(Problem, Option<Problem>)> {
        Problem::of(desc, self.capabilities.limits.max_buffer_size)
    }

    pub(crate) fn entries(&self) -> &[Entry<Tiling>] {
        self.catalog.entries()
    }

    pub(crate) fn entry(&self, id: AlgorithmId) -> &Entry<Tiling> {
        self.catalog.entry(id.entry).expect("a candidate names an entry")
    }

    /// The plain entry, with as few slices as it allows for `k`.
    pub(crate) fn plain(&self, k: u64) -> AlgorithmDesc {
        let slices = k.div_ceil(UNSPLIT_K).max(1) as u32;
        AlgorithmDesc::new(AlgorithmId { entry: PLAIN, slices, repacks: 0 }, false, 0)
    }

    /// The same entries, with other costs.
    pub(crate) fn with_profile(&self, profile: Profile) -> Self {
        let mut entries = self.entries().to_vec();
        for entry in &mut entries {
            entry.model = profile.coefficients(&entry.name, &entry.payload, &entry.shape);
        }
        let catalog = Catalog::new(entries).expect("only costs changed");
        Self { evaluator: Evaluator::new(profile.hardware), profile, catalog, ..self.clone() }
    }

    /// Takes an entry out. The plain one stays, so that selection never fails.
    pub(crate) fn exclude(&mut self, name: &str) -> Result<()> {
        let Some(found) = self.entries().iter().find(|entry| entry.name == name) else {
            return Err(Error::UnknownEntry { name: name.into() });
        };
        if found.id == PLAIN {
            let reason = Rejection::Other(
                "it is the one entry that accepts everything, so it cannot be excluded",
            );
            return Err(Error::Rejected { algorithm: name.into(), reason });
        }
        let kept = self.entries().iter().filter(|entry| entry.name != name).cloned();
        self.catalog = Catalog::new(kept.collect()).expect("a part of a catalog is one");
        Ok(())
    }

    /// The algorithm that `preferences` names, or else the fastest, and its route.
    pub(crate) fn choose(
        &self,
        problem: &Problem,
        extents: &Extents,
        preferences: &Preferences,
    ) -> Result<(Route, Candidate)> {
        let mut routes = Route::all(problem, extents, &self.capabilities, 0)?;
        let candidate = match preferences.id() {
            AlgorithmId::AUTO => self.fastest(&routes, preferences)?,
            id => (self.catalog.evaluate(&self.evaluator, &routes, &self.limits(preferences), id))
                .map_err(|reason| Error::Rejected { algorithm: self.name(id), reason })?,
        };
        let taken = routes
            .iter()
            .position(|route| route.staged.repacks == candidate.algorithm.id().repacks);
        Ok((routes.swap_remove(taken.expect("a candidate names its route")), candidate))
    }

    fn fastest(&self, routes: &[Route], preferences: &Preferences) -> Result<Candidate> {
        if let Some(&best) = self.rank_routes(routes, preferences).candidates.first() {
            return Ok(best);
        }
        let uncapped = self.rank_routes(routes, &preferences.max_scratch(u64::MAX));
        Err(
            match uncapped
                .candidates
                .iter()
                .map(|candidate| candidate.algorithm.scratch_size())
                .min()
            {
                Some(needed) => Error::ScratchCap { cap: preferences.max_scratch, needed },
                None => Error::Rejected {
                    algorithm: "even the plain entry".into(),
                    reason: uncapped.rejected[0].1,
                },
            },
        )
    }

    fn rank_routes(&self, routes: &[Route], preferences: &Preferences) -> Ranking {
        let mut ranking = self.catalog.rank(&self.evaluator, routes, &self.limits(preferences));
        if self.capabilities.device_type == DeviceType::Cpu {
            // Its cooperative matrices have no hardware behind them: they run only when asked for.
            ranking.candidates.sort_by_key(|candidate| candidate.algorithm.uses_tensor_ops());
        }
        ranking
    }

    fn limits(&self, preferences: &Preferences) -> Limits {
        let scratch = self.limits.scratch.min(preferences.max_scratch);
        Limits { scratch, tensor_ops: preferences.tensor_ops, ..self.limits }
    }
}
