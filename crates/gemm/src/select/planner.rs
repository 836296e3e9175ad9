//! Ranking and outlining, with no device.

use std::fmt::Write;

use wgemm_catalog::{
    AlgorithmDesc, AlgorithmId, Candidate, Catalog, Evaluator, Features, Limits, Ranking, Rejection,
};

use super::reservations::{has_reservations, reservation};
use super::suitability::{entries, refusal_of_stages};
use super::{Pace, Route};
use crate::capabilities::Capabilities;
use crate::describe::GemmDesc;
use crate::error::{Error, Result};
use crate::kernels::mainloop::{Entry, MainLoop, NAIVE, UNSPLIT_K};
use crate::problem::{Extents, Problem, REPACK_NAMES, is_empty};
use crate::select::{Preferences, Profile};

const TOO_LONG: Rejection =
    Rejection::Other("one workgroup would take longer than `Preferences::parts_under` allows");

/// The part of an [`Engine`](crate::Engine) that decides. It needs only [`Capabilities`], so it can
/// say what would run on a device that you do not have.
#[derive(Clone, Debug)]
pub struct Planner {
    capabilities: Capabilities,
    profile: Profile,
    catalog: Catalog<&'static dyn MainLoop>,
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

    /// The algorithm that has this [name](Self::name), for [`Preferences::algorithm`].
    pub fn find(&self, name: &str) -> Result<AlgorithmId> {
        let unknown = || Error::UnknownEntry { name: name.into() };
        let mut parts = name.split('+').map(str::trim);
        let entry = parts.next().and_then(|part| self.entries().iter().find(|it| it.name == part));
        let mut id = AlgorithmId { entry: entry.ok_or_else(unknown)?.id, slices: 1, repacks: 0 };
        for part in parts {
            if let Some(bit) = REPACK_NAMES.iter().position(|repack| *repack == part) {
                id.repacks |= 1 << bit;
            } else {
                let slices = part.strip_prefix("split").and_then(|count| count.parse().ok());
                id.slices = slices.ok_or_else(unknown)?;
            }
        }
        Ok(id)
    }

    /// The algorithms that can run `desc`, fastest first, and why each other entry cannot. Those
    /// with a [reservation](Self::reservation) come last. Ranges count as their largest size. An empty
    /// C has no candidates.
    pub fn rank(&self, desc: &GemmDesc, preferences: &Preferences) -> Result<Ranking> {
        let (product, sums) = self.normalise(desc)?;
        if is_empty(&product.extents) {
            return Ok(Ranking::default());
        }
        let sums = sums.filter(|sums| !is_empty(&sums.extents));
        let sums = sums.map(|sums| {
            self.choose(&sums, &sums.extents, &preferences.algorithm(AlgorithmDesc::default()), &[])
        });
        let least_scratch =
            sums.transpose()?.map_or(0, |(_, candidate)| candidate.algorithm.scratch_size());
        let routes = self.routes(&product, &product.extents, preferences, least_scratch)?;
        Ok(self.rank_routes(&routes, preferences))
    }

    /// Why an algorithm is no default choice for `desc` on this device, whatever its estimate: it
    /// would spill registers, for one.
    pub fn reservation(&self, desc: &GemmDesc, id: AlgorithmId) -> Option<&'static str> {
        self.reservation_of(self.catalog.entry(id.entry)?, &self.normalise(desc).ok()?.0)
    }

    fn reservation_of(&self, entry: &Entry, problem: &Problem) -> Option<&'static str> {
        let measured = self.profile.entries.contains_key(&entry.name);
        reservation(&self.capabilities, entry.payload, problem, measured)
    }

    pub(crate) fn normalise(&self, desc: &GemmDesc) -> Result<(Problem, Option<Problem>)> {
        Problem::of(desc, self.capabilities.limits.max_buffer_size)
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        self.catalog.entries()
    }

    pub(crate) fn entry(&self, id: AlgorithmId) -> &Entry {
        self.catalog.entry(id.entry).expect("a candidate names an entry")
    }

    /// The naive entry, with as few slices as it allows for `k`.
    pub(crate) fn naive(&self, k: u64) -> AlgorithmId {
        let slices = k.div_ceil(UNSPLIT_K).max(1) as u32;
        AlgorithmId { entry: NAIVE, slices, repacks: 0 }
    }

    /// The same entries, with other costs.
    pub(crate) fn with_profile(&self, profile: Profile) -> Self {
        let mut entries = self.entries().to_vec();
        for entry in &mut entries {
            entry.model = profile.coefficients(entry.payload, &entry.shape, &self.capabilities);
        }
        let catalog = Catalog::new(entries).expect("only costs changed");
        Self { evaluator: Evaluator::new(profile.hardware), profile, catalog, ..self.clone() }
    }

    /// Takes an entry out, by one of [`Self::entry_names`]. The naive one stays, so that selection
    /// never fails.
    pub fn exclude(&mut self, name: &str) -> Result<()> {
        let Some(found) = self.entries().iter().find(|entry| entry.name == name) else {
            return Err(Error::UnknownEntry { name: name.into() });
        };
        if found.id == NAIVE {
            let reason = Rejection::Other(
                "it is the one entry that accepts everything, so it cannot be excluded",
            );
            return Err(Error::Rejected { algorithm: name.into(), reason });
        }
        self.retain(|entry| entry.name != name);
        Ok(())
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&Entry) -> bool) {
        let kept = self.entries().iter().filter(|entry| keep(entry)).cloned();
        self.catalog = Catalog::new(kept.collect()).expect("a part of a catalog is one");
    }

    /// The algorithm that `preferences` names, or else the fastest that is not `avoided`, and its
    /// route.
    pub(crate) fn choose(
        &self,
        problem: &Problem,
        extents: &Extents,
        preferences: &Preferences,
        avoided: &[AlgorithmId],
    ) -> Result<(Route, Candidate)> {
        let mut routes = self.routes(problem, extents, preferences, 0)?;
        let candidate = match preferences.id() {
            AlgorithmId::AUTO => self.fastest(&routes, preferences, avoided)?,
            id => self
                .evaluate(&routes, preferences, id)
                .map_err(|reason| Error::Rejected { algorithm: self.name(id), reason })?,
        };
        let index = self.route_index(&routes, candidate.algorithm.id());
        let route = routes.swap_remove(index.expect("a candidate names its route"));
        Ok((route, candidate))
    }

    /// How the time of a candidate's main kernel grows with its workgroups.
    pub(crate) fn pace(&self, route: &Route, candidate: &Candidate) -> Pace {
        let entry = self.entry(candidate.algorithm.id());
        let pace = Pace::of_product(&self.evaluator, entry, route, candidate);
        pace.slowed(self.profile.caution(&self.capabilities))
    }

    /// The estimate of an entry on one route, or why it cannot run there.
    pub(super) fn score(
        &self,
        route: &Route,
        limits: &Limits,
        id: AlgorithmId,
    ) -> Result<Candidate, Rejection> {
        let id = AlgorithmId { repacks: route.staged.repacks, ..id };
        self.catalog.evaluate(&self.evaluator, std::slice::from_ref(route), limits, id)
    }

    fn routes(
        &self,
        problem: &Problem,
        extents: &Extents,
        preferences: &Preferences,
        least_scratch: u64,
    ) -> Result<Vec<Route>> {
        let mut routes =
            Route::all(&problem.at(extents), extents, &self.capabilities, least_scratch)?;
        let summation = self.summation(&routes[0], &self.limits(preferences))?;
        for route in &mut routes {
            route.summation = summation;
        }
        Ok(routes)
    }

    /// The route that an algorithm takes. Copying to f16 or to 8 bits has no bit in an id, since an entry either
    /// needs that or cannot use it. Such routes come last.
    fn route_index(&self, routes: &[Route], id: AlgorithmId) -> Result<usize, Rejection> {
        let entry = self.catalog.entry(id.entry).ok_or(Rejection::UnknownEntry)?;
        let serves = |Route { staged, .. }: &Route| {
            staged.answers_to(id.repacks) && refusal_of_stages(entry, &staged.problem).is_none()
        };
        routes.iter().rposition(serves).ok_or(Rejection::UnknownRoute)
    }

    fn evaluate(
        &self,
        routes: &[Route],
        preferences: &Preferences,
        id: AlgorithmId,
    ) -> Result<Candidate, Rejection> {
        let route = &routes[self.route_index(routes, id)?];
        let candidate = self.score(route, &self.limits(preferences), id)?;
        let pace = || self.pace(route, &candidate);
        if preferences.part_time.is_some() && pace().workgroups_within(preferences.part_us()) == 0 {
            return Err(TOO_LONG);
        }
        Ok(candidate)
    }

    fn fastest(
        &self,
        routes: &[Route],
        preferences: &Preferences,
        avoided: &[AlgorithmId],
    ) -> Result<Candidate> {
        let allowed = |preferences: &Preferences| {
            let candidates = self.rank_routes(routes, preferences).candidates;
            candidates.into_iter().filter(|candidate| !avoided.contains(&candidate.algorithm.id()))
        };
        if let Some(best) = allowed(preferences).next() {
            return Ok(best);
        }
        let uncapped = preferences.max_scratch(u64::MAX);
        Err(match allowed(&uncapped).map(|candidate| candidate.algorithm.scratch_size()).min() {
            Some(needed) => Error::ScratchCap { cap: preferences.max_scratch, needed },
            None => {
                let rejected = self.rank_routes(routes, &uncapped).rejected;
                let naive = rejected.into_iter().find(|(entry, _)| *entry == NAIVE);
                Error::Rejected {
                    algorithm: "even the plain entry".into(),
                    reason: naive.map_or(Rejection::Other("it failed"), |(_, reason)| reason),
                }
            }
        })
    }

    fn rank_routes(&self, routes: &[Route], preferences: &Preferences) -> Ranking {
        let mut ranking = self.catalog.rank(&self.evaluator, routes, &self.limits(preferences));
        if preferences.part_time.is_some() {
            self.split_to_fit_parts(&mut ranking, routes, preferences);
        }
        if has_reservations(&self.capabilities) {
            let problem = &routes[0].staged.problem;
            let is_reserved = |id| self.reservation_of(self.entry(id), problem).is_some();
            ranking
                .candidates
                .sort_by_cached_key(|candidate| is_reserved(candidate.algorithm.id()));
        }
        ranking
    }

    /// A workgroup cannot be cut. Where one would outlast a part, this doubles the slices of K
    /// until it does not, or drops the candidate.
    fn split_to_fit_parts(
        &self,
        ranking: &mut Ranking,
        routes: &[Route],
        preferences: &Preferences,
    ) {
        for candidate in std::mem::take(&mut ranking.candidates) {
            let id = candidate.algorithm.id();
            let doubled = std::iter::successors(Some(id.slices), |slices| slices.checked_mul(2));
            let settled = doubled
                .map(|slices| self.evaluate(routes, preferences, AlgorithmId { slices, ..id }))
                .find(|outcome| *outcome != Err(TOO_LONG));
            match settled {
                Some(Ok(fitted)) if ranking.candidates.contains(&fitted) => {}
                Some(Ok(fitted)) => ranking.candidates.push(fitted),
                _ => ranking.rejected.push((id.entry, TOO_LONG)),
            }
        }
        let Ranking { candidates, rejected, .. } = ranking;
        candidates.sort_by(|a, b| a.estimate.time_us.total_cmp(&b.estimate.time_us));
        rejected.retain(|(entry, _)| candidates.iter().all(|it| it.algorithm.id().entry != *entry));
        rejected.sort_by_key(|(entry, _)| *entry);
        rejected.dedup_by_key(|(entry, _)| *entry);
    }

    fn limits(&self, preferences: &Preferences) -> Limits {
        let scratch = self.limits.scratch.min(preferences.max_scratch);
        Limits { scratch, tensor_ops: preferences.tensor_ops, ..self.limits }
    }
}
