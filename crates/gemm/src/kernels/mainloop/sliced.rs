//! The sliced-K main loop, for few rows on matrix units: each subgroup takes its own share of K.

use wgemm_catalog::{Layouts, Restrictions, Selector, Shape, Types};

use super::fragments::{Fragments, PADDING, Patch};
use super::staging::{Block, Stores};
use super::{
    Folding, Footprint, MAX_STEPS, MainLoop, Reading, STRADDLING, Work, decoding_work,
    has_many_pieces,
};
use crate::capabilities::Capabilities;
use crate::describe::Of;
use crate::format::DType;
use crate::kernels::compose::Source;
use crate::kernels::config::{KernelConfig, Product};
use crate::kernels::configure::Configurator;
use crate::kernels::guard::Redo;
use crate::kernels::loader::Loader;
use crate::problem::Problem;

#[derive(Debug)]
pub struct Sliced {
    pub fragments: Fragments,
    /// A workgroup's rows and columns of C. The columns are any number of fragments.
    pub rows: u32,
    pub columns: u32,
    pub subgroups: u32,
    /// The length of K that a subgroup takes at a time.
    pub depth: u32,
    /// Its buffers in workgroup memory: one or two.
    pub buffers: u32,
    /// The type of B that it is made for and calibrated on.
    pub made_for: DType,
}

impl Sliced {
    fn block(&self, threads: u32) -> Block {
        Block { outer: self.fragments.side, depth: self.depth, stagers: threads / self.subgroups }
    }

    /// For a thread, where subgroups have 32.
    fn accumulators(&self) -> u32 {
        self.rows * self.columns / 32
    }

    /// A patch gives each thread a quad. It has room for the shares of a fragment, and for the
    /// range guard's wide path.
    fn patch(&self, threads: u32) -> Patch {
        let (side, widest) = (self.fragments.side, self.columns.next_power_of_two());
        let columns = (4 * threads / side).clamp(side, widest);
        let length = (self.shares_at_once() * side * side).max(8 * threads);
        Patch { shape: [side, columns], length, redo: Redo::Strips }
    }

    /// How many blocks of B are fetched together. Two bursts must fit in registers, beside the
    /// accumulators and A.
    fn burst(&self, dtype: DType) -> u32 {
        let is_crowded = match self.depth {
            ..=64 => dtype == DType::F32 || has_many_pieces(dtype),
            _ => self.rows > 16,
        };
        let length_along_k = if is_crowded { 128 } else { 256 };
        (length_along_k / self.depth).min(self.columns / self.fragments.side)
    }

    /// How many subgroups hand over a fragment together. Room for more would cost a unit a workgroup.
    fn shares_at_once(&self) -> u32 {
        self.subgroups.min(4 * self.buffers)
    }
}

impl MainLoop for Sliced {
    fn name(&self) -> String {
        let kind = if self.made_for.is_blocks() { "q" } else { "" };
        super::name(&format!("sliced{}{kind}", self.fragments.suffix()), self.tile())
    }

    fn tile(&self) -> [u32; 3] {
        [self.rows, self.columns, self.subgroups * self.depth]
    }

    fn shape(&self, subgroup_size: u32) -> Shape {
        let threads = self.subgroups * subgroup_size;
        let halves = self.subgroups * self.buffers * self.fragments.side * (self.depth + PADDING);
        let workgroup_bytes =
            2 * halves + 4 * self.patch(threads).length + self.fragments.guard_bytes();
        Shape { tile: self.tile(), threads, workgroup_bytes }
    }

    fn selector(&self) -> Selector {
        let floats = Types::F32 | Types::F16 | Types::BF16;
        let b = if self.made_for.is_float() { floats } else { floats.complement() };
        Selector {
            types: [Types::all(), b],
            layouts: [Layouts::all(), Layouts::K_MAJOR],
            ..self.fragments.selector()
        }
    }

    /// Each tile of rows reads and decodes all of B again. The wide path takes 8 terms or more in a turn.
    fn restrictions(&self) -> Restrictions {
        let mut restrictions = Restrictions { max_k0: 4 * MAX_STEPS, ..Restrictions::default() };
        restrictions.sizes[0] = 0..=4 * u64::from(self.rows);
        restrictions
    }

    fn refusal(&self, problem: &Problem) -> Option<&'static str> {
        if problem.k_group(false).is_some() {
            Some(STRADDLING)
        } else {
            self.fragments.refusal(problem, self.depth)
        }
    }

    fn work(&self, _device: &Capabilities, matrix_cost: f32) -> Work {
        let [m, n, k] = self.tile().map(|extent| extent as f32);
        Work {
            step: m * n * k * matrix_cost + 6.0 * (m + n) * k,
            accumulators: self.accumulators(),
            memory_efficiency: 0.9,
        }
    }

    fn slowdown(&self, &Reading { of, dtype, strided, k_major, .. }: &Reading) -> f32 {
        let lines = if of == Of::A { self.rows } else { self.columns };
        let share = lines as f32 / (self.rows + self.columns) as f32;
        let work = decoding_work(dtype, self.depth) / decoding_work(self.made_for, self.depth);
        match of {
            _ if strided || !k_major => 6.0 * share,
            // Lighter decoding saves less than its part, since it leaves more of the waits bare.
            Of::B => work.max(work.powf(share * share)) - 1.0,
            _ => 0.0,
        }
    }

    fn footprint(&self, _problem: &Problem) -> Footprint {
        Footprint { accumulators: self.accumulators(), loads_crowd: true, decodes_in_place: true }
    }

    fn calibration(&self) -> Option<(DType, Option<bool>)> {
        Some((self.made_for, Some(true)))
    }

    fn loaders(&self, configurator: &Configurator<'_>, threads: u32) -> [Loader; 2] {
        let inputs = configurator.problem.inputs().each_ref();
        inputs.map(|view| self.block(threads).loader(configurator, view, true, u32::MAX))
    }

    fn folding(&self, problem: &Problem) -> Folding {
        Fragments::folding(problem)
    }

    fn pins_loads(&self, _product: &Product) -> bool {
        true
    }

    fn decodes_in_f16(&self, kernel: &KernelConfig) -> bool {
        Fragments::decodes_in_f16(kernel)
    }

    fn compose(&self, kernel: &KernelConfig, product: &Product, source: &mut Source) {
        let (block, side) = (self.block(product.threads), self.fragments.side);
        for (of, lines) in [(Of::A, self.rows), (Of::B, self.columns)] {
            let input = self.fragments.compose_input(kernel, product, of, source);
            let stores = Stores {
                interleaves_vectors: self.depth > 64 && product.loaders[1].width >= 32,
                ..Fragments::stores(kernel, input.loader.width)
            };
            block.compose(&input, stores, source);
            input.scope(source).constant("FRAGMENTS", lines / side);
        }
        self.fragments.compose(kernel, self.subgroups, source);
        self.fragments.compose_patch(kernel, product, &self.patch(product.threads), source);
        let pitch = (self.depth + PADDING) / Fragments::shared_width(kernel);
        source
            .global()
            .constant("DEPTH", self.depth)
            .constant("PASSES", 1)
            .constant("BUFFERS", self.buffers)
            .constant("SHARES_AT_ONCE", self.shares_at_once())
            .constant("PITCH", pitch)
            .constant("BUFFER_LENGTH", side * pitch)
            .constant("BURST", self.burst(kernel.matrix(Of::B).dtype))
            .constant("SWAPS_MIDDLE", self.decodes_in_f16(kernel))
            .include("mainloops/sliced/sliced.wgsl")
            .include("mainloops/sliced/reduction.wgsl");
    }
}
