//! A plan without a device: an algorithm and its stages for each span of sizes.

use std::fmt;
use std::ops::RangeInclusive;

use wgemm_catalog::{AlgorithmDesc, AlgorithmId, Hardware};
use wgemm_scratch::Registry;

use super::choice::{Chooser, Failures};
use super::node::Node;
use super::stage::Stage;
use crate::describe::{Argument, Axis, GemmDesc, ScratchKey};
use crate::error::{Error, Result};
use crate::kernels::KernelConfig;
use crate::problem::{Problem, View};
use crate::select::{Planner, Preferences};

/// All of a plan but its compiled kernels. It prints as the normalised problem, the stages and the
/// scratch tree.
#[derive(Clone, Debug)]
pub struct Outline {
    pub(crate) product: Problem,
    pub(crate) sums: Option<Problem>,
    pub(crate) ranges: [Option<RangeInclusive<u64>>; 4],
    /// For each [`Axis`], what its size must be a multiple of.
    pub(super) granules: [u64; 4],
    pub(crate) kernels: Vec<KernelConfig>,
    pub(crate) registry: Registry<ScratchKey>,
    /// What the offset of a binding must be a multiple of.
    pub(crate) binding_align: u64,
    /// The most bytes of an operand that a kernel can bind.
    pub(super) binding_room: u64,
    /// What its stages are estimated by, and how long a part of a call may take.
    pub(super) hardware: Hardware,
    pub(crate) part_us: f32,
    /// For each [`Axis`], the largest size in each of its spans.
    bounds: [Vec<u64>; 4],
    /// One for each combination of spans, the last axis changing fastest.
    pub(super) cases: Vec<Case>,
}

#[derive(Clone, Debug)]
pub(super) struct Case {
    algorithm: AlgorithmDesc,
    pub product: Option<Node>,
    pub sums: Option<Node>,
}

impl Planner {
    /// All of a plan but its compiled kernels.
    pub fn outline(&self, desc: &GemmDesc, preferences: &Preferences) -> Result<Outline> {
        Outline::new(self, desc, preferences, &Failures::new())
    }
}

impl Outline {
    pub(crate) fn new(
        planner: &Planner,
        desc: &GemmDesc,
        preferences: &Preferences,
        failures: &Failures,
    ) -> Result<Self> {
        let ((product, sums), ranges) = (planner.normalise(desc)?, desc.ranges.clone());
        // The more axes have ranges, the wider their spans, so that the cases stay few.
        let is_from_host =
            |axis: &Axis| ranges[*axis as usize].is_some() && !desc.has(Argument::Size(*axis));
        let factor = [2, 2, 4, 16, 64][Axis::ALL.into_iter().filter(is_from_host).count()];
        let bounds = Axis::ALL.map(|axis| match &ranges[axis as usize] {
            Some(range) if is_from_host(&axis) => bounds(range, factor),
            range => Vec::from_iter(range.iter().map(|range| *range.end())),
        });
        let binding_align =
            planner.capabilities().limits.min_storage_buffer_offset_alignment.max(16).into();
        let (mut kernels, mut registry, mut cases) = (Vec::new(), Registry::new(), Vec::new());
        let count = bounds.iter().map(|bounds| bounds.len().max(1)).product();
        // An algorithm is named for the largest sizes. Where it cannot run smaller ones, the model
        // chooses one that needs no more scratch.
        let named_scratch =
            preferences.config.algorithm.scratch_size().min(preferences.max_scratch);
        let automatic = preferences.algorithm(AlgorithmId::AUTO).max_scratch(named_scratch);
        for index in 0..count {
            let mut choose = |preferences| {
                let mut chooser = Chooser { planner, preferences, failures, kernels: &mut kernels };
                chooser.choose(&product, sums.as_ref(), sizes_of_case(&bounds, index))
            };
            let may_give_way = preferences.id() != AlgorithmId::AUTO && index + 1 < count;
            let chosen = match choose(preferences) {
                Err(Error::Rejected { .. }) if may_give_way => choose(&automatic)?,
                chosen => chosen?,
            };
            // No two nodes are live together, so they all share one range of scratch.
            let keys = [ScratchKey::Product(index), ScratchKey::Sums(index)];
            for ((chosen, key), step) in chosen.iter().zip(keys).zip(2 * index as u32..) {
                if let Some(chosen) = chosen {
                    registry.during(step..=step).nest(key, &chosen.bookings)?;
                }
            }
            let algorithm = chosen[0].as_ref().map(|chosen| chosen.algorithm).unwrap_or_default();
            let [product, sums] = chosen.map(|chosen| Some(chosen?.node));
            cases.push(Case { algorithm, product, sums });
        }
        Ok(Self {
            granules: Axis::ALL.map(|axis| product.granule(axis)),
            binding_room: planner.capabilities().binding_room(product.writable_operands()),
            product,
            sums,
            ranges,
            kernels,
            registry,
            binding_align,
            hardware: *planner.profile().hardware(),
            part_us: preferences.part_us(),
            bounds,
            cases,
        })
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

    /// The same for reading: each line starts with a comment that names its file and line.
    pub fn traced_shaders(&self) -> Result<Vec<String>> {
        Ok(self.kernels.iter().map(KernelConfig::traced_wgsl).collect::<Result<_, _>>()?)
    }

    /// Sizes of the ranged axes that between them reach every case that a call can.
    pub(crate) fn sizes_of_cases(&self) -> impl Iterator<Item = [u64; 4]> {
        (0..self.cases.len()).filter_map(|index| {
            let mut sizes = sizes_of_case(&self.bounds, index);
            for (axis, size) in Axis::ALL.into_iter().zip(&mut sizes) {
                *size -= *size % self.granules[axis as usize];
            }
            let allowed = |(range, size): (&Option<RangeInclusive<u64>>, &u64)| {
                range.as_ref().is_none_or(|range| range.contains(size))
            };
            (self.case_index(sizes) == index && self.ranges.iter().zip(&sizes).all(allowed))
                .then_some(sizes)
        })
    }

    /// The operands of all its stages.
    pub(crate) fn views(&self) -> impl Iterator<Item = &View> {
        let nodes = self.cases.iter().flat_map(|case| case.product.iter().chain(&case.sums));
        nodes.flat_map(Node::stages).flat_map(Stage::views)
    }

    /// The main kernel behind `output`, which is C or `sum_ab`, in a call with these sizes.
    pub(crate) fn main_kernel(&self, output: Argument, sizes: [u64; 4]) -> Option<&KernelConfig> {
        let Case { product, sums, .. } = &self.cases[self.case_index(sizes)];
        let node = sums.as_ref().filter(|_| output == Argument::Sums).or(product.as_ref())?;
        Some(&self.kernels[node.kernels().next()?])
    }

    #[inline]
    pub(super) fn case_index(&self, sizes: [u64; 4]) -> usize {
        let spans = self.bounds.iter().zip(sizes).filter(|(bounds, _)| !bounds.is_empty());
        spans.fold(0, |index, (bounds, size)| {
            index * bounds.len() + bounds.partition_point(|&bound| bound < size)
        })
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
