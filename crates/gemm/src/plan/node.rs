//! One algorithm as stages: repacks around a child product, which may gather, split K and reduce.

use wgemm_catalog::{Candidate, Shape};
use wgemm_scratch::Registry;

use super::context::Context;
use super::stage::{Stage, Work};
use crate::describe::ScratchKey;
use crate::error::Result;
use crate::kernels::{Body, Configurator, KernelConfig};
use crate::problem::{Extents, K, M, N, Original, Prepare, Rewrite, STACK, View, Window, is_empty};
use crate::select::{Pace, Planner, Route};

#[derive(Clone, Debug)]
pub struct Node {
    prepares: Vec<Prepare>,
    prepare_stages: Vec<Stage>,
    product: Product,
}

#[derive(Clone, Debug)]
struct Product {
    window: Extents,
    /// The main kernel, unless K is zero.
    main: Option<Stage>,
    shape: Shape,
    pace: Pace,
    /// Slices of each window along K, and the elements from one slice's partial sums to the next.
    slices: u32,
    slice_stride: u64,
    reduce: Option<Stage>,
    sort: Option<Stage>,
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
        let main = (extents[K] > 0)
            .then(|| configure.product(entry, partials.map(|(view, _)| view), sums));
        let reduce =
            (partials.is_some() || main.is_none()).then(|| configure.reduce(partials, cut.slices));
        let sort = problem.sorts_rows.then(|| configure.sort());
        let [main, reduce, sort] =
            [main, reduce, sort].map(|stage| stage.map(|stage| Stage::new(stage, kernels)));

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
                prepare_stages.push(Stage::new(whole.prepare(prepare), kernels));
            }
            registry.nest(ScratchKey::Child, &child)?;
        }

        let product = Product {
            window: cut.window,
            main,
            shape: entry.shape,
            pace,
            slices: id.slices,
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
            let sizes = Prepare::sizes(&prepare.source, extents);
            let [lines, length] = prepare.axes.map(|axis| sizes[axis]);
            let k0 = if prepare.takes_whole_lines() { length } else { stage.tile[2].into() };
            let work = Work {
                axes: Some(prepare.axes),
                sizes: [lines, 1, length],
                k0,
                ..Work::new(&window)
            };
            stage.launch(context, &work)?;
        }
        self.product.run(&mut context.child(ScratchKey::Child)?, extents, factors)
    }

    /// The indices of its kernels, the main one first.
    pub fn kernels(&self) -> impl Iterator<Item = usize> {
        self.stages().map(|stage| stage.kernel)
    }

    pub fn stages(&self) -> impl Iterator<Item = &Stage> {
        let Product { main, reduce, sort, .. } = &self.product;
        main.iter().chain(reduce).chain(sort).chain(&self.prepare_stages)
    }

    /// A line for each stage.
    pub fn describe(&self, kernels: &[KernelConfig]) -> Vec<String> {
        let Product { window, main, slices, reduce, sort, gathered, .. } = &self.product;
        let prepares = self.prepares.iter().map(|Prepare { source, rewrite, .. }| match rewrite {
            Rewrite::Repack => format!("repack {}", source.role),
            Rewrite::Narrow(Original { terms: 1, .. }) => format!("scale {} into f16", source.role),
            Rewrite::Narrow(_) => format!("scale and split {} into two f16 terms", source.role),
            Rewrite::Quantize(_) => format!("quantize {} to 8 bits", source.role),
        });
        let gathers = gathered.iter().map(|view| format!("gather {}", view.role));
        let main = main.iter().filter_map(|stage| match &kernels[stage.kernel].body {
            Body::Product(product) => Some(format!(
                "{} on windows of {}×{}×{}, K in {slices} × {}{}",
                product.main_loop().name(),
                window[M],
                window[N],
                window[K],
                self.product.shape.k0(window[K], *slices),
                if product.summed.is_some() { ", with sum_ab" } else { "" },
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
                ..Work::new(&output)
            };
            let ([m, n, _], mut slices) = (work.sizes, 0);
            if let Some(sort) = &self.sort {
                sort.launch(context, &Work { sizes: [m, 1, 1], ..work })?;
            }
            if let Some(main) = &self.main {
                for part_of_k in output.cut(&self.window, K..7) {
                    let k = part_of_k.extents[K];
                    let (sizes, k0) = ([m, n, k], self.shape.k0(k, self.slices));
                    let work =
                        Work { sizes, k0, first_slice: slices, pace: Some(self.pace), ..work };
                    for window in part_of_k.cut(&self.window, STACK..M) {
                        main.launch(context, &Work { window: &window, ..work })?;
                    }
                    slices += k.div_ceil(k0);
                }
            }
            if let Some(reduce) = &self.reduce {
                reduce
                    .launch(context, &Work { sizes: [m, n, slices], k0: slices.max(1), ..work })?;
            }
        }
        Ok(())
    }
}
