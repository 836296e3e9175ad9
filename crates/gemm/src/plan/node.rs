//! One algorithm as stages: repacks around a child product, which may gather, split K and reduce.

use std::sync::Arc;

use wgemm_catalog::Candidate;
use wgemm_scratch::Registry;

use super::context::Context;
use super::coverage::{Coverage, Job, Split};
use super::stage::{Grid, Stage, Work};
use crate::describe::ScratchKey;
use crate::error::Result;
use crate::kernels::{Body, Configurator, Configured, KernelConfig};
use crate::problem::{
    Extents, K, M, N, Original, Prepare, Rewrite, STACK, Scheduler, View, Window, is_empty,
};
use crate::select::{Pace, Planner, Route};

/// Where a size is in a buffer, a kernel launches its largest grid, and spare workgroups end at once. Past this many
/// for each compute unit, it is faster to count them first. The figure was read off an H200.
const MOST_SPARE_WORKGROUPS: u64 = 24;
/// The counting stage works in 32 bits.
const MOST_COUNTED: u64 = 1 << 30;

#[derive(Clone, Debug)]
pub struct Node {
    prepares: Vec<Prepare>,
    prepare_stages: Vec<Arc<Stage>>,
    product: Product,
}

#[derive(Clone, Debug)]
struct Product {
    window: Extents,
    /// The main kernel, unless K is zero.
    main: Option<Arc<Stage>>,
    split: Split,
    pace: Pace,
    /// The elements from one slice's partial sums to the next.
    slice_stride: u64,
    reduce: Option<Arc<Stage>>,
    sort: Option<Arc<Stage>>,
    /// Whether windows of the stack all write to the same part of C.
    picks_matrices: bool,
    gathered: Vec<View>,
    /// The bookings that it relies on, which a caller's grantor must cover.
    pieces: [(ScratchKey, u64); 3],
    /// Those of the epilogue's nodes.
    numbers: Vec<[f32; 2]>,
}

impl Node {
    /// The stages of `candidate` on its route, and their bookings. The main kernel also writes
    /// `sums`, if given. New kernels join `kernels`.
    pub fn new(
        planner: &Planner,
        route: Route,
        extents: &Extents,
        candidate: &Candidate,
        sums: Option<View>,
        kernels: &mut Vec<KernelConfig>,
    ) -> Result<(Self, Registry<ScratchKey>)> {
        let (id, pace) = (candidate.algorithm.id(), planner.pace(&route, candidate));
        let (capabilities, entry) = (planner.capabilities(), planner.entry(id));
        let cut = route.cut(id.slices).expect("a candidate can be cut as it says");
        let problem = &route.staged.problem;
        let configure = Configurator {
            capabilities,
            problem,
            extents: &route.staged.extents,
            window: &cut.window,
            gathered: &route.gathered,
        };
        let partials = (cut.partial_bytes > 0).then(|| route.partials(&cut.window));
        let split = Split { shape: entry.shape, window: cut.window[K], slices: id.slices };
        let most_spare = MOST_SPARE_WORKGROUPS * u64::from(planner.profile().hardware().units);
        let mut stage = |configured: Configured, job: Job, window: &Extents| {
            let (config, coverage) = (&configured.0, Coverage::new(job, &configured.0));
            // A sort has a workgroup for each expert, whatever the sizes.
            let is_counted = !config.read_sizes.is_empty()
                && !matches!(job, Job::Sort)
                && config.scheduler == Scheduler::Dense
                && (most_spare..MOST_COUNTED).contains(&coverage.of(window).workgroups);
            let grid = match is_counted {
                true => Grid::Counted(Stage::new(
                    configure.count(config),
                    coverage.clone(),
                    Grid::Counting,
                    kernels,
                )),
                false => Grid::Covering,
            };
            Stage::new(configured, coverage, grid, kernels)
        };
        let main = (extents[K] > 0).then(|| {
            let configured = configure.product(entry, partials.map(|(view, _)| view), sums);
            stage(configured, Job::Product(split), &cut.window)
        });
        let reduce = (partials.is_some() || main.is_none()).then(|| {
            stage(configure.reduce(partials, cut.slices), Job::Reduce(split), &cut.window)
        });
        let sort = problem.sorts_rows.then(|| stage(configure.sort(), Job::Sort, &cut.window));

        let align = capabilities.piece_align();
        let mut registry = Registry::new();
        let pieces = cut.pieces();
        for (key, bytes) in pieces {
            registry.book(key, bytes, align)?;
        }

        let mut prepare_stages = Vec::new();
        if !route.staged.prepares.is_empty() {
            let child = std::mem::take(&mut registry);
            for (key, bytes) in route.prepared_pieces() {
                registry.book(key, bytes, align)?;
            }
            for prepare in &route.staged.prepares {
                let whole = Configurator { window: extents, ..configure };
                let window = Prepare::extents(&prepare.source, extents);
                prepare_stages.push(stage(whole.prepare(prepare), Job::of(prepare), &window));
            }
            registry.nest(ScratchKey::Child, &child)?;
        }

        let product = Product {
            window: cut.window,
            main,
            split,
            pace,
            slice_stride: partials.map_or(0, |(_, length)| length),
            reduce,
            sort,
            picks_matrices: problem.scheduler().picks_matrices(),
            pieces,
            gathered: route.gathered.iter().map(|&index| problem.views[index]).collect(),
            numbers: problem.numbers(),
        };
        Ok((Self { prepares: route.staged.prepares, prepare_stages, product }, registry))
    }

    /// Adds the dispatches for `extents`, which are at most those that it was made for.
    pub fn run(
        &self,
        context: &mut Context<'_, '_>,
        extents: &Extents,
        factors: [f32; 3],
    ) -> Result<()> {
        if is_empty(extents) {
            return Ok(());
        }
        if self.prepares.is_empty() {
            return self.product.run(context, extents, factors);
        }
        for (prepare, stage) in self.prepares.iter().zip(&self.prepare_stages) {
            for (key, bytes) in prepare.pieces() {
                context.require(key, bytes)?;
            }
            let window = Window::whole(Prepare::extents(&prepare.source, extents));
            stage.launch(context, &Work::new(&window, extents))?;
        }
        self.product.run(&mut context.child(ScratchKey::Child)?, extents, factors)
    }

    /// The indices of its kernels, the main one first.
    pub fn kernels(&self) -> impl Iterator<Item = usize> {
        self.stages().map(|stage| stage.kernel)
    }

    pub fn stages(&self) -> impl Iterator<Item = &Stage> {
        let Product { main, reduce, sort, .. } = &self.product;
        let stages = main.iter().chain(reduce).chain(sort).chain(&self.prepare_stages);
        stages.clone().chain(stages.filter_map(|stage| stage.counter())).map(|stage| &**stage)
    }

    /// A line for each stage.
    pub fn describe(&self, kernels: &[KernelConfig]) -> Vec<String> {
        let Product { window, main, split, reduce, sort, gathered, .. } = &self.product;
        let prepares = self.prepares.iter().map(|Prepare { source, rewrite, .. }| match rewrite {
            Rewrite::Repack => format!("repack {}", source.role),
            Rewrite::Narrow(Original { terms: 1, .. }) => format!("scale {} into f16", source.role),
            Rewrite::Narrow(_) => format!("scale and split {} into two f16 terms", source.role),
            Rewrite::Quantize(_) => format!("quantize {} to 8 bits", source.role),
        });
        let gathers = gathered.iter().map(|view| format!("gather {}", view.role));
        let main = main.iter().filter_map(|stage| match &kernels[stage.kernel].body {
            Body::Product(product) => Some(format!(
                "{} on windows of {}×{}×{}, K in {} × {}{}{}",
                product.main_loop().name(),
                window[M],
                window[N],
                window[K],
                split.slices,
                split.k0(window[K]),
                if product.summed.is_some() { ", with sum_ab" } else { "" },
                if stage.counter().is_some() { ", on a grid that the GPU counts" } else { "" },
            )),
            _ => None,
        });
        prepares
            .chain(gathers)
            .chain(sort.iter().map(|_| "sort the rows by their routes".into()))
            .chain(main)
            .chain(reduce.iter().map(|_| "reduce, with the epilogue".into()))
            .collect()
    }
}

impl Product {
    fn run(
        &self,
        context: &mut Context<'_, '_>,
        extents: &Extents,
        factors: [f32; 3],
    ) -> Result<()> {
        for (key, bytes) in self.pieces {
            context.require(key, bytes)?;
        }
        let output_axes = if self.picks_matrices { M..K } else { 0..K };
        for output in Window::whole(*extents).cut(&self.window, output_axes) {
            let gathered = context.gather(&self.gathered, &output)?;
            let work = Work {
                factors,
                numbers: &self.numbers,
                gathered: &gathered,
                slice_stride: self.slice_stride,
                ..Work::new(&output, extents)
            };
            if let Some(sort) = &self.sort {
                sort.launch(context, &work)?;
            }
            if let Some(main) = &self.main {
                let parts_of_k = output.cut(&self.window, K..7);
                for window in parts_of_k.flat_map(|part| part.cut(&self.window, STACK..M)) {
                    main.launch(context, &Work { window: &window, pace: Some(self.pace), ..work })?;
                }
            }
            if let Some(reduce) = &self.reduce {
                reduce.launch(context, &work)?;
            }
        }
        Ok(())
    }
}
