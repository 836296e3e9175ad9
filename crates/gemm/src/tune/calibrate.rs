//! Measuring a device's profile.

use std::time::Duration;

use web_time::Instant;
use wgemm_catalog::{AlgorithmId, Evaluator, Restrictions, Route as _, Sample};
use wgpu::DeviceType;

use super::workload::{MAX_COPIES, ROTATION_BYTES, filled, pattern};
use super::{Stopwatch, parallelism, side_by_side};
use crate::describe::{GemmArgs, GemmDesc, Math, Matrix};
use crate::engine::Engine;
use crate::error::Result;
use crate::format::DType;
use crate::kernels::mainloop::Entry;
use crate::plan::BoundGemm;
use crate::select::{Planner, Preferences, Profile};

/// Entries that have not had their turn by now keep an estimate.
const DEADLINE: Duration = Duration::from_secs(90);
const SAMPLES: usize = 128;
/// No sample is expected to take longer than this.
const LONGEST_US: f32 = 1000.0;
/// The most bytes of one operand: it must fit one binding on any device.
const OPERAND_BYTES: u64 = 120 << 20;

impl Engine {
    /// Measures this device and fits the cost model to it, in one or two minutes. Give the result to
    /// [`EngineOptions::profile`](crate::EngineOptions::profile). It needs about 500 MB.
    ///
    /// Each entry is timed on sizes drawn at random from what it serves, not on any model's.
    pub async fn calibrate_async(&self) -> Result<Profile> {
        let start = Instant::now();
        let mut profile =
            Profile { entries: Default::default(), ..self.planner().profile().clone() };
        let bench = Bench::new(self)?;
        bench.measure_hardware(&mut profile).await?;

        // Estimates are now near enough to size the samples.
        let planner = self.planner().with_profile(profile.clone());
        let software = planner.capabilities().device_type == DeviceType::Cpu;
        let entries: Vec<_> = planner
            .entries()
            .iter()
            .filter(|entry| !software || !entry.payload.uses_matrices())
            .collect();
        let mut measured = Vec::new();
        for batch in entries.chunks(parallelism()).take_while(|_| start.elapsed() < DEADLINE) {
            for (entry, trials) in batch.iter().zip(
                bench
                    .stopwatch
                    .keep_warm(|| side_by_side(batch, |entry| bench.trials(&planner, entry))),
            ) {
                let (mut samples, calls): (Vec<Sample>, Vec<_>) = trials.into_iter().unzip();
                for (sample, time_us) in samples.iter_mut().zip(bench.time(&calls).await?) {
                    sample.time_us = time_us;
                }
                measured.extend((!samples.is_empty()).then_some((*entry, samples)));
            }
        }

        // The entries' coefficients and the cost of a stage depend on each other.
        let mut evaluator = Evaluator::new(profile.hardware);
        for last in [false, true] {
            let models = side_by_side(&measured, |(entry, samples)| {
                evaluator.fit(&entry.shape, &entry.model, samples)
            });
            let kernels: Vec<_> = measured
                .iter()
                .zip(models)
                .map(|((entry, samples), model)| (entry.shape, model, samples.as_slice()))
                .collect();
            evaluator.hardware = evaluator.fit_stages(&kernels);
            for ((entry, _), (shape, model, samples)) in
                measured.iter().zip(kernels).filter(|_| last)
            {
                log::info!(
                    "{}: fitted within {:.0}%",
                    entry.name,
                    100.0 * evaluator.error(&shape, &model, samples).sqrt()
                );
                log::trace!("{}: {samples:?}", entry.name);
                profile.entries.insert(entry.name.clone(), model);
            }
        }
        Ok(Profile { hardware: evaluator.hardware, ..profile })
    }

    /// Blocks on [`Self::calibrate_async`].
    #[cfg(not(target_family = "wasm"))]
    pub fn calibrate(&self) -> Result<Profile> {
        pollster::block_on(self.calibrate_async())
    }
}

struct Bench {
    engine: Engine,
    stopwatch: Stopwatch,
    /// A, all the copies of B, and C. Their bytes are sane as f32, f16 and s8.
    buffers: [wgpu::Buffer; 3],
}

impl Bench {
    fn new(parent: &Engine) -> Result<Self> {
        let (engine, runtime) = (parent.sibling(parent.planner().clone(), false), parent.runtime());
        let pattern = pattern(runtime, DType::Q8_0, false)?;
        let [a, b, c] = [OPERAND_BYTES, ROTATION_BYTES, OPERAND_BYTES]
            .map(|size| filled(runtime, size, &pattern));
        Ok(Self { stopwatch: Stopwatch::new(parent)?, buffers: [a?, b?, c?], engine })
    }

    fn calls(&self, desc: &GemmDesc, preferences: &Preferences) -> Result<Vec<BoundGemm>> {
        let (plan, [a, b, c]) = (self.engine.plan_with(desc, preferences)?, &self.buffers);
        let copies =
            (b.size() / desc.matrices[1].buffer_size().next_multiple_of(256)).clamp(1, MAX_COPIES);
        let stride = b.size() / copies / 256 * 256;
        (0..copies).map(|copy| plan.bind(&GemmArgs::new(a, b.slice(copy * stride..), c))).collect()
    }

    async fn time(&self, calls: &[Vec<BoundGemm>]) -> Result<Vec<f32>> {
        self.stopwatch.warm_async(Duration::MAX).await?;
        let jobs: Vec<_> = calls.iter().map(Vec::as_slice).collect();
        self.stopwatch.time_async(&jobs, Duration::from_micros(300), 3).await
    }

    async fn time_one(&self, desc: &GemmDesc, preferences: &Preferences) -> Result<f32> {
        Ok(self.time(&[self.calls(desc, preferences)?]).await?[0])
    }

    async fn measure_hardware(&self, profile: &mut Profile) -> Result<()> {
        let any = Preferences::default();
        // The least product takes a launch, and a little for one load and one store.
        profile.hardware.launch_us =
            0.75 * self.time_one(&product(DType::F32, [1, 4, 4], true), &any).await?;
        profile.hardware.stage_us = profile.hardware.launch_us;
        let stream = self
            .time_one(&product(DType::F32, [1, OPERAND_BYTES / 4 / 4096, 4096], true), &any)
            .await?;
        profile.hardware.bandwidth =
            OPERAND_BYTES as f32 / (stream - profile.hardware.launch_us).max(0.5 * stream);
        profile.hardware.stage_bandwidth = profile.hardware.bandwidth;

        // One busy workgroup takes as long as one on every unit. One more than that takes longer.
        let planner = self.engine.planner();
        let busiest = planner
            .rank(&product(DType::F32, [4096; 3], false), &any.tensor_ops(false))?
            .candidates[0];
        let entry = planner.entry(busiest.algorithm.id());
        let ([m, n, _], k) = (entry.shape.tile.map(u64::from), 2048);
        let unsplit = any.algorithm(algorithm(entry, 1));
        let batch_of = async |count: u64| {
            let [a, b, c] =
                [&[m, k][..], &[k, n], &[count, m, n]].map(|shape| Matrix::new(DType::F32, shape));
            self.time_one(&GemmDesc::new(a, b, c), &unsplit).await
        };
        let alone = batch_of(1).await?;
        let (mut fits, mut too_many) = (1, 1024);
        while too_many - fits > 1 {
            let count = (2 * fits).min((fits + too_many) / 2);
            *if batch_of(count).await? < 1.25 * alone { &mut fits } else { &mut too_many } = count;
        }
        profile.hardware.units = fits as u32;
        let rate = (4 * m * n * k) as f32 / batch_of(4 * fits).await? / 0.7;
        profile.unit.matrix_rate *= rate / profile.unit.fma_rate;
        profile.unit.fma_rate = rate;
        Ok(())
    }

    /// Problems for one entry, from a few workgroups to many waves and from one step to hundreds.
    fn trials(&self, planner: &Planner, entry: &Entry) -> Vec<(Sample, Vec<BoundGemm>)> {
        let mut random = fastrand::Rng::with_seed(entry.id.into());
        let units = f64::from(planner.profile().hardware.units);
        let [tile_m, tile_n, step] = entry.shape.tile.map(u64::from);
        let Some((dtype, layout)) = entry.payload.calibration() else { return Vec::new() };
        let mut trial = || {
            let mut between = |low: f64, high: f64| {
                (low * (high / low).powf(random.f64())).round().max(1.0) as u64
            };
            let most = 4.0 * f64::from(entry.model.resident.max(3));
            let (workgroups, k0) = (
                between(units / 4.0, most * units),
                between(step.max(32) as f64, 8192.0).next_multiple_of(step.max(32)),
            );
            let Restrictions { sizes: [_, _, k_range], max_slices, .. } = &entry.restrictions;
            let k0 = k0.next_multiple_of(dtype.block_len()).min(*k_range.end());
            let slices =
                if between(1.0, 4.0) == 1 { between(2.0, 64.0).min(workgroups) } else { 1 };
            let slices = slices.min((*max_slices).into());
            let tiles = workgroups / slices;
            let down = if tile_m <= 16 || between(1.0, 5.0) == 1 {
                1
            } else {
                between(1.0, (tiles as f64).sqrt())
            };
            let k_major = layout.unwrap_or(between(1.0, 2.25) == 1);
            let desc = product(dtype, [down * tile_m, tiles / down * tile_n, slices * k0], k_major);
            let desc = desc.math(if entry.payload.takes_quantized_copy() {
                Math::Int8
            } else {
                Math::Strict
            });

            let preferences = Preferences::default().algorithm(algorithm(entry, slices as u32));
            let (problem, _) = planner.normalise(&desc).ok()?;
            let (route, candidate) =
                planner.choose(&problem, &problem.extents, &preferences, &[]).ok()?;
            let fits = desc.matrices.iter().all(|matrix| matrix.buffer_size() <= OPERAND_BYTES);
            if !fits || candidate.estimate.time_us > LONGEST_US {
                return None;
            }
            let slices = candidate.algorithm.id().slices;
            let sample = Sample {
                problem: *route.problem(),
                slices,
                stages: route.stages(slices)?,
                time_us: 0.0,
            };
            Some((sample, self.calls(&desc, &preferences).ok()?))
        };
        (0..4 * SAMPLES).filter_map(|_| trial()).take(SAMPLES).collect()
    }
}

fn algorithm(entry: &Entry, slices: u32) -> AlgorithmId {
    AlgorithmId { entry: entry.id, slices, repacks: 0 }
}

/// A product whose B has type `dtype`.
fn product(dtype: DType, [m, n, k]: [u64; 3], b_k_major: bool) -> GemmDesc {
    let b = if b_k_major {
        Matrix::new(dtype, [n, k]).transposed()
    } else {
        Matrix::new(dtype, [k, n])
    };
    let [a, c] = match dtype {
        DType::S8 => [dtype, DType::S32],
        _ if dtype.is_blocks() => [DType::F16; 2],
        _ => [dtype; 2],
    };
    GemmDesc::new(Matrix::new(a, [m, k]), b, Matrix::new(c, [m, n]))
}
