//! What SIMT and MMA share: K tiles that go from storage through registers into workgroup memory.

use super::staging::{Block, Stores};
use crate::describe::Of;
use crate::kernels::compose::Source;
use crate::kernels::config::Product;
use crate::kernels::input::Input;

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
    /// Whether a branch keeps the decoding of a K tile behind the products of the one before.
    pub branches_to_store: bool,
}

impl Pipeline {
    /// One K tile in workgroup memory, and one on its way.
    pub fn new(tile: [u32; 3]) -> Self {
        Self {
            tile,
            prefetch_depth: 1,
            buffers: 1,
            passes: 1,
            leaves_mid_loop: false,
            branches_to_store: false,
        }
    }

    /// One input's part of a K tile.
    pub fn block(&self, of: Of, threads: u32) -> Block {
        Block { outer: self.tile[of as usize], depth: self.tile[2], stagers: threads }
    }

    pub fn compose(&self, product: &Product, source: &mut Source) {
        source
            .global()
            .constant("STAGERS", product.threads)
            .constant("PREFETCH_DEPTH", self.prefetch_depth)
            .constant("BUFFERS", self.buffers)
            .constant("PASSES", self.passes)
            .constant("LEAVES_MID_LOOP", self.leaves_mid_loop)
            .constant("BRANCHES_TO_STORE", self.branches_to_store)
            .include("mainloops/tiled/pipeline.wgsl");
    }

    pub fn compose_staging(
        &self,
        product: &Product,
        input: &Input<'_>,
        stores: Stores,
        source: &mut Source,
    ) {
        self.block(input.of, product.threads).compose(input, stores, source);
        input
            .scope(source)
            .constant("IS_SUMMED", product.summed == Some(input.of))
            .include("mainloops/tiled/line_sums.wgsl");
    }
}
