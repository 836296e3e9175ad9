//! Choosing by measurement.

use std::time::Duration;

use web_time::Instant;
use wgemm_catalog::{AlgorithmDesc, Candidate};

use super::judge::Judge;
use super::workload::Workload;
use super::{Stopwatch, parallelism, side_by_side};
use crate::describe::{Axis, GemmDesc};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::select::Preferences;

/// An algorithm that gave the right result, with its scratch size and its time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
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

        // An engine of our own, so that the caller's scratch does not grow.
        let engine = self.sibling(self.planner().clone(), false);
        let stopwatch = Stopwatch::new(self)?;
        let mut workload = Workload::new_async(self.runtime(), desc).await?;
        workload.add_copies_of_b()?;
        let judge = Judge::new(self, &workload).await?;
        let expected = judge.expected([0; 4]).await?;
        let mut right = Vec::new();
        for batch in candidates.chunks(parallelism()) {
            let plan = |candidate: &Candidate| {
                let named = preferences.algorithm(candidate.algorithm);
                engine.plan_with(desc, &Preferences { own_scratch: false, ..named })
            };
            for (Candidate { algorithm, .. }, plan) in
                batch.iter().zip(stopwatch.keep_warm(|| side_by_side(batch, plan)))
            {
                let judged = async {
                    let plan = plan?;
                    match judge.fault(plan.outline(), &expected).await? {
                        Some((_, fault)) => Err(Error::Wrong {
                            algorithm: self.planner().name(algorithm.id()),
                            fault,
                        }),
                        None => workload.calls(&plan),
                    }
                };
                match judged.await {
                    Ok(calls) => right.push((*algorithm, calls)),
                    Err(error) => log::warn!("tuning threw out a candidate: {error}"),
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
        let best = measurements.first().ok_or(Error::NothingRight)?;
        self.remember(desc, best.algorithm, best.time_us);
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
