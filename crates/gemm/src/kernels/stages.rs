//! The kernels that run beside a product: the reduction of split-K, and those that rewrite an operand.

use serde::{Deserialize, Serialize};

use super::compose::Source;
use super::config::KernelConfig;
use super::loader::{Converter, Input, Loader};
use crate::describe::{Argument, Of};
use crate::format::DType;

/// The lines that a workgroup of a preparing stage covers, and its threads.
const PREPARE_LINES: u32 = 8;
pub const PREPARE_THREADS: u32 = 256;

/// Adds up partial sums and runs the epilogue. With no port A, it is the product for K = 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reduction {
    pub accumulator: DType,
    pub threads_per_quad: u32,
}

/// Copies an operand to scratch, or splits it for split math.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Preparation {
    pub loader: Loader,
    /// Whether the source's neighbours are in different lines of the target.
    pub transposes: bool,
    /// For split math, whether each term is the low one.
    pub low_terms: Option<Vec<bool>>,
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
    pub fn name(&self) -> &'static str {
        if self.low_terms.is_some() { "split-math" } else { "repack" }
    }

    pub fn tile(&self) -> [u32; 3] {
        [PREPARE_LINES, 1, PREPARE_THREADS / PREPARE_LINES * self.loader.width]
    }

    pub(super) fn compose(&self, kernel: &KernelConfig, source: &mut Source) {
        Input { kernel, of: Of::A, loader: self.loader, converter: Converter::F32 }.compose(source);
        let mut scope = source.global();
        scope.constant("TRANSPOSES", self.transposes);
        scope.include("schedulers/lines.wgsl").include("stages/prepare.wgsl");
        match &self.low_terms {
            Some(terms) => {
                let low_bits = terms.iter().rfold(0, |bits, &is_low| 2 * bits + u32::from(is_low));
                scope.constant("TERMS", terms.len() as u32).constant("LOW_TERMS", low_bits);
                scope.include("stages/split.wgsl")
            }
            None => scope.include("stages/repack.wgsl"),
        };
    }
}
