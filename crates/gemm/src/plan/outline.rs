//! A plan without a device: an algorithm and its stages for each span of sizes.

use std::fmt;
use std::ops::RangeInclusive;

use wgemm_catalog::{AlgorithmDesc, Candidate};
use wgemm_scratch::Registry;

use super::context::Context;
use super::node::Node;
use crate::problem::{Problem, is_empty};
use crate::select::Route;
use crate::shader::KernelConfig;
use crate::{Axis, GemmDesc, Planner, Preferences, Result, ScratchKey};

/// The share of a product's time that summing lines in its main loop is taken to add. `sum_ab` is
/// fused when a stage of its own would take longer.
const FUSING_COST: f32 = 0.1;

/// All of a plan but its compiled kernels. It prints as the normalised problem, the stages and the
/// scratch tree.
#[derive(Clone, Debug)]
pub struct Outline {
    pub(crate) product: Problem,
    pub(crate) sums: Option<Problem>,
    pub(crate) ranges: [Option<RangeInclusive<u64>>; 4],
    pub(crate) kernels: Vec<KernelConfig>,
    pub(crate) registry: Registry<ScratchKey>,
    /// What the offset of a binding must be a multiple of.
    pub(crate) binding_align: u64,
    /// For each [`Axis`], the largest size in each of its spans.
    bounds: [Vec<u64>; 4],
    /// One for each combination of spans, the last axis changing fastest.
    cases: Vec<Case>,
}

#[derive(Clone, Debug)]
struct Case {
    algorithm: AlgorithmDesc,
    product: Option<Node>,
    sums: Option<Node>,
}

impl Outline {
    pub(crate) fn new(
        planner: &Planner,
        desc: &GemmDesc,
        preferences: &Preferences,
    ) -> Result<Self> {
        let (product, sums) = planner.normalise(desc)?;
        Self::of_problems(planner, product, sums, desc.ranges.clone(), preferences)
    }

    pub(crate) fn of_problems(
        planner: &Planner,
        product: Problem,
        sums: Option<Problem>,
        ranges: [Option<RangeInclusive<u64>>; 4],
        preferences: &Preferences,
    ) -> Result<Self> {
        // The more axes have ranges, the wider their spans, so that the cases stay few.
        let factor = [2, 2, 4, 16, 64][ranges.iter().flatten().count()];
        let bounds = ranges
            .each_ref()
            .map(|range| range.as_ref().map_or(Vec::new(), |range| bounds(range, factor)));
        let binding_align =
            planner.capabilities().limits.min_storage_buffer_offset_alignment.max(16).into();
        let (kernels, registry, cases) = Default::default();
        let mut outline =
            Self { product, sums, ranges, kernels, registry, binding_align, bounds, cases };
        for _ in 0..outline.bounds.iter().map(|bounds| bounds.len().max(1)).product() {
            outline.add_case(planner, preferences)?;
        }
        Ok(outline)
    }

    fn add_case(&mut self, planner: &Planner, preferences: &Preferences) -> Result<()> {
        let index = self.cases.len();
        let sizes = sizes_of_case(&self.bounds, index);
        let choose = |problem: &Problem, preferences: &Preferences| {
            let extents = problem.sized(sizes);
            (!is_empty(&extents))
                .then(|| planner.choose(problem, &extents, preferences))
                .transpose()
        };
        let product = choose(&self.product, preferences)?;
        let automatic = preferences.algorithm(AlgorithmDesc::default());
        let sums = self.sums.as_ref().map_or(Ok(None), |sums| choose(sums, &automatic))?;
        let fused =
            product.as_ref().zip(sums.as_ref()).and_then(|((route, product), (_, sums))| {
                let id = product.algorithm.id();
                let view = route.fusible_sums(
                    &planner.entry(id).payload,
                    id.slices,
                    planner.capabilities().bindings(),
                );
                view.filter(|_| sums.estimate.time_us > FUSING_COST * product.estimate.time_us)
            });

        // No two nodes are live together, so they all share one stretch of scratch.
        let algorithm =
            product.as_ref().map(|(_, candidate)| candidate.algorithm).unwrap_or_default();
        let mut node = |choice: Option<(Route, Candidate)>,
                        problem: Option<&Problem>,
                        key,
                        step: usize|
         -> Result<_> {
            let Some(((route, candidate), problem)) = choice.zip(problem) else { return Ok(None) };
            let (node, bookings) = Node::new(
                planner,
                route,
                &problem.sized(sizes),
                candidate.algorithm.id(),
                fused,
                &mut self.kernels,
            )?;
            self.registry.during(step as u32..=step as u32).nest(key, &bookings)?;
            Ok(Some(node))
        };
        let product = node(product, Some(&self.product), ScratchKey::Product(index), 2 * index)?;
        let sums = node(
            sums.filter(|_| fused.is_none()),
            self.sums.as_ref(),
            ScratchKey::Sums(index),
            2 * index + 1,
        )?;
        self.cases.push(Case { algorithm, product, sums });
        Ok(())
    }

    /// The algorithm for the largest sizes, with the most scratch for any.
    pub fn algorithm(&self) -> AlgorithmDesc {
        let algorithm = self.cases.last().map(|case| case.algorithm).unwrap_or_default();
        AlgorithmDesc::new(
            algorithm.id(),
            algorithm.uses_tensor_ops(),
            self.registry.layout().size(),
        )
    }

    /// The WGSL of each kernel that is rendered for this plan, without `wgemm_kernel::PRELUDE`.
    /// Each has the entry point `main`.
    pub fn shaders(&self) -> Result<Vec<String>> {
        Ok(self.kernels.iter().map(KernelConfig::wgsl).collect::<Result<_, _>>()?)
    }

    /// Adds the dispatches for a call whose ranged axes have `sizes`.
    pub(super) fn run(&self, context: &mut Context<'_, '_>, sizes: [u64; 4]) -> Result<()> {
        let spans = self.bounds.iter().zip(sizes).filter(|(bounds, _)| !bounds.is_empty());
        let index = spans.fold(0, |index, (bounds, size)| {
            index * bounds.len() + bounds.partition_point(|&bound| bound < size)
        });
        let Case { product, sums, .. } = &self.cases[index];
        let args = context.args;
        let parts = [
            (
                product,
                Some(&self.product),
                ScratchKey::Product(index),
                [args.alpha, args.beta, args.sums_beta],
            ),
            (sums, self.sums.as_ref(), ScratchKey::Sums(index), [1.0, args.sums_beta, 0.0]),
        ];
        for (node, problem, key, factors) in parts {
            if let (Some(node), Some(problem)) = (node, problem) {
                node.run(&mut context.child(key)?, &problem.sized(sizes), factors)?;
            }
        }
        Ok(())
    }
}

/// Zero, which is a case apart, the powers of `factor`, and the end: those of them in `range`.
fn bounds(range: &RangeInclusive<u64>, factor: u64) -> Vec<u64> {
    let powers = std::iter::successors(Some(1u64), |power| power.checked_mul(factor));
    let inner = std::iter::once(0)
        .chain(powers)
        .filter(|bound| (*range.start()..*range.end()).contains(bound));
    inner.chain([*range.end()]).collect()
}

fn sizes_of_case(bounds: &[Vec<u64>; 4], mut index: usize) -> [u64; 4] {
    let mut sizes = [0; 4];
    for (size, bounds) in
        sizes.iter_mut().zip(bounds).rev().filter(|(_, bounds)| !bounds.is_empty())
    {
        *size = bounds[index % bounds.len()];
        index /= bounds.len();
    }
    sizes
}

impl fmt::Display for Outline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "problem: {}", self.product)?;
        for (index, case) in self.cases.iter().enumerate() {
            write!(f, "stages")?;
            for (axis, size) in Axis::ALL.into_iter().zip(sizes_of_case(&self.bounds, index)) {
                if self.ranges[axis as usize].is_some() {
                    write!(f, ", {axis:?} up to {size}")?;
                }
            }
            writeln!(f, ":")?;
            for (node, prefix) in [(&case.product, ""), (&case.sums, "sum_ab: ")] {
                for stage in node.iter().flat_map(|node| node.describe(&self.kernels)) {
                    writeln!(f, "  {prefix}{stage}")?;
                }
            }
        }
        write!(f, "scratch: {}", self.registry.layout())
    }
}
