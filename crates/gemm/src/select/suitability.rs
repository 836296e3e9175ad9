//! The catalog's entries on one device, and how well each suits a problem.

use wgemm_catalog::{self as catalog, Coefficients, Layouts};

use super::Profile;
use super::invariance::Summation;
use crate::capabilities::Capabilities;
use crate::describe::Of;
use crate::kernels::mainloop::{ENTRIES, Entry, MainLoop, NAIVE, Reading};
use crate::kernels::{Fetch, Guard};
use crate::problem::{K, N, Problem, Scheduler, Staged, Twin, View};

pub fn entries(capabilities: &Capabilities, profile: &Profile) -> Vec<Entry> {
    let entry = |&(id, main_loop): &(u16, &'static dyn MainLoop)| {
        let shape = main_loop.shape(capabilities.subgroup_sizes[1].clamp(4, 128));
        Entry {
            id,
            name: main_loop.name(),
            selector: main_loop.selector(),
            restrictions: main_loop.restrictions(),
            shape,
            model: profile.coefficients(main_loop, &shape, capabilities),
            payload: main_loop,
        }
    };
    ENTRIES.iter().map(entry).collect()
}

/// Why an entry cannot run a product, beyond its selector and restrictions.
pub fn refusal(
    entry: &Entry,
    staged: &Staged,
    summation: Option<Summation>,
) -> Option<&'static str> {
    let order = || entry.payload.invariant_order(&staged.problem);
    if staged.extents[K] == 0 && entry.id != NAIVE {
        Some("K is zero")
    } else if let Some(reason) = refusal_of_stages(entry, &staged.problem) {
        Some(reason)
    } else if summation.is_some_and(|summation| order() != Some(summation.order)) {
        Some("it does not add in the one order that this invariant product has")
    } else {
        entry.payload.refusal(&staged.problem)
    }
}

/// Why an entry does not suit the stages that `problem` has around its main kernel.
pub fn refusal_of_stages(entry: &Entry, problem: &Problem) -> Option<&'static str> {
    let fuses_epilogue = entry.id == NAIVE && !problem.must_defer_epilogue;
    if problem.has_copies() && !entry.payload.uses_matrices() {
        Some("copies in f16 are for matrix units")
    } else if problem.has_quantized_copy != entry.payload.takes_quantized_copy() {
        Some("only packed entries take activations that `Math::Int8` has quantized, and only those")
    } else if problem.needs_simple_epilogue() && problem.defers_epilogue == fuses_epilogue {
        Some("the plain entry runs this epilogue itself, and the others leave that to a reduction")
    } else {
        None
    }
}

/// An entry's coefficients, with what this problem's operands cost to read in these ways.
pub fn adjusted(
    entry: &Entry,
    problem: &Problem,
    summary: &catalog::Problem,
    fetches: [Fetch; 2],
) -> Coefficients {
    let reading = |of: Of, strided: bool| Reading {
        of,
        dtype: problem.matrix(of).dtype,
        k_major: summary.operands[of as usize].layout == Layouts::K_MAJOR,
        strided,
        share: 64.0 / entry.shape.tile[1 - of as usize] as f32,
    };
    let [of_a, of_b] = [Of::A, Of::B].map(|of| {
        let slowdown = |strided: bool| entry.payload.slowdown(&reading(of, strided));
        match fetches[of as usize] {
            Fetch::Contiguous | Fetch::Paired => slowdown(false),
            Fetch::Unaligned => 0.6 * slowdown(false) + 0.4 * slowdown(true),
            Fetch::Strided => slowdown(true),
        }
    });
    let slowdown = 1.0 + of_a + of_b;
    // Split math walks along K once more for each low term.
    let walks = Guard::of(problem).filter(|_| problem.is_split()).map_or(1, |it| it.walks()) as f32;
    // Through a permutation, each element takes two loads, and no two share one.
    let permuting = if problem.inputs().iter().any(|view| view.is_permuted) { 4.0 } else { 1.0 };
    let lengthening = walks
        * permuting
        * unevenness(entry, problem, summary)
        * entry.payload.lengthening(problem);
    let mut model = entry.model;
    model.step_us = model.step_us * slowdown * lengthening + rereading_us(entry, summary);
    model.step_latency_us *= slowdown.sqrt() * lengthening;
    model.tile_us *= store_slowdown(entry, problem);

    // A fit on narrow elements is seldom bound by memory, so it may put that speed too high for wider ones.
    let bytes = problem.matrix(Of::B).dtype.element_bytes();
    if entry.payload.calibration().is_some_and(|(dtype, _)| bytes > 1.5 * dtype.element_bytes()) {
        model.memory_efficiency = model.memory_efficiency.min(1.0);
    }
    model.memory_efficiency *= halved_rows(entry, problem.matrix(Of::B));
    model
}

/// What multiplies the speed of memory where a tile reads each row of B in two pieces, one from each twin.
fn halved_rows(entry: &Entry, b: &View) -> f32 {
    /// Each piece costs as much again as this many bytes, as read off an H200.
    const BYTES_LOST: f32 = 90.0;

    let bytes = entry.shape.tile[1] as f32 * b.dtype.element_bytes();
    let is_halved = b.twin != Twin::None && !b.is_k_major() && entry.payload.uses_matrices();
    if is_halved { (bytes + BYTES_LOST) / (bytes + 2.0 * BYTES_LOST) } else { 1.0 }
}

/// Where rows are in groups, the model is asked about groups of the mean size. Real ones vary, and this gives
/// how many times as many tiles they take. Their sizes are taken to be a little more spread than at random.
fn unevenness(entry: &Entry, problem: &Problem, summary: &catalog::Problem) -> f32 {
    if !matches!(problem.scheduler(), Scheduler::GroupedRows { .. }) {
        return 1.0;
    }
    let (mean, tile_m) = (summary.sizes.m as f32, entry.shape.tile[0] as f32);
    // The logistic curve stands in for the normal distribution.
    let share_over = |rows: f32| 1.0 / (1.0 + (1.5 * (rows + 0.5 - mean) / mean.sqrt()).exp());
    let tiles = match mean / tile_m {
        many @ 4.0.. => many + 0.5,
        _ => 1.0 + (1..8).map(|full| share_over(full as f32 * tile_m)).sum::<f32>(),
    };
    tiles / (mean / tile_m).ceil()
}

/// What multiplies the time to store a tile. Entries are calibrated on a C whose quads are aligned, and
/// those with few rows spend that time on their reductions. The figure was read off an H200.
fn store_slowdown(entry: &Entry, problem: &Problem) -> f32 {
    let stores_quads = problem.matrix(Of::C).aligned_width(N, problem.extents[N]) >= 4;
    if stores_quads || entry.shape.tile[0] <= 16 { 1.0 } else { 1.7 }
}

/// What a step loses because each tile of few rows reads B again. Taller tiles are calibrated with
/// that in them.
fn rereading_us(entry: &Entry, problem: &catalog::Problem) -> f32 {
    /// From the cache to one compute unit, as fitted on an H200.
    const BYTES_PER_US: f32 = 2e5;

    let [rows, columns, depth] = entry.shape.tile.map(|extent| extent as f32);
    if rows > 16.0 || entry.payload.tiles_per_workgroup() > 1 {
        return 0.0;
    }
    let readings = (problem.sizes.m as f32 / rows).ceil().max(1.0);
    (1.0 - 1.0 / readings) * columns * depth * problem.operands[1].element_bytes / BYTES_PER_US
}
