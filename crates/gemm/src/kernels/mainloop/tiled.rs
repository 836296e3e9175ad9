//! What SIMT and MMA share: K tiles that go from storage through registers into workgroup memory.

use crate::kernels::compose::Source;
use crate::kernels::config::Product;
use crate::kernels::configure::Configurator;
use crate::kernels::loader::{Input, Loader};
use crate::problem::{View, power_of_two_in};

/// The loop of `tiled/pipeline.wgsl`.
pub struct Pipeline {
    pub tile: [u32; 3],
    /// How many K tiles are on their way from storage.
    pub prefetch_depth: u32,
    /// How many workgroup memory holds.
    pub buffers: u32,
    /// In how many passes each goes through workgroup memory.
    pub passes: u32,
    /// Whether the loop may be left between two slots, which is faster, and which FXC gets wrong.
    pub leaves_mid_loop: bool,
}

/// The order in which threads take the lines of a K tile.
#[derive(Clone, Copy, Default)]
pub struct LineOrder {
    /// Above 1, this many lines that are stored at once are taken from far apart.
    pub swizzle: u32,
    pub alternates_passes: bool,
}

impl Pipeline {
    /// A loader whose vector is a thread's share of the K tile, up to `most`, and at least a word.
    pub fn loader(
        &self,
        configurator: &Configurator<'_>,
        view: &View,
        k_major: bool,
        threads: u32,
        most: u32,
    ) -> Loader {
        let (outer, depth) = (self.tile[view.role.owner() as usize], self.tile[2]);
        let share = most.min(1 << (outer * depth / threads).max(1).ilog2());
        let line = power_of_two_in(if k_major { depth } else { outer }.into());
        let width = (32 / view.dtype.unit_bits()).max(share.into()).min(line);
        configurator.loader(view, view.axes()[usize::from(k_major)], width)
    }

    pub fn vectors_per_line(&self, input: &Input<'_>) -> u32 {
        self.tile[if input.loader.k_major { 2 } else { input.of as usize }] / input.loader.width
    }

    pub fn compose(&self, source: &mut Source) {
        source
            .global()
            .constant("PREFETCH_DEPTH", self.prefetch_depth)
            .constant("BUFFERS", self.buffers)
            .constant("PASSES", self.passes)
            .constant("LEAVES_MID_LOOP", self.leaves_mid_loop)
            .include("mainloops/tiled/pipeline.wgsl");
    }

    pub fn compose_staging(
        &self,
        product: &Product,
        input: &Input<'_>,
        order: LineOrder,
        source: &mut Source,
    ) {
        input
            .scope(source)
            .constant("TILE_OUTER", self.tile[input.of as usize])
            .constant("VECTORS_PER_LINE", self.vectors_per_line(input))
            .constant("LINE_SWIZZLE", order.swizzle)
            .constant("ALTERNATES_PASSES", order.alternates_passes)
            .constant("IS_SUMMED", product.summed == Some(input.of))
            .include("mainloops/tiled/staging.wgsl")
            .include("mainloops/tiled/line_sums.wgsl");
    }
}
