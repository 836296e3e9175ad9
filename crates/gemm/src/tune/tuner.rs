//! Choosing by measurement.

use std::time::Duration;

use web_time::Instant;
use wgemm_catalog::{AlgorithmDesc, Candidate};

use super::workload::Workload;
use super::{Stopwatch, parallelism, side_by_side};
use crate::problem::{K, M, N};
use crate::{Axis, Engine, Error, GemmDesc, Outline, Plan, Preferences, Result};

/// An algorithm that gave the right result, with its scratch size and its time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measurement {
    /// What ran.
    pub algorithm: AlgorithmDesc,
    /// The median time of a call.
    pub time_us: f32,
}

/// A candidate that is estimated at more than this many times the best is not worth running.
const HOPELESS: f32 = 3.0;
/// Times within this factor of the fastest are a tie, which less scratch wins.
const NEAR_TIE: f32 = 1.01;
const ROUNDS: usize = 5;

impl Engine {
    /// Runs the candidates for `desc` on buffers of its own, most promising first, for about
    /// `budget`; at least one is measured. Returns those that are right, best first, and remembers
    /// the best for later plans of the same description.
    ///
    /// A candidate whose result is wrong, or that writes to a red zone, is thrown out with a warning.
    /// The first tuning on an engine needs three seconds more to bring the clock up fully; with a
    /// smaller budget it spends a quarter on that.
    pub async fn tune_async(
        &self,
        desc: &GemmDesc,
        preferences: &Preferences,
        budget: Duration,
    ) -> Result<Vec<Measurement>> {
        let start = Instant::now();
        if let Some(axis) = Axis::ALL.into_iter().find(|&axis| desc.ranges[axis as usize].is_some())
        {
            return Err(Error::Range { axis, reason: "cannot be tuned: tune fixed sizes".into() });
        }
        let mut candidates = self.planner().rank(desc, preferences)?.candidates;
        let Some(best_us) = candidates.first().map(|best| best.estimate.time_us) else {
            return Ok(Vec::new());
        };
        candidates.retain(|candidate| candidate.estimate.time_us <= HOPELESS * best_us);

        // Engines of our own, so that the caller's scratch does not grow.
        let [guarded, bare] =
            [true, false].map(|protect| self.sibling(self.planner().clone(), protect));
        let preferences = |algorithm: AlgorithmDesc| Preferences {
            own_scratch: false,
            ..preferences.algorithm(algorithm)
        };
        let stopwatch = Stopwatch::new(self)?;
        let workload = Workload::new(self.runtime(), desc)?;
        let mut judge = Judge::new(&bare, desc, &workload).await?;
        let mut right = Vec::new();
        for batch in candidates.chunks(parallelism()) {
            let plan =
                |candidate: &Candidate| guarded.plan_with(desc, &preferences(candidate.algorithm));
            for (Candidate { algorithm, .. }, plan) in
                batch.iter().zip(stopwatch.keep_warm(|| side_by_side(batch, plan)))
            {
                match async { judge.fault(&guarded, &plan?).await }
                    .await
                    .unwrap_or_else(|error| Some(error.to_string()))
                {
                    Some(fault) => log::warn!(
                        "tuning threw out {}: {fault}",
                        self.planner().name(algorithm.id())
                    ),
                    None => right.push((
                        *algorithm,
                        workload.calls(&bare.plan_with(desc, &preferences(*algorithm))?)?,
                    )),
                }
            }
            if !right.is_empty() && start.elapsed() > budget / 2 {
                break;
            }
        }

        log::trace!("checked {} candidates in {:?}", right.len(), start.elapsed());
        stopwatch.warm_async(budget / 4).await?;
        let jobs: Vec<_> = right.iter().map(|(_, calls)| calls.as_slice()).collect();
        let lap = (budget / 4 / (ROUNDS * jobs.len()).max(1) as u32).min(Duration::from_millis(1));
        let times = stopwatch.time_async(&jobs, lap, ROUNDS).await?;
        let measurements = right
            .iter()
            .zip(times)
            .map(|(&(algorithm, _), time_us)| Measurement { algorithm, time_us });
        let measurements = best_first(measurements.collect());
        self.remember(desc, *measurements.first().ok_or(Error::NothingRight)?);
        Ok(measurements)
    }

    /// Blocks on [`Self::tune_async`].
    #[cfg(not(target_family = "wasm"))]
    pub fn tune(
        &self,
        desc: &GemmDesc,
        preferences: &Preferences,
        budget: Duration,
    ) -> Result<Vec<Measurement>> {
        pollster::block_on(self.tune_async(desc, preferences, budget))
    }
}

fn best_first(mut measurements: Vec<Measurement>) -> Vec<Measurement> {
    measurements.sort_by(|a, b| a.time_us.total_cmp(&b.time_us));
    let ties =
        measurements.partition_point(|other| other.time_us <= NEAR_TIE * measurements[0].time_us);
    measurements[..ties].sort_by_key(|measurement| measurement.algorithm.scratch_size());
    measurements
}

/// Decides whether a candidate is right. The plain kernel is too slow for all of C, so it vouches
/// for a corner; the first candidate that agrees with it there vouches for the rest.
struct Judge<'a> {
    workload: &'a Workload<'a>,
    /// Samples of C, where they are known.
    expected: Vec<Option<f32>>,
    /// Integers may round to either side of a tie.
    slack: f32,
}

impl<'a> Judge<'a> {
    async fn new(engine: &Engine, desc: &GemmDesc, workload: &'a Workload<'a>) -> Result<Self> {
        let (mut corner, sums) = engine.planner().normalise(desc)?;
        for axis in 0..K {
            corner.extents[axis] =
                corner.extents[axis].min(if [M, N].contains(&axis) { 32 } else { 1 });
        }
        corner.sums = None;
        let plain = Preferences::default().algorithm(engine.planner().plain(corner.extents[K]));
        let outline =
            Outline::of_problems(engine.planner(), corner, sums, desc.ranges.clone(), &plain)?;
        let before = workload.sample(None).await?;
        let after = workload.sample(Some(&engine.realize(outline, false)?)).await?;
        let expected = before
            .into_iter()
            .zip(after)
            .map(|(before, after)| (before != after).then_some(after))
            .collect();
        Ok(Self { workload, expected, slack: f32::from(desc.matrices[2].dtype().is_integer()) })
    }

    async fn fault(&mut self, engine: &Engine, plan: &Plan) -> Result<Option<String>> {
        let got = self.workload.sample(Some(plan)).await?;
        engine.check_scratch_async(plan).await?;

        // Quantized weights may be expanded in f16, so allow a little, by the size of C's elements.
        let finite = || self.expected.iter().flatten().filter(|value| value.is_finite());
        let typical =
            finite().map(|value| value.abs()).sum::<f32>() / finite().count().max(1) as f32;
        let agrees = |got: f32, expected: f32| {
            let close = (got - expected).abs() <= self.slack + 0.01 * (typical + expected.abs());
            close || got == expected || (got.is_nan() && expected.is_nan())
        };
        let mut pairs =
            got.iter().zip(&self.expected).filter_map(|(&got, &expected)| Some((got, expected?)));
        if let Some((got, expected)) = pairs.find(|&(got, expected)| !agrees(got, expected)) {
            return Ok(Some(format!("it gave {got} for {expected}")));
        }
        for (expected, got) in self.expected.iter_mut().zip(got) {
            expected.get_or_insert(got);
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::AlgorithmId;

    #[test]
    fn less_scratch_wins_a_near_tie_only() {
        let measured = |(time_us, scratch)| Measurement {
            algorithm: AlgorithmDesc::new(AlgorithmId::AUTO, false, scratch),
            time_us,
        };
        let order = best_first([(110.0, 0), (100.0, 900), (100.5, 300)].map(measured).into());
        assert_eq!(order, [(100.5, 300), (100.0, 900), (110.0, 0)].map(measured));
    }
}
