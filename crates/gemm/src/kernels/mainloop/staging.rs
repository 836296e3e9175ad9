//! Blocks of an operand that go from storage, through registers, into workgroup memory.

use crate::describe::Argument;
use crate::kernels::compose::Source;
use crate::kernels::configure::Configurator;
use crate::kernels::input::Input;
use crate::kernels::loader::Loader;
use crate::problem::{Twin, View, power_of_two_in};

/// The block of `mainloops/staging/`.
#[derive(Clone, Copy)]
pub struct Block {
    pub outer: u32,
    pub depth: u32,
    /// How many threads share the work.
    pub stagers: u32,
}

/// How a block's stores are arranged, so that they are wide and meet different banks.
#[derive(Clone, Copy)]
pub struct Stores {
    /// Above 1, this many lines that are stored at once are taken from far apart.
    pub line_swizzle: u32,
    pub alternates_passes: bool,
    pub interleaves_vectors: bool,
    /// Whether to spare each load of a gated B the choice between its twins, where that can be done.
    pub alternates_twins: bool,
    /// In workgroup memory, every vector starts at an index that is a multiple of this.
    pub alignment: u32,
}

impl Stores {
    pub const PLAIN: Self = Self {
        line_swizzle: 1,
        alternates_passes: false,
        interleaves_vectors: false,
        alternates_twins: false,
        alignment: 1,
    };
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

        let most_pieces = if view.role == Argument::B { (width / 16).min(line / 32) } else { 1 };
        let axis = view.axes()[usize::from(k_major)];
        let interleaving = configurator.interleaving_loader(view, most_pieces);
        interleaving.unwrap_or_else(|| configurator.loader(view, axis, width))
    }

    pub fn vectors_per_line(&self, loader: &Loader) -> u32 {
        (if loader.k_major { self.depth } else { self.outer }) / loader.width
    }

    /// Adds `fetch_staged` and `store_staged`.
    pub fn compose(&self, input: &Input<'_>, stores: Stores, source: &mut Source) {
        self.compose_fetch(input, stores, source);
        input
            .scope(source)
            .constant("INTERLEAVES_VECTORS", stores.interleaves_vectors)
            .constant("ALIGNMENT", stores.alignment)
            .include("mainloops/staging/quads.wgsl");
    }

    /// For a main loop with a `store_staged` of its own.
    pub fn compose_fetch(&self, input: &Input<'_>, stores: Stores, source: &mut Source) {
        let per_line = self.vectors_per_line(&input.loader);
        let can_alternate = input.loader.k_major
            && input.kernel.matrix(input.of).twin != Twin::None
            && per_line <= self.stagers
            && (self.outer * per_line).is_multiple_of(2 * self.stagers);
        input
            .scope(source)
            .constant("ALTERNATES_TWINS", stores.alternates_twins && can_alternate)
            .constant("STAGED_OUTER", self.outer)
            .constant("STAGED_K", self.depth)
            .constant("VECTORS_PER_LINE", per_line)
            .constant("LINE_SWIZZLE", stores.line_swizzle)
            .constant("ALTERNATES_PASSES", stores.alternates_passes)
            .include("mainloops/staging/fetch.wgsl");
    }
}
