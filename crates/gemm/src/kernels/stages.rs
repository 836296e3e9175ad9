//! The kernels that run beside a product: the reduction of split-K, and those that rewrite an operand.

use serde::{Deserialize, Serialize};

use super::compose::Source;
use super::config::KernelConfig;
use super::input::{Converter, Input};
use super::loader::Loader;
use crate::describe::{Argument, Of};
use crate::format::DType;
use crate::problem::{Prepare, Problem, QUANTIZED_GROUP, Rewrite, Scheduler};

pub const PREPARE_THREADS: u32 = 256;

/// The elements of a line that a thread of the narrowing stage fetches at once.
const NARROWED_AT_ONCE: u64 = 16;

/// Adds up partial sums and runs the epilogue. With no port A, it is the product for K = 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reduction {
    pub accumulator: DType,
    pub threads_per_quad: u32,
    /// Those of its tile.
    pub rows: u32,
}

/// Copies an operand to scratch, as it is or in a narrower type.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Preparation {
    pub loader: Loader,
    /// Whether the source's neighbours are in different lines of the target.
    pub transposes: bool,
    /// The lines that a workgroup covers.
    pub lines: u32,
    pub kind: Kind,
}

/// Each has a file in `stages/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    Repack,
    Narrow { terms: u32 },
    Quantize,
}

impl Reduction {
    /// For `slices` slices of `length` partial sums each.
    pub fn new(problem: &Problem, slices: u64, length: u64, scheduler: Scheduler) -> Self {
        // Few quads with many slices would leave the device idle with one thread each.
        let is_idle = slices > 1024 || (slices > 8 && length < 1 << 18);
        // The pairs that share a computed scale may be too many for the narrower tile.
        let is_shared = is_idle && !(problem.computes_scales && problem.gate.is_some());
        let accumulator = problem.accumulator_type();
        let rows = if is_shared || scheduler == Scheduler::Routed { 1 } else { 4 };
        Self { accumulator, rows, threads_per_quad: if is_shared { 16 } else { 1 } }
    }

    pub fn tile(&self) -> [u32; 3] {
        [self.rows, if self.threads_per_quad == 1 { 256 / self.rows } else { 32 }, 1]
    }

    pub fn threads(&self) -> u32 {
        self.tile()[0] * self.tile()[1] / 4 * self.threads_per_quad
    }

    pub(super) fn compose(&self, kernel: &KernelConfig, source: &mut Source) {
        let has_slices = kernel.port(Argument::A).is_some();
        source.global().constant("HAS_SLICES", has_slices).include("stages/reduce.wgsl");
    }
}

impl Preparation {
    /// For lines of `length` elements.
    pub fn new(loader: Loader, prepare: &Prepare, length: u64) -> Self {
        let kind = match prepare.rewrite {
            Rewrite::Repack => Kind::Repack,
            Rewrite::Narrow(original) => Kind::Narrow { terms: original.terms },
            Rewrite::Quantize(_) => Kind::Quantize,
        };
        Self { loader, transposes: prepare.transposes(), lines: Self::lines(prepare, length), kind }
    }

    /// How many lines of `length` elements a workgroup covers.
    pub fn lines(prepare: &Prepare, length: u64) -> u32 {
        let narrows = prepare.takes_whole_lines();
        let at_once = match prepare.rewrite {
            Rewrite::Repack => prepare.source.dtype.widest_vector(),
            Rewrite::Narrow(_) => NARROWED_AT_ONCE,
            Rewrite::Quantize(_) => QUANTIZED_GROUP,
        };
        match length.div_ceil(at_once) {
            0..=2 => 128,
            3..=8 => 32,
            _ if narrows && prepare.transposes() => 16,
            // A line is narrowed by one workgroup, so a long one gets all of its threads.
            65.. if narrows => 1,
            _ => 8,
        }
    }

    pub fn name(&self) -> &'static str {
        match self.kind {
            Kind::Repack => "repack",
            Kind::Narrow { .. } => "narrow",
            Kind::Quantize => "quantize",
        }
    }

    pub fn tile(&self) -> [u32; 3] {
        let at_once =
            if self.kind == Kind::Quantize { QUANTIZED_GROUP as u32 } else { self.loader.width };
        [self.lines, 1, PREPARE_THREADS / self.lines * at_once]
    }

    pub(super) fn compose(&self, kernel: &KernelConfig, source: &mut Source) {
        Input::new(kernel, Of::A, self.loader, Converter::F32).compose(source);
        let mut scope = source.global();
        scope.constant("TRANSPOSES", self.transposes);
        scope.include("schedulers/lines.wgsl").include("stages/prepare.wgsl");
        match self.kind {
            Kind::Repack => scope.include("stages/repack.wgsl"),
            Kind::Narrow { terms } => scope.constant("TERMS", terms).include("stages/narrow.wgsl"),
            Kind::Quantize => {
                scope.include("bits/scale_and_sum.wgsl").include("stages/quantize.wgsl")
            }
        };
    }
}
