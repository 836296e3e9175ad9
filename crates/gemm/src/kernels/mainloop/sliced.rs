//! The sliced-K main loop, for few rows on matrix units: each subgroup takes its own share of K.

use wgemm_catalog::{Layouts, Restrictions, Selector, Shape};

use super::fragments::{Fragments, PADDING, Patch};
use super::staging::{Block, LineOrder};
use super::{Folding, Footprint, MAX_STEPS, MainLoop, Reading, STRADDLING, Work};
use crate::capabilities::Capabilities;
use crate::describe::Of;
use crate::format::DType;
use crate::kernels::compose::Source;
use crate::kernels::config::{KernelConfig, Product};
use crate::kernels::configure::Configurator;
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
    /// How many blocks of B it has on their way from storage.
    pub ahead: u32,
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
        let length = (self.shares_at_once() * side * side).max(4 * (self.rows + widest));
        Patch { shape: [side, columns], length }
    }

    /// How many subgroups hand over a fragment together. Room for more would cost a unit a workgroup.
    fn shares_at_once(&self) -> u32 {
        self.subgroups.min(4 * self.buffers)
    }
}

impl MainLoop for Sliced {
    fn name(&self) -> String {
        super::name(&format!("sliced{}", self.fragments.suffix()), self.tile())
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
        Selector { layouts: [Layouts::all(), Layouts::K_MAJOR], ..self.fragments.selector() }
    }

    /// Each tile of rows reads and decodes all of B again. The wide path takes 4 terms in a turn.
    fn restrictions(&self) -> Restrictions {
        let mut restrictions = Restrictions { max_k0: 4 * MAX_STEPS, ..Restrictions::default() };
        restrictions.sizes[0] = 0..=4 * u64::from(self.rows);
        restrictions
    }

    fn refusal(&self, problem: &Problem) -> Option<&'static str> {
        match problem.k_group(false) {
            Some(_) => Some(STRADDLING),
            None => self.fragments.refusal(problem, self.depth),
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

    fn slowdown(&self, &Reading { of, strided, k_major, .. }: &Reading) -> f32 {
        let lines = if of == Of::A { self.rows } else { self.columns };
        let share = lines as f32 / (self.rows + self.columns) as f32;
        if strided || !k_major { 6.0 * share } else { 0.0 }
    }

    fn footprint(&self, _problem: &Problem) -> Footprint {
        Footprint { accumulators: self.accumulators(), loads_crowd: true, decodes_in_place: true }
    }

    fn calibration(&self) -> (DType, Option<bool>) {
        (if self.fragments.integer { DType::S8 } else { DType::F16 }, Some(true))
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
            block.compose(&input, LineOrder::default(), source);
            input.scope(source).constant("FRAGMENTS", lines / side);
        }
        let patch = self.patch(product.threads);
        self.fragments.compose(kernel, product, self.subgroups, &patch, source);
        let target = kernel.target;
        source
            .global()
            .constant("DEPTH", self.depth)
            .constant("PASSES", 1)
            .constant("BUFFERS", self.buffers)
            .constant("SHARES_AT_ONCE", self.shares_at_once())
            .constant("PITCH", (self.depth + PADDING) / Fragments::shared_width(kernel))
            .constant("AHEAD", self.ahead)
            .constant("STAGERS", block.stagers)
            .constant("STAGES_ALONE", target.subgroup_size_is_fixed && target.has_subgroup_barrier)
            .constant("SWAPS_MIDDLE", self.decodes_in_f16(kernel))
            .include("mainloops/sliced/sliced.wgsl")
            .include("mainloops/sliced/reduction.wgsl");
    }
}
