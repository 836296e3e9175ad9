//! The grid of threads that the GEMV main loops share.

use wgemm_catalog::{Layouts, Restrictions, Selector, Types};

use super::MAX_STEPS;
use crate::format::DType;
use crate::kernels::compose::Source;

/// The grid of `gemv/grid.wgsl`, along N and K.
#[derive(Debug)]
pub struct Grid {
    /// The layout of B, and the type that the entry is made for and calibrated on.
    pub k_major: bool,
    pub made_for: DType,
    /// A workgroup's rows and columns of C.
    pub rows: u32,
    pub columns: u32,
    pub threads: u32,
    pub thread_columns: u32,
}

impl Grid {
    /// The size of element that it is made for. The entries with the fewest take all narrower types.
    pub fn bits(&self) -> u64 {
        if self.made_for.is_blocks() { 4 } else { self.made_for.unit_bits() }
    }

    pub fn threads_k(&self) -> u32 {
        self.threads / self.threads_n()
    }

    pub fn accumulators(&self) -> u32 {
        self.rows * self.thread_columns
    }

    /// The workgroup memory of its reduction.
    pub fn reduction_bytes(&self) -> u32 {
        16 * self.threads_k() * self.partials_pitch()
    }

    pub fn selector(&self) -> Selector {
        let halves = Types::F16 | Types::BF16;
        let b = match (self.k_major, self.bits()) {
            (_, 32) => Types::F32,
            (false, _) => Types::F32.complement(),
            (true, 16) => halves,
            (true, _) => (Types::F32 | halves).complement(),
        };
        let layout = if self.k_major { Layouts::K_MAJOR } else { Layouts::MN_MAJOR };
        Selector {
            types: [Types::all(), b],
            layouts: [Layouts::all(), layout],
            ..Selector::default()
        }
    }

    /// Each tile of rows reads all of B again. At worst, a thread takes 4 elements along K in a turn.
    pub fn restrictions(&self) -> Restrictions {
        let max_k0 = MAX_STEPS * u64::from(4 * self.threads_k());
        let mut restrictions = Restrictions { max_k0, ..Restrictions::default() };
        restrictions.sizes[0] = 0..=4 * u64::from(self.rows);
        restrictions
    }

    /// A thread's register tiles of B are `depth` long along K.
    pub fn compose(&self, depth: u32, source: &mut Source) {
        source
            .global()
            .constant("COLUMNS", self.thread_columns)
            .constant("DEPTH", depth)
            .constant("ROUND_QUADS", self.round_quads())
            .constant("PARTIALS_PITCH", self.partials_pitch())
            .include("mainloops/registers.wgsl")
            .include("mainloops/blocks_of_four.wgsl")
            .include("mainloops/gemv/grid.wgsl")
            .include("mainloops/gemv/reduction.wgsl");
    }

    fn threads_n(&self) -> u32 {
        self.columns / self.thread_columns
    }

    /// How many of a thread's quads go through workgroup memory in each round of the reduction.
    fn round_quads(&self) -> u32 {
        (self.accumulators() / 4).min(256 / self.threads).min(self.threads_k())
    }

    /// The quads from one thread's partial sums to the next along K. One pads them, to spread the banks.
    fn partials_pitch(&self) -> u32 {
        self.round_quads() * self.threads_n() + 1
    }
}
