//! The cost model.

use crate::{Problem, Shape, Sizes, Stages};

/// What the model knows of a GPU. Times are in microseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Hardware {
    /// Compute units: each runs whole workgroups.
    pub units: u32,
    /// Parts of the chip that share no cache.
    pub dies: u32,
    /// The speed of memory, in bytes a microsecond.
    pub bandwidth: f32,
    /// The time of a launch that does nothing.
    pub launch_us: f32,
    /// The time of an extra stage that moves nothing.
    pub stage_us: f32,
    /// The speed of [`Stages::traffic`].
    pub stage_bandwidth: f32,
    /// How many times slower arithmetic gets under sustained load; 1 if the clock holds.
    pub throttle: f32,
}

/// What one workgroup of a kernel costs, in microseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Coefficients {
    /// How many workgroups a unit holds at once.
    pub resident: u32,
    /// A unit's busy time for one step along K.
    pub step_us: f32,
    /// A unit's busy time to start a tile and store it.
    pub tile_us: f32,
    /// The time of a step when nothing else hides its waits.
    pub step_latency_us: f32,
    /// The same for starting and storing a tile.
    pub tile_latency_us: f32,
    /// The share of [`Hardware::bandwidth`] that the kernel can reach.
    pub memory_efficiency: f32,
}

/// How a problem lands on the hardware. A thread is an invocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Derived {
    /// Workgroups along M, N and K.
    pub workgroups: [u64; 3],
    /// M and N, rounded up to whole tiles.
    pub padded: [u64; 2],
    /// The length of K that one workgroup covers.
    pub k0: u64,
    /// The threads of the whole launch.
    pub threads: u64,
    /// The threads that a unit holds at once.
    pub threads_per_unit: u64,
    /// The threads that the hardware holds at once: a full wave.
    pub thread_capacity: u64,
    /// The least threads that give every unit a workgroup: a partial wave.
    pub min_threads_to_fill: u64,
    /// How many times the launch fills the capacity.
    pub full_waves: u64,
    /// The partial waves that are left after those.
    pub partial_waves: u64,
}

/// An estimated time and its terms, in microseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The whole: `launch_us`, a smooth maximum of `compute_us` and `memory_us`, and `stages_us`.
    pub time_us: f32,
    /// Launching the main kernel.
    pub launch_us: f32,
    /// Its waves of workgroups.
    pub compute_us: f32,
    /// Its traffic to and from memory.
    pub memory_us: f32,
    /// The other stages.
    pub stages_us: f32,
    /// The length of K that one workgroup covers.
    pub k0: u64,
}

/// Estimates the time of a kernel on a problem.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evaluator {
    /// The GPU.
    pub hardware: Hardware,
    /// Scores effective speed: as if the clock never throttled.
    pub effective: bool,
}

/// Work of this length meets half of the throttling.
const THROTTLE_ONSET_US: f32 = 1000.0;

impl Evaluator {
    /// An evaluator for the speed that a caller will see, throttling included.
    pub fn new(hardware: Hardware) -> Self {
        Self { hardware, effective: false }
    }

    /// The time of one kernel, with K split into at most `slices`, and of `stages` beside it.
    pub fn estimate(
        &self,
        shape: &Shape,
        model: &Coefficients,
        problem: &Problem,
        slices: u32,
        stages: &Stages,
    ) -> Estimate {
        let derived = self.derive(shape, model, problem.sizes, slices);
        self.score(shape, model, problem, &derived, stages)
    }

    /// The first half of [`Self::estimate`].
    pub fn derive(
        &self,
        shape: &Shape,
        model: &Coefficients,
        sizes: Sizes,
        slices: u32,
    ) -> Derived {
        let [tile_m, tile_n, _] = shape.tile.map(|extent| u64::from(extent.max(1)));
        let k0 = shape.k0(sizes.k, slices);
        let workgroups =
            [sizes.m.div_ceil(tile_m), sizes.n.div_ceil(tile_n), sizes.k.div_ceil(k0).max(1)];
        let count = workgroups.into_iter().fold(sizes.batch, u64::saturating_mul);

        let (units, resident) =
            (u64::from(self.hardware.units.max(1)), u64::from(model.resident.max(1)));
        let threads = u64::from(shape.threads);
        let per_unit = count.div_ceil(units);
        Derived {
            workgroups,
            padded: [workgroups[0].saturating_mul(tile_m), workgroups[1].saturating_mul(tile_n)],
            k0,
            threads: count.saturating_mul(threads),
            threads_per_unit: resident * threads,
            thread_capacity: (resident * threads).saturating_mul(units),
            min_threads_to_fill: threads * units,
            full_waves: per_unit / resident,
            partial_waves: per_unit % resident,
        }
    }

    /// The second half of [`Self::estimate`].
    pub fn score(
        &self,
        shape: &Shape,
        model: &Coefficients,
        problem: &Problem,
        derived: &Derived,
        stages: &Stages,
    ) -> Estimate {
        let hardware = &self.hardware;
        let output_passes = if problem.beta == 0.0 { 1.0 } else { 2.0 };

        // A wave lasts as long as its units are busy, or as one workgroup's waits if they are longer.
        let steps = derived.k0 as f32 / shape.tile[2].max(1) as f32;
        let busy = steps * model.step_us + output_passes * model.tile_us;
        let latency = steps * model.step_latency_us + model.tile_latency_us;
        let wave = |workgroups: f32| smooth_max(workgroups * busy, latency);
        let mut compute_us = derived.full_waves as f32 * wave(model.resident.max(1) as f32);
        if derived.partial_waves > 0 {
            compute_us += wave(derived.partial_waves as f32);
        }
        if !self.effective {
            compute_us *=
                1.0 + (hardware.throttle - 1.0) * compute_us / (compute_us + THROTTLE_ONSET_US);
        }

        // Dies divide the larger operand between them, and each reads all of the smaller.
        let Sizes { batch, m, n, k } = problem.sizes;
        let [batch, m, n, k] = [batch, m, n, k].map(|size| size as f32);
        let [a, b] = problem.operands.map(|operand| operand.element_bytes * k);
        let inputs = (m * a).max(n * b) + (m * a).min(n * b) * hardware.dies as f32;
        let bytes = batch * (inputs + m * n * problem.output_bytes * output_passes);
        let memory_us = bytes / (hardware.bandwidth * model.memory_efficiency);

        let launch_us = hardware.launch_us;
        let stages_us = stages.launches as f32 * hardware.stage_us
            + stages.traffic as f32 / hardware.stage_bandwidth
            + stages.streamed as f32 / hardware.bandwidth;
        let time_us = launch_us + overlapped(compute_us, memory_us) + stages_us;
        Estimate { time_us, launch_us, compute_us, memory_us, stages_us, k0: derived.k0 }
    }
}

impl Shape {
    /// The length of K that a workgroup covers when `k` is split into at most `slices`: whole steps.
    #[inline]
    pub fn k0(&self, k: u64, slices: u32) -> u64 {
        let step = u64::from(self.tile[2].max(1));
        k.div_ceil(step * u64::from(slices.max(1))).max(1).saturating_mul(step)
    }
}

impl Estimate {
    /// With the main kernel run `times` over.
    pub(crate) fn repeated(self, times: u64) -> Self {
        let times = times as f32;
        Self {
            time_us: (self.time_us - self.stages_us) * times + self.stages_us,
            launch_us: self.launch_us * times,
            compute_us: self.compute_us * times,
            memory_us: self.memory_us * times,
            ..self
        }
    }
}

/// The 2-norm: a busy memory makes every wait longer, so it overlaps worse than those do.
fn overlapped(compute_us: f32, memory_us: f32) -> f32 {
    (f64::from(compute_us).powi(2) + f64::from(memory_us).powi(2)).sqrt() as f32
}

/// The 4-norm: two costs that overlap never overlap perfectly.
fn smooth_max(a: f32, b: f32) -> f32 {
    (f64::from(a).powi(4) + f64::from(b).powi(4)).sqrt().sqrt() as f32
}
