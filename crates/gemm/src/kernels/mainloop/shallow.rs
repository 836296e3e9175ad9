//! The shallow main loop, for a short K on matrix units: A stays in fragments while B and C stream past.

use wgemm_catalog::{Restrictions, Selector, Shape};

use super::fragments::{Fragments, PADDING, length_and_pitch};
use super::staging::{Block, Stores};
use super::{Footprint, MainLoop, Reading, Work};
use crate::capabilities::Capabilities;
use crate::describe::{Axis, Of};
use crate::format::DType;
use crate::kernels::compose::Source;
use crate::kernels::config::{KernelConfig, Product};
use crate::kernels::configure::Configurator;
use crate::kernels::guard::Guard;
use crate::kernels::loader::Loader;
use crate::problem::{M, Problem};

#[derive(Debug)]
pub struct Shallow {
    pub fragments: Fragments,
    /// The last is the longest K that it takes.
    pub tile: [u32; 3],
}

const SUBGROUPS: u32 = 4;
const SECTOR_BYTES: u64 = 32;

/// The lines of a block, and so the columns of a round. Rows of a 16-bit C are then whole sectors of memory.
const BLOCK: u32 = 32;
const PATCH_PITCH: u32 = BLOCK + PADDING;

impl Shallow {
    fn block(&self, threads: u32) -> Block {
        Block { outer: BLOCK, depth: self.tile[2], stagers: threads }
    }

    /// The halves of the one buffer, which holds a block in either layout.
    fn buffer_length(&self) -> u32 {
        let length = |k_major| length_and_pitch(BLOCK, self.tile[2], k_major)[0];
        length(false).max(length(true))
    }

    /// The registers of a thread's fragments, where subgroups have 32. They stand where accumulators would.
    fn registers(&self) -> u32 {
        (self.tile[0] / SUBGROUPS + BLOCK) * self.tile[2] / 64
    }
}

impl MainLoop for Shallow {
    fn name(&self) -> String {
        super::name(&format!("shallow{}", self.fragments.suffix()), self.tile)
    }

    fn tile(&self) -> [u32; 3] {
        self.tile
    }

    fn shape(&self, subgroup_size: u32) -> Shape {
        let patches = SUBGROUPS * self.fragments.side * PATCH_PITCH;
        let workgroup_bytes = 2 * self.buffer_length() + 4 * patches;
        Shape { tile: self.tile, threads: SUBGROUPS * subgroup_size, workgroup_bytes }
    }

    fn selector(&self) -> Selector {
        self.fragments.selector()
    }

    fn restrictions(&self) -> Restrictions {
        let mut restrictions = Restrictions { max_slices: 1, ..Restrictions::default() };
        restrictions.sizes[2] = 0..=self.tile[2].into();
        restrictions
    }

    fn refusal(&self, problem: &Problem) -> Option<&'static str> {
        let may_be_empty = problem.scheduler().cuts_k() || problem.reads_size(Axis::K);
        if may_be_empty {
            Some("it cannot skip a K that is empty")
        } else {
            Guard::of(problem).map(|_| "it has no range guard")
        }
    }

    fn work(&self, _device: &Capabilities, matrix_cost: f32) -> Work {
        let [m, n, k] = self.tile.map(|extent| extent as f32);
        Work {
            step: m * n * (k * matrix_cost + 10.0) + 6.0 * (m + n) * k,
            accumulators: self.registers(),
            memory_efficiency: 0.7,
        }
    }

    fn slowdown(&self, &Reading { strided, share, .. }: &Reading) -> f32 {
        if strided { share } else { 0.0 }
    }

    /// A round stores short pieces of rows. Those are slow where they cover only parts of memory's sectors.
    fn lengthening(&self, problem: &Problem) -> f32 {
        let c = problem.matrix(Of::C);
        if c.aligned && c.dtype.bytes(c.strides[M]).is_multiple_of(SECTOR_BYTES) {
            1.0
        } else {
            2.5
        }
    }

    fn footprint(&self, _problem: &Problem) -> Footprint {
        Footprint { accumulators: self.registers(), loads_crowd: false, decodes_in_place: false }
    }

    fn calibration(&self) -> Option<(DType, Option<bool>)> {
        Some((DType::F16, None))
    }

    fn loaders(&self, configurator: &Configurator<'_>, threads: u32) -> [Loader; 2] {
        configurator
            .problem
            .inputs()
            .each_ref()
            .map(|view| self.block(threads).loader(configurator, view, view.is_k_major(), u32::MAX))
    }

    fn pins_loads(&self, _product: &Product) -> bool {
        true
    }

    fn compose(&self, kernel: &KernelConfig, product: &Product, source: &mut Source) {
        let width = Fragments::shared_width(kernel);
        for of in [Of::A, Of::B] {
            let input = self.fragments.compose_input(kernel, product, of, source);
            self.block(product.threads).compose(&input, Stores::PLAIN, source);
            let [_, pitch] = length_and_pitch(BLOCK, self.tile[2], input.loader.k_major);
            input.scope(source).constant("PITCH", pitch / width);
        }
        self.fragments.compose(kernel, SUBGROUPS, source);
        source
            .global()
            .constant("PASSES", 1)
            .constant("BLOCK", BLOCK)
            .constant("BUFFER_LENGTH", self.buffer_length() / width)
            .constant("PATCH_PITCH", PATCH_PITCH)
            .constant("SWAPS_MIDDLE", false)
            .include("mainloops/shallow.wgsl");
    }
}
