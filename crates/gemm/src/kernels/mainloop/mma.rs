//! The MMA main loop: subgroups multiply f16 fragments on the matrix units, from K tiles in workgroup memory.

use wgemm_catalog::{Layouts, Selector, Shape, Types};

use super::fragments::{Fragments, PADDING, Patch, length_and_pitch};
use super::staging::Stores;
use super::tiled::Pipeline;
use super::{
    Folding, Footprint, MainLoop, Order, Reading, SPILLING, STRADDLING, Work, decoding_work,
    straddles,
};
use crate::capabilities::Capabilities;
use crate::describe::Of;
use crate::format::DType;
use crate::kernels::compose::Source;
use crate::kernels::config::{KernelConfig, Product};
use crate::kernels::configure::Configurator;
use crate::kernels::guard::{Guard, Redo, slab_length};
use crate::kernels::input::Input;
use crate::kernels::loader::Loader;
use crate::problem::Problem;

#[derive(Debug)]
pub struct Mma {
    pub tile: [u32; 3],
    pub fragments: Fragments,
    /// The rows and columns of its grid of subgroups.
    pub subgroups: [u32; 2],
    /// For a B that is decoded, which takes registers, and for one of floats, which waits more on memory.
    pub prefetch_depths: [u32; 2],
    /// One or two. Each pass is an even number of fragments deep.
    pub passes: u32,
}

/// The columns that each subgroup hands to the epilogue in a round.
const ROUND_COLUMNS: u32 = 16;

/// One kernel's workgroup memory.
struct SharedMemory {
    /// For A and for B, its halves, and those from one line to the next.
    lengths_and_pitches: [[u32; 2]; 2],
    patch: Patch,
    /// The floats from one row of the patch to the next.
    patch_pitch: u32,
    bytes: u32,
}

impl Mma {
    fn pipeline(&self) -> Pipeline {
        let Self { tile, passes, .. } = *self;
        // DX12 has no cooperative matrices, so FXC never sees these kernels.
        Pipeline { passes, leaves_mid_loop: true, ..Pipeline::new(tile) }
    }

    /// For a thread, where subgroups have 32.
    fn accumulators(&self) -> u32 {
        self.tile[0] * self.tile[1] / (self.subgroups[0] * self.subgroups[1] * 32)
    }

    /// Of the other tiles, only lines of halves along K divide evenly among the threads.
    fn takes_any_a(&self) -> bool {
        self.tile[0].is_power_of_two()
    }

    fn shared_memory(&self, k_major: [bool; 2]) -> SharedMemory {
        let depth = self.tile[2] / self.passes;
        let lengths_and_pitches = [0, 1].map(|i| length_and_pitch(self.tile[i], depth, k_major[i]));
        let operand_bytes: u32 = lengths_and_pitches.iter().map(|[length, _]| 2 * length).sum();
        let [rows, columns] =
            [self.fragments.side * self.subgroups[0], ROUND_COLUMNS * self.subgroups[1]];
        let takes_groups = self.fragments.integer && self.passes == 1;
        let scale_bytes = if takes_groups { 4 * (self.tile[0] + self.tile[1]) } else { 0 };
        let bytes =
            |length: u32| operand_bytes + scale_bytes + self.fragments.guard_bytes() + 4 * length;

        // Padding helps the patch, and room for two slabs helps the range guard's wide path. Neither is
        // worth a workgroup fewer on a unit that has 48 KiB.
        let slab = if self.fragments.integer { 0 } else { slab_length(self.tile[0], self.tile[1]) };
        let least = (rows * columns).max(slab);
        let is_free = |length| (48 << 10) / bytes(length) == (48 << 10) / bytes(least);
        let patch_pitch = columns + if is_free(rows * (columns + PADDING)) { PADDING } else { 0 };
        let length = (rows * patch_pitch).max(if is_free(2 * slab) { 2 * slab } else { slab });
        let patch = Patch { shape: [rows, columns], length, redo: Redo::Slabs };
        SharedMemory { lengths_and_pitches, patch, patch_pitch, bytes: bytes(length) }
    }

    /// Threads store 128 bytes together, and those should cover all the banks.
    fn stores(&self, input: &Input<'_>, threads: u32) -> Stores {
        let Loader { k_major, width, .. } = input.loader;
        let plain =
            Fragments::stores(input.kernel, if k_major { width / self.passes } else { width });
        let per_line = self.pipeline().block(input.of, threads).vectors_per_line(&input.loader);
        if self.passes == 2 && !k_major {
            let lines_at_once = threads / per_line;
            let alternates_passes = lines_at_once > 4 && self.tile[2] > lines_at_once;
            return Stores { alternates_passes, ..plain };
        }
        let line_swizzle = match per_line {
            _ if threads < 32 => 1,
            8 if self.passes == 2 => 2,
            2 | 4 => 8 / per_line,
            _ => 1,
        };
        Stores { line_swizzle, ..plain }
    }

    /// Whether quads keep the order in which B's codes decode. A then takes the instructions that B is
    /// spared, so it must be no larger. All entries of an invariant product must have one order.
    fn swaps_middle(&self, kernel: &KernelConfig, product: &Product) -> bool {
        self.decodes_in_f16(kernel)
            && product.loaders.iter().all(|loader| loader.k_major)
            && self.tile[0] <= self.tile[1]
            && !product.invariant
    }
}

impl MainLoop for Mma {
    fn name(&self) -> String {
        super::name(&format!("matrix{}", self.fragments.suffix()), self.tile)
    }

    fn tile(&self) -> [u32; 3] {
        self.tile
    }

    fn shape(&self, subgroup_size: u32) -> Shape {
        let layouts = [[false, false], [false, true], [true, false], [true, true]];
        let layouts =
            layouts.into_iter().filter(|[a_is_k_major, _]| *a_is_k_major || self.takes_any_a());
        let bytes = layouts.map(|k_major| self.shared_memory(k_major).bytes);
        Shape {
            tile: self.tile,
            threads: self.subgroups[0] * self.subgroups[1] * subgroup_size,
            workgroup_bytes: bytes.fold(0, u32::max),
        }
    }

    fn selector(&self) -> Selector {
        let mut selector = self.fragments.selector();
        if !self.takes_any_a() {
            (selector.types[0], selector.layouts[0]) = (Types::F16, Layouts::K_MAJOR);
        }
        selector
    }

    fn refusal(&self, problem: &Problem) -> Option<&'static str> {
        let has_f32 = problem.inputs().iter().any(|view| view.dtype == DType::F32);
        if straddles(problem, false, self.tile[2]) {
            Some(STRADDLING)
        } else if self.passes == 2 && (has_f32 || problem.k_group(false).is_some()) {
            Some(SPILLING)
        } else {
            self.fragments.refusal(problem, self.tile[2])
        }
    }

    /// The range guard judges a tile's lines together. So under it, A must fit f16 as it is, and all
    /// entries must take the same columns of B, with the same threads.
    fn invariant_order(&self, problem: &Problem) -> Option<Order> {
        let [_, columns, depth] = self.tile;
        let guards_alike = Guard::of(problem).is_none_or(|guard| {
            !guard.inputs[0].is_watched()
                && columns == 4 * self.fragments.side
                && self.subgroups[0] * self.subgroups[1] == 4
        });
        let order = if self.fragments.side == 16 { Order::Mma16x16 } else { Order::Mma8x8 };
        (depth == 4 * self.fragments.side
            && self.passes == 1
            && !self.fragments.integer
            && guards_alike)
            .then_some(order)
    }

    fn sums_lines(&self, dtype: DType) -> bool {
        dtype == DType::F16
    }

    fn work(&self, _device: &Capabilities, matrix_cost: f32) -> Work {
        let ([m, n, k], [down, across]) = (self.tile.map(|it| it as f32), self.subgroups);
        let (reads, staged) = ((m * across as f32 + n * down as f32) * k, (m + n) * k);
        Work {
            step: m * n * k * matrix_cost + 2.0 * reads + 4.0 * staged,
            accumulators: self.accumulators() * if self.fragments.integer { 2 } else { 1 },
            memory_efficiency: 0.8,
        }
    }

    fn slowdown(&self, &Reading { dtype, strided, share, .. }: &Reading) -> f32 {
        match dtype {
            _ if strided => 2.0 * share,
            _ if !dtype.is_float() && !self.fragments.integer => {
                // Deeper tiles give each thread more weights that share their scales.
                let cost = if self.tile[2] > 64 { 0.33 } else { 0.4 };
                cost * share * decoding_work(dtype, self.tile[2])
            }
            DType::F32 => 0.6 * share,
            DType::BF16 => 0.4 * share,
            _ => 0.0,
        }
    }

    fn lengthening(&self, problem: &Problem) -> f32 {
        problem.k_group(false).map_or(1.0, |group| 1.0 + 40.0 / group as f32)
    }

    fn footprint(&self, _problem: &Problem) -> Footprint {
        Footprint { accumulators: self.accumulators(), loads_crowd: false, decodes_in_place: false }
    }

    fn calibration(&self) -> Option<(DType, Option<bool>)> {
        Some(if self.fragments.integer { (DType::S8, Some(true)) } else { (DType::F16, None) })
    }

    fn loaders(&self, configurator: &Configurator<'_>, threads: u32) -> [Loader; 2] {
        configurator.problem.inputs().each_ref().map(|view| {
            let block = self.pipeline().block(view.role.owner(), threads);
            block.loader(configurator, view, view.is_k_major(), u32::MAX)
        })
    }

    fn folding(&self, problem: &Problem) -> Folding {
        Fragments::folding(problem)
    }

    /// Large tiles that fold groups have no registers to spare for prefetching.
    fn pins_loads(&self, product: &Product) -> bool {
        self.tile[0] <= 16 || product.folding.is_none_or(|folding| folding.group == 0)
    }

    fn decodes_in_f16(&self, kernel: &KernelConfig) -> bool {
        Fragments::decodes_in_f16(kernel)
    }

    fn compose(&self, kernel: &KernelConfig, product: &Product, source: &mut Source) {
        let memory = self.shared_memory(product.loaders.map(|loader| loader.k_major));
        let width = Fragments::shared_width(kernel);
        for (of, [length, pitch]) in [Of::A, Of::B].into_iter().zip(memory.lengths_and_pitches) {
            let input = self.fragments.compose_input(kernel, product, of, source);
            let stores = self.stores(&input, product.threads);
            self.pipeline().compose_staging(product, &input, stores, source);
            input
                .scope(source)
                .constant("BUFFER_LENGTH", length / width)
                .constant("PITCH", pitch / width)
                .include("mainloops/mma/shared.wgsl");
        }
        let subgroups = self.subgroups[0] * self.subgroups[1];
        self.fragments.compose(kernel, subgroups, source);
        self.fragments.compose_patch(kernel, product, &memory.patch, source);
        let prefetch_depth =
            self.prefetch_depths[usize::from(kernel.matrix(Of::B).dtype.is_float())];
        Pipeline { prefetch_depth, ..self.pipeline() }.compose(product, source);
        source
            .global()
            .constant("SUBGROUPS", self.subgroups)
            .constant("PATCH_PITCH", memory.patch_pitch)
            .constant("SWAPS_MIDDLE", self.swaps_middle(kernel, product))
            .include("mainloops/mma/mma.wgsl");
    }
}
