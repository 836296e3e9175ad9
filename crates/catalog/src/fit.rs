//! From measured times to the numbers of the model.

use crate::{Coefficients, Evaluator, Hardware, Problem, Shape, Stages};

/// One measured time of a kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// What ran.
    pub problem: Problem,
    /// How K was split.
    pub slices: u32,
    /// What ran beside it.
    pub stages: Stages,
    /// How long it all took.
    pub time_us: f32,
}

/// How strongly a number is held to its prior. It decides only what the samples leave open.
const PRIOR_WEIGHT: f32 = 1e-4;

impl Evaluator {
    /// The coefficients, starting from `prior`, that best explain a kernel's samples:
    /// least squares on the logarithm of time.
    pub fn fit(&self, shape: &Shape, prior: &Coefficients, samples: &[Sample]) -> Coefficients {
        let start = [
            prior.step_us,
            prior.tile_us,
            prior.step_latency_us,
            prior.tile_latency_us,
            prior.memory_efficiency,
        ];
        let fit_with = |resident: u32| {
            let model =
                |[step_us, tile_us, step_latency_us, tile_latency_us, memory_efficiency]: [f32;
                     5]| {
                    // Few samples are bound by memory, and a free efficiency would stand in for other costs.
                    let memory_efficiency = f32::clamp(
                        memory_efficiency,
                        0.9 * prior.memory_efficiency,
                        1.5 * prior.memory_efficiency,
                    );
                    Coefficients {
                        resident,
                        step_us,
                        tile_us,
                        step_latency_us,
                        tile_latency_us,
                        memory_efficiency,
                    }
                };
            let (best, error) =
                minimise(start, |values| self.error(shape, &model(values), samples));
            (model(best), error)
        };
        let fits = [prior.resident, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16].into_iter().map(fit_with);
        fits.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(*prior, |(model, _)| model)
    }

    /// The hardware with the costs of extra stages that best explain several kernels' samples.
    pub fn fit_stages(&self, kernels: &[(Shape, Coefficients, &[Sample])]) -> Hardware {
        let with = |[stage_us, stage_bandwidth]: [f32; 2]| Self {
            hardware: Hardware { stage_us, stage_bandwidth, ..self.hardware },
            ..*self
        };
        let error = |values| {
            kernels
                .iter()
                .map(|(shape, model, samples)| with(values).error(shape, model, samples))
                .sum()
        };
        with(minimise([self.hardware.stage_us, self.hardware.stage_bandwidth], error).0).hardware
    }

    /// The mean square of the logarithm of estimated over measured time.
    pub fn error(&self, shape: &Shape, model: &Coefficients, samples: &[Sample]) -> f32 {
        let miss = |Sample { problem, slices, stages, time_us }: &Sample| {
            (self.estimate(shape, model, problem, *slices, stages).time_us / time_us).ln().powi(2)
        };
        samples.iter().map(miss).sum::<f32>() / samples.len().max(1) as f32
    }
}

/// A pattern search over positive numbers: scale one, or two against each other, by a shrinking factor.
fn minimise<const N: usize>(start: [f32; N], error: impl Fn([f32; N]) -> f32) -> ([f32; N], f32) {
    let cost = |values: [f32; N]| {
        let drift = values.iter().zip(start).filter(|(_, prior)| *prior > 0.0);
        error(values) + PRIOR_WEIGHT * drift.map(|(x, prior)| (x / prior).ln().powi(2)).sum::<f32>()
    };
    let (mut best, mut lowest) = (start, cost(start));
    let mut factor = 4f32;
    while factor > 1.002 {
        let before = lowest;
        for (i, j) in (0..N).flat_map(|i| (0..N).map(move |j| (i, j))) {
            for factor in [factor, factor.recip()] {
                let mut trial = best;
                trial[i] *= factor;
                if i != j {
                    trial[j] /= factor.sqrt();
                }
                let trial_cost = cost(trial);
                if trial_cost < lowest {
                    (best, lowest) = (trial, trial_cost);
                }
            }
        }
        if lowest >= before * 0.9999 || !lowest.is_finite() {
            factor = factor.sqrt();
        }
    }
    (best, lowest)
}
