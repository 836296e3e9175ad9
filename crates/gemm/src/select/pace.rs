//! How long a part of a dispatch takes, for plans that are recorded in parts.

use wgemm_catalog::{Candidate, Evaluator, Hardware, Route as _, Sizes, Stages};

use super::Route;
use crate::kernels::mainloop::Entry;

/// The estimated time of a dispatch, by how many of its workgroups run.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    launch_us: f32,
    /// A round gives a workgroup to each compute unit.
    round: u64,
    round_us: f32,
    /// The time of one workgroup alone, which nothing hides the waits of.
    alone_us: f32,
}

impl Pace {
    /// Parts fill this much of their time, so that rounding never takes them over it.
    pub const MARGIN: f32 = 0.999;

    /// That of a candidate's main kernel.
    pub fn of_product(
        evaluator: &Evaluator,
        entry: &Entry,
        route: &Route,
        candidate: &Candidate,
    ) -> Self {
        let (shape, problem, estimate) = (&entry.shape, route.problem(), &candidate.estimate);
        let model = route.model(entry).unwrap_or(entry.model);
        let derived =
            evaluator.derive(shape, &model, problem.sizes, candidate.algorithm.id().slices);
        let tiles_in_a_round = u64::from(entry.payload.tiles_per_workgroup());
        let rounds =
            derived.threads.div_ceil(derived.min_threads_to_fill * tiles_in_a_round).max(1);
        let work_us = estimate.time_us - estimate.launch_us - estimate.stages_us;

        let Sizes { m, n, .. } = problem.sizes;
        let [tile_m, tile_n, _] = shape.tile.map(u64::from);
        let sizes = Sizes { batch: 1, m: m.min(tile_m), n: n.min(tile_n), k: derived.k0 };
        let one_tile = wgemm_catalog::Problem { sizes, ..*problem };
        let alone = evaluator.estimate(shape, &model, &one_tile, 1, &Stages::default());
        // The model has a workgroup for each row, but one that sums takes all of a token's.
        let product = &route.staged.problem;
        let rows =
            if product.sums_rows() && !product.defers_epilogue { product.used() } else { 1 } as f32;
        Self {
            launch_us: alone.launch_us,
            round: evaluator.hardware.units.max(1).into(),
            round_us: rows * work_us / (rounds as f32 * route.repeats() as f32),
            alone_us: rows * (alone.time_us - alone.launch_us),
        }
    }

    /// That of a stage whose `workgroups` move `bytes` in all, at half the speed of memory.
    pub fn of_copy(hardware: &Hardware, workgroups: u64, bytes: u64) -> Self {
        let round_us = 2.0 * bytes as f32 / hardware.bandwidth / workgroups as f32;
        Self { launch_us: hardware.stage_us, round: 1, round_us, alone_us: 0.0 }
    }

    pub fn slowed(self, factor: f32) -> Self {
        Self { round_us: factor * self.round_us, ..self }
    }

    pub fn time_us(&self, workgroups: u64) -> f32 {
        self.launch_us + self.alone_us.max(workgroups.div_ceil(self.round) as f32 * self.round_us)
    }

    /// The workgroups in the least part that is worth a dispatch.
    pub fn round(&self) -> u64 {
        self.round
    }

    /// The most workgroups, in whole rounds, that take under `time_us`.
    pub fn workgroups_within(&self, time_us: f32) -> u64 {
        let work_us = Self::MARGIN * time_us - self.launch_us;
        let rounds = if work_us < self.alone_us { 0 } else { (work_us / self.round_us) as u64 };
        rounds.saturating_mul(self.round)
    }
}
