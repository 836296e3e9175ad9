//! The main loops. Each says in one file what it can run, what it costs, and how its kernel is composed.

mod entries;
mod fragments;
mod gemv;
mod grid;
mod mma;
mod naive;
mod packed;
mod packed_rows;
mod packed_tiles;
mod shallow;
mod simt;
mod sliced;
mod staged_gemv;
mod staging;
mod tiled;
mod tiny;

use std::fmt::Debug;

use serde::{Deserialize, Serialize};
use wgemm_catalog::{Features, Restrictions, Selector, Shape};

pub use self::entries::{ENTRIES, NAIVE, by_id};
use super::compose::Source;
use super::config::{KernelConfig, Product};
use super::configure::Configurator;
use super::loader::Loader;
use crate::capabilities::Capabilities;
use crate::describe::{Argument, Of};
use crate::format::DType;
use crate::problem::Problem;

/// Some drivers silently leave a shader's loops after 65,535 turns in all.
const MAX_STEPS: u64 = 32768;

/// Every entry can cover this much of K in one workgroup.
pub const UNSPLIT_K: u64 = 4 * MAX_STEPS;

const STRADDLING: &str = "its step along K would straddle two groups";
const SPILLING: &str = "what it holds would not fit in registers";

/// An entry of wgemm's catalog.
pub type Entry = wgemm_catalog::Entry<&'static dyn MainLoop>;

/// A main loop at one set of sizes.
pub trait MainLoop: Debug + Sync {
    // What it is.

    /// Profiles are keyed by this, so a kernel that changes much should get another.
    fn name(&self) -> String;

    /// A workgroup's rows and columns of C, and its step along K.
    fn tile(&self) -> [u32; 3];

    /// Its workgroup, where subgroups have at most `subgroup_size` threads. Workgroup memory is the
    /// most that any layout needs.
    fn shape(&self, subgroup_size: u32) -> Shape;

    /// The workgroup memory that a problem needs beyond that of its shape.
    fn extra_workgroup_bytes(&self, _problem: &Problem) -> u32 {
        0
    }

    /// More than one only where each thread has a tile of its own. The catalog counts tiles.
    fn tiles_per_workgroup(&self) -> u32 {
        1
    }

    // What it can run.

    fn selector(&self) -> Selector;

    fn restrictions(&self) -> Restrictions {
        Restrictions { max_k0: MAX_STEPS * u64::from(self.tile()[2]), ..Restrictions::default() }
    }

    /// Why it cannot run a problem that passes its selector and restrictions.
    fn refusal(&self, problem: &Problem) -> Option<&'static str>;

    /// The order in which it adds up the terms of an invariant product, if it can run one. Entries
    /// with the same order give the same bits.
    fn invariant_order(&self, _problem: &Problem) -> Option<Order> {
        None
    }

    /// Whether it can sum the lines of an operand of this type for `sum_ab`, as it multiplies.
    fn sums_lines(&self, _dtype: DType) -> bool {
        false
    }

    fn uses_matrices(&self) -> bool {
        self.selector().features.intersects(Features::TENSOR_OPS)
    }

    /// Whether it multiplies a copy of A in 8 bits. It can then run nothing else.
    fn takes_quantized_copy(&self) -> bool {
        false
    }

    // What it costs.

    /// Its cost from first principles. A multiply-add on the matrix units costs `matrix_cost`.
    fn work(&self, device: &Capabilities, matrix_cost: f32) -> Work;

    /// The part of a step's time that reading one operand adds. Entries are calibrated on aligned
    /// operands that need no decoding, and these figures were read off an H200.
    fn slowdown(&self, reading: &Reading) -> f32;

    /// What multiplies the whole of a step's time, its waits too: folding integer sums at each group,
    /// for one.
    fn lengthening(&self, _problem: &Problem) -> f32 {
        1.0
    }

    fn footprint(&self, problem: &Problem) -> Footprint;

    /// The type of B that it is calibrated on, and whether B is K-major, if it keeps to one layout.
    /// An entry without these keeps the cost of its [`Self::work`].
    fn calibration(&self) -> Option<(DType, Option<bool>)>;

    // Its kernel.

    /// How it reads A and B.
    fn loaders(&self, configurator: &Configurator<'_>, threads: u32) -> [Loader; 2];

    /// For a product of integers.
    fn folding(&self, problem: &Problem) -> Folding {
        Folding::at_groups(problem, false)
    }

    /// Whether to bind its inputs as writable. NVIDIA's compiler moves read-only loads towards their
    /// use, even past barriers, which undoes prefetching. It leaves those of a writable binding alone.
    fn pins_loads(&self, _product: &Product) -> bool {
        false
    }

    /// Whether to convert small integers to floats in f16, two at a time.
    fn decodes_in_f16(&self, _kernel: &KernelConfig) -> bool {
        false
    }

    /// Adds its loaders, its constants and its files, which must supply what `gemm.wgsl` lists.
    fn compose(&self, kernel: &KernelConfig, product: &Product, source: &mut Source);
}

/// An order of summation. The faster come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    Mma16x16,
    Mma8x8,
    Simt,
    Naive,
}

/// When a product of integers folds its exact sums into the totals. Zero is never.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Folding {
    /// At each multiple of this along K.
    pub group: u32,
    /// Before a sum has more terms than this.
    pub exact_terms: u32,
}

impl Folding {
    /// Wherever a scale changes, or a zero point if those count.
    fn at_groups(problem: &Problem, zero_points: bool) -> Self {
        Self { group: problem.k_group(zero_points).unwrap_or(0) as u32, exact_terms: 0 }
    }
}

pub struct Work {
    /// One workgroup's step along K, in the time of one f32 multiply-add.
    pub step: f32,
    /// A thread's.
    pub accumulators: u32,
    /// The part of the memory's bandwidth that it can reach.
    pub memory_efficiency: f32,
}

/// How one operand has to be read.
pub struct Reading {
    pub of: Of,
    pub dtype: DType,
    pub k_major: bool,
    /// Whether its elements must be loaded one by one.
    pub strided: bool,
    /// How much of a step goes into loading it, relative to a tile whose other side is 64.
    pub share: f32,
}

/// Whether more than two pieces of a block share their bytes, which makes it slow to decode.
fn has_many_pieces(dtype: DType) -> bool {
    dtype.blocks().is_some_and(|blocks| blocks.pieces > 2)
}

/// The work of fetching and decoding an element for the matrix units, beside others of its kind: it is
/// 1 for f16 among floats, and for Q4_K among quantized formats.
/// Blocks that start anywhere in a load waste less where a step's `depth` along K spans more of them.
fn decoding_work(dtype: DType, depth: u32) -> f32 {
    let (is_deep, bytes) = (depth > 64, dtype.element_bytes());
    match dtype.blocks() {
        Some(_) if has_many_pieces(dtype) && is_deep => 0.76 + 1.15 * bytes,
        Some(_) if has_many_pieces(dtype) => 0.78 + 1.85 * bytes,
        Some(blocks) if blocks.alignment == 16 => bytes + 0.44,
        Some(blocks) if is_deep => bytes + 0.55 + blocks.extra_work[1],
        Some(blocks) => bytes + 0.7 + blocks.extra_work[0],
        None if dtype.is_minifloat() && is_deep => 1.45,
        None if dtype.is_minifloat() => 1.1,
        None if dtype == DType::F32 => 2.5,
        None if dtype == DType::BF16 => 1.35,
        None => 1.0,
    }
}

/// What a thread keeps in registers.
pub struct Footprint {
    /// Where subgroups have 32 threads. Integer products keep as many exact sums beside them.
    pub accumulators: u32,
    /// Whether its loads in flight would crowd a small register file, whatever its accumulators.
    pub loads_crowd: bool,
    /// Whether it decodes and multiplies in one block of code, which is then long.
    pub decodes_in_place: bool,
}

fn name(family: &str, [m, n, k]: [u32; 3]) -> String {
    format!("{family}-{m}x{n}x{k}")
}

/// Whether a `step` along K would cross from one group of an integer product into the next.
fn straddles(problem: &Problem, zero_points: bool, step: u32) -> bool {
    problem.k_group(zero_points).is_some_and(|group| !group.is_multiple_of(step.into()))
}

/// Whether B holds codes that f16 can decode exactly, less any integer zero points.
fn can_decode_in_f16(kernel: &KernelConfig) -> bool {
    let mut zero_points =
        [Of::A, Of::B].into_iter().filter_map(|of| kernel.loop_table(Argument::ZeroPoint(of)));
    kernel.target.has_f16
        && !kernel.matrix(Of::B).dtype.is_float()
        && zero_points.all(|table| table.dtype != DType::S32)
}
