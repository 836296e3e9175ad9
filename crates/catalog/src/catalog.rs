//! Matching and ranking.

use crate::{
    AlgorithmConfig, AlgorithmDesc, AlgorithmId, Coefficients, Entry, Estimate, Evaluator,
    Features, Problem, Rejection, Route,
};

/// A list of kernels to choose from, each with a payload of type `P`.
#[derive(Clone, Debug)]
pub struct Catalog<P> {
    entries: Vec<Entry<P>>,
}

/// An entry that cannot go in a catalog.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("catalog entry `{name}` {fault}")]
pub struct CatalogError {
    name: String,
    fault: &'static str,
}

/// What the device and the caller allow. The default allows everything that needs no feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// What the device can do.
    pub features: Features,
    /// The most invocations in a workgroup.
    pub threads: u32,
    /// The most workgroup memory.
    pub workgroup_bytes: u32,
    /// The most scratch.
    pub scratch: u64,
    /// Whether tensor operations may be used.
    pub tensor_ops: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            features: Features::empty(),
            threads: u32::MAX,
            workgroup_bytes: u32::MAX,
            scratch: u64::MAX,
            tensor_ops: true,
        }
    }
}

/// An algorithm that can run a problem, and how long it should take.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// The algorithm, with its scratch size.
    pub algorithm: AlgorithmDesc,
    /// Its estimated time.
    pub estimate: Estimate,
}

/// The answer to [`Catalog::rank`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Ranking {
    /// Fastest first; ties go to catalog order.
    pub candidates: Vec<Candidate>,
    /// The id of each entry that gave no candidate, and its reason on the first route.
    pub rejected: Vec<(u16, Rejection)>,
}

impl Ranking {
    /// The fastest candidate, with the fastest that needs no scratch as its fallback.
    pub fn config(&self) -> Option<AlgorithmConfig> {
        let mut algorithms = self.candidates.iter().map(|candidate| candidate.algorithm);
        let algorithm = algorithms.clone().next()?;
        let fallback = algorithms.find(|algorithm| algorithm.scratch_size() == 0);
        Some(AlgorithmConfig { algorithm, fallback })
    }
}

/// A split is not proposed if it leaves a workgroup fewer steps than this.
const MIN_STEPS: u64 = 2;

impl<P> Catalog<P> {
    /// A catalog of `entries`, whose ids and names must be unique.
    pub fn new(entries: Vec<Entry<P>>) -> Result<Self, CatalogError> {
        for (i, entry) in entries.iter().enumerate() {
            let fault = if entry.id == 0 {
                "has id 0, which means \"choose for me\""
            } else if entries[..i]
                .iter()
                .any(|other| other.id == entry.id || other.name == entry.name)
            {
                "repeats an id or a name"
            } else if entry.shape.tile.contains(&0) || entry.shape.threads == 0 {
                "has an empty tile or workgroup"
            } else if entry.restrictions.max_k0 < entry.shape.tile[2].into() {
                "may not cover even one step of K"
            } else {
                continue;
            };
            return Err(CatalogError { name: entry.name.clone(), fault });
        }
        Ok(Self { entries })
    }

    /// The entries, in their order.
    pub fn entries(&self) -> &[Entry<P>] {
        &self.entries
    }

    /// The entry with this id.
    pub fn entry(&self, id: u16) -> Option<&Entry<P>> {
        self.entries.iter().find(|entry| entry.id == id)
    }

    /// Scores every entry on every route, unsplit and with the splits of K that might pay.
    pub fn rank(
        &self,
        evaluator: &Evaluator,
        routes: &[impl Route<P>],
        limits: &Limits,
    ) -> Ranking {
        let mut candidates = Vec::with_capacity(2 * self.entries.len());
        let mut rejected = Vec::with_capacity(self.entries.len());
        for entry in &self.entries {
            let (before, mut reason) = (candidates.len(), None);
            for route in routes {
                let model = match admit(entry, route, limits) {
                    Ok(model) => model,
                    Err(rejection) => {
                        reason.get_or_insert(rejection);
                        continue;
                    }
                };
                for slices in splits(evaluator, entry, &model, route.problem()) {
                    match score(evaluator, entry, &model, route, slices, limits) {
                        Ok(candidate) => candidates.push(candidate),
                        Err(rejection) => _ = reason.get_or_insert(rejection),
                    }
                }
            }
            rejected
                .extend(reason.filter(|_| candidates.len() == before).map(|why| (entry.id, why)));
        }
        // Times are positive, so their bits sort as they do.
        candidates.sort_by_cached_key(|candidate| candidate.estimate.time_us.to_bits());
        Ranking { candidates, rejected }
    }

    /// Scores one algorithm and fills in its scratch size, or says why it cannot run.
    pub fn evaluate(
        &self,
        evaluator: &Evaluator,
        routes: &[impl Route<P>],
        limits: &Limits,
        id: AlgorithmId,
    ) -> Result<Candidate, Rejection> {
        let entry = self.entry(id.entry).ok_or(Rejection::UnknownEntry)?;
        let route = routes.iter().find(|route| route.repacks() == id.repacks);
        let route = route.ok_or(Rejection::UnknownRoute)?;
        let model = admit(entry, route, limits)?;
        score(
            evaluator,
            entry,
            &model,
            route,
            whole_slices(entry, route.problem(), id.slices),
            limits,
        )
    }
}

fn admit<P>(
    entry: &Entry<P>,
    route: &impl Route<P>,
    limits: &Limits,
) -> Result<Coefficients, Rejection> {
    let Entry { selector, restrictions, shape, .. } = entry;
    let problem = route.problem();
    let require = |holds: bool, rejection: Rejection| if holds { Ok(()) } else { Err(rejection) };

    let missing = selector.features.difference(limits.features);
    require(missing.is_empty(), Rejection::Features(missing))?;
    require(limits.tensor_ops || !uses_tensor_ops(entry), Rejection::TensorOps)?;
    require(
        selector.arithmetic.intersects(problem.arithmetic),
        Rejection::Arithmetic(selector.arithmetic),
    )?;
    for (i, operand) in ['A', 'B'].into_iter().enumerate() {
        let given = &problem.operands[i];
        let accepted = selector.types[i];
        require(accepted.contains(given.ty), Rejection::Type { operand, accepted })?;
        let accepted = selector.layouts[i];
        require(accepted.contains(given.layout), Rejection::Layout { operand, accepted })?;
        let needed = restrictions.alignment[i];
        require(given.alignment >= needed, Rejection::Alignment { operand, needed })?;
    }
    let sizes = [('M', problem.sizes.m), ('N', problem.sizes.n), ('K', problem.sizes.k)];
    for ((axis, size), range) in sizes.into_iter().zip(&restrictions.sizes) {
        require(
            range.contains(&size),
            Rejection::Size { axis, min: *range.start(), max: *range.end() },
        )?;
    }
    require(shape.threads <= limits.threads, Rejection::Threads { needed: shape.threads })?;
    let needed = shape.workgroup_bytes;
    require(needed <= limits.workgroup_bytes, Rejection::WorkgroupMemory { needed })?;
    route.model(entry).map_err(Rejection::Other)
}

/// The fewest slices that the entry allows, then those that fill the hardware about so many times.
fn splits<P>(
    evaluator: &Evaluator,
    entry: &Entry<P>,
    model: &Coefficients,
    problem: &Problem,
) -> impl Iterator<Item = u32> {
    let derived = evaluator.derive(&entry.shape, model, problem.sizes, 1);
    let step = u64::from(entry.shape.tile[2]);
    let fewest = problem.sizes.k.div_ceil(entry.restrictions.max_k0 / step * step).max(1);
    let most = (problem.sizes.k / (MIN_STEPS * step)).min(entry.restrictions.max_slices.into());
    let (fill, capacity) = (derived.min_threads_to_fill, derived.thread_capacity);
    let targets = [0, fill / 2, fill, 2 * fill, capacity, 2 * capacity, 3 * capacity];
    let mut counts =
        targets.map(|threads| (threads / derived.threads.max(1)).min(most).max(fewest));
    counts.sort_unstable();

    let (mut asked, mut given) = (0, 0);
    counts
        .into_iter()
        .filter(move |&count| std::mem::replace(&mut asked, count) != count)
        .filter_map(move |count| {
            let slices = whole_slices(entry, problem, count.try_into().unwrap_or(u32::MAX));
            (std::mem::replace(&mut given, slices) != slices).then_some(slices)
        })
}

/// How many of `slices` have work, when each covers whole steps.
fn whole_slices<P>(entry: &Entry<P>, problem: &Problem, slices: u32) -> u32 {
    let k = problem.sizes.k;
    k.div_ceil(entry.shape.k0(k, slices)).max(1) as u32
}

fn score<P>(
    evaluator: &Evaluator,
    entry: &Entry<P>,
    model: &Coefficients,
    route: &impl Route<P>,
    slices: u32,
    limits: &Limits,
) -> Result<Candidate, Rejection> {
    let derived = evaluator.derive(&entry.shape, model, route.problem().sizes, slices);
    let allowed =
        slices <= entry.restrictions.max_slices && derived.k0 <= entry.restrictions.max_k0;
    let stages = route.stages(slices).filter(|_| allowed).ok_or(Rejection::Split { slices })?;
    if stages.scratch > limits.scratch {
        return Err(Rejection::Scratch { needed: stages.scratch });
    }
    let id = AlgorithmId { entry: entry.id, slices, repacks: route.repacks() };
    let estimate = evaluator.score(&entry.shape, model, route.problem(), &derived, &stages);
    Ok(Candidate {
        algorithm: AlgorithmDesc::new(id, uses_tensor_ops(entry), stages.scratch),
        estimate: estimate.repeated(route.repeats()),
    })
}

fn uses_tensor_ops<P>(entry: &Entry<P>) -> bool {
    entry.selector.features.intersects(Features::TENSOR_OPS)
}
