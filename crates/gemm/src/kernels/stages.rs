//! The kernels that run beside a product: the reduction of split-K, and those that rewrite an operand.

use serde::{Deserialize, Serialize};

use super::compose::Source;
use super::config::KernelConfig;
use super::loader::{Converter, Input, Loader};
use crate::describe::{Argument, Of};
use crate::format::DType;
use crate::problem::Prepare;

pub const PREPARE_THREADS: u32 = 256;

/// The elements of a line that a thread of the narrowing stage fetches at once.
const NARROWED_AT_ONCE: u64 = 16;

/// Adds up partial sums and runs the epilogue. With no port A, it is the product for K = 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reduction {
    pub accumulator: DType,
    pub threads_per_quad: u32,
}

/// Copies an operand to scratch, as it is or narrowed to f16.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Preparation {
    pub loader: Loader,
    /// Whether the source's neighbours are in different lines of the target.
    pub transposes: bool,
    /// The lines that a workgroup covers.
    pub lines: u32,
    /// If it narrows, the terms of the copy.
    pub terms: Option<u32>,
}

impl Reduction {
    /// For `slices` slices of `length` partial sums each.
    pub fn new(accumulator: DType, slices: u64, length: u64) -> Self {
        // Few quads with many slices would leave the device idle with one thread each.
        let is_shared = slices > 1024 || (slices > 8 && length < 1 << 18);
        Self { accumulator, threads_per_quad: if is_shared { 16 } else { 1 } }
    }

    pub fn tile(&self) -> [u32; 3] {
        if self.threads_per_quad == 1 { [4, 64, 1] } else { [1, 32, 1] }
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
        let terms = prepare.narrowed.map(|original| original.terms);
        Self {
            loader,
            transposes: prepare.transposes(),
            lines: Self::lines(prepare, length),
            terms,
        }
    }

    /// How many lines of `length` elements a workgroup covers.
    pub fn lines(prepare: &Prepare, length: u64) -> u32 {
        let narrows = prepare.narrowed.is_some();
        let at_once = if narrows { NARROWED_AT_ONCE } else { prepare.source.dtype.widest_vector() };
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
        if self.terms.is_some() { "narrow" } else { "repack" }
    }

    pub fn tile(&self) -> [u32; 3] {
        [self.lines, 1, PREPARE_THREADS / self.lines * self.loader.width]
    }

    pub(super) fn compose(&self, kernel: &KernelConfig, source: &mut Source) {
        Input::new(kernel, Of::A, self.loader, Converter::F32).compose(source);
        let mut scope = source.global();
        scope.constant("TRANSPOSES", self.transposes);
        scope.include("schedulers/lines.wgsl").include("stages/prepare.wgsl");
        match self.terms {
            Some(terms) => scope.constant("TERMS", terms).include("stages/narrow.wgsl"),
            None => scope.include("stages/repack.wgsl"),
        };
    }
}
