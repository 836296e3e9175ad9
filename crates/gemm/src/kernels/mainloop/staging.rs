//! Blocks of an operand that go from storage, through registers, into workgroup memory.

use crate::describe::Of;
use crate::kernels::compose::Source;
use crate::kernels::configure::Configurator;
use crate::kernels::loader::{Input, Loader};
use crate::problem::{View, power_of_two_in};

/// The block of `mainloops/staging.wgsl`.
#[derive(Clone, Copy)]
pub struct Block {
    pub outer: u32,
    pub depth: u32,
    /// How many threads share the work.
    pub stagers: u32,
}

/// The order in which threads take the lines of a block.
#[derive(Clone, Copy, Default)]
pub struct LineOrder {
    /// Above 1, this many lines that are stored at once are taken from far apart.
    pub swizzle: u32,
    pub alternates_passes: bool,
}

impl Block {
    /// A loader whose vector is a thread's share of the block, up to `most`, and at least a word.
    pub fn loader(
        &self,
        configurator: &Configurator<'_>,
        view: &View,
        k_major: bool,
        most: u32,
    ) -> Loader {
        let share = most.min(1 << (self.outer * self.depth / self.stagers).max(1).ilog2());
        let line = power_of_two_in(if k_major { self.depth } else { self.outer }.into());
        let width = (32 / view.dtype.unit_bits()).max(share.into()).min(line);

        // Two pieces of B that share their bytes take fewer loads, and their scales less work.
        let has_pieces = view.dtype.blocks().is_some_and(|blocks| blocks.pieces > 1);
        if has_pieces && view.role.owner() == Of::B && width >= 32 && line >= 64 {
            return Loader {
                width: 32,
                pieces: 2,
                ..configurator.loader(view, view.axes()[1], 16)
            };
        }
        configurator.loader(view, view.axes()[usize::from(k_major)], width)
    }

    pub fn vectors_per_line(&self, loader: &Loader) -> u32 {
        (if loader.k_major { self.depth } else { self.outer }) / loader.width
    }

    pub fn compose(&self, input: &Input<'_>, order: LineOrder, source: &mut Source) {
        input
            .scope(source)
            .constant("STAGED_OUTER", self.outer)
            .constant("STAGED_K", self.depth)
            .constant("VECTORS_PER_LINE", self.vectors_per_line(&input.loader))
            .constant("LINE_SWIZZLE", order.swizzle)
            .constant("ALTERNATES_PASSES", order.alternates_passes)
            .include("mainloops/staging.wgsl");
    }
}
