//! The MMA main loop: subgroups multiply f16 fragments on the matrix units, from K tiles in workgroup memory.

use wgemm_catalog::{Features, Selector, Shape, Types};

use super::tiled::{LineOrder, Pipeline};
use super::{Folding, Footprint, MainLoop, Order, Reading, SPILLING, STRADDLING, Work, straddles};
use crate::capabilities::Capabilities;
use crate::describe::{Argument, Of};
use crate::format::DType;
use crate::kernels::compose::Source;
use crate::kernels::config::{KernelConfig, Product};
use crate::kernels::configure::Configurator;
use crate::kernels::guard::{GUARD_BYTES, Guard, Narrowing};
use crate::kernels::loader::{Converter, Input, Loader};
use crate::problem::Problem;

#[derive(Debug)]
pub struct Mma {
    pub tile: [u32; 3],
    /// The side of a fragment: 8 or 16.
    pub side: u32,
    /// Whether it multiplies small integers, and folds their sums into i32 while they are still exact.
    pub integer: bool,
    /// The rows and columns of its grid of subgroups.
    pub subgroups: [u32; 2],
    pub prefetch_depth: u32,
    /// One or two. Each pass is an even number of fragments deep.
    pub passes: u32,
}

/// The elements that pad a line of workgroup memory, to spread lines over the banks.
const PADDING: u32 = 8;

/// The columns that each subgroup hands to the epilogue in a round.
const ROUND_COLUMNS: u32 = 16;

/// One kernel's workgroup memory.
struct SharedMemory {
    /// For A and for B, its halves, and those from one line to the next.
    lengths_and_pitches: [[u32; 2]; 2],
    /// The floats from one row to the next, in the patch through which accumulators leave.
    patch_pitch: u32,
    bytes: u32,
}

impl Mma {
    fn pipeline(&self) -> Pipeline {
        let Self { tile, prefetch_depth, passes, .. } = *self;
        // DX12 has no cooperative matrices, so FXC never sees these kernels.
        Pipeline { tile, prefetch_depth, buffers: 1, passes, leaves_mid_loop: true }
    }

    /// For a thread, where subgroups have 32.
    fn accumulators(&self) -> u32 {
        self.tile[0] * self.tile[1] / (self.subgroups[0] * self.subgroups[1] * 32)
    }

    fn shared_memory(&self, k_major: [bool; 2]) -> SharedMemory {
        let depth = self.tile[2] / self.passes;
        let lengths_and_pitches = [0, 1].map(|i| {
            let [lines, width] =
                if k_major[i] { [self.tile[i], depth] } else { [depth, self.tile[i]] };
            // The last line needs no padding, and that leaves room for the range guard.
            [lines * (width + PADDING) - PADDING, width + PADDING]
        });
        let operand_bytes: u32 = lengths_and_pitches.iter().map(|[length, _]| 2 * length).sum();
        let other_bytes = operand_bytes + if self.integer { 0 } else { GUARD_BYTES };
        let bytes =
            |patch_pitch: u32| other_bytes + 4 * self.side * self.subgroups[0] * patch_pitch;

        // Padding the patch is not worth a workgroup fewer on a unit that has 48 KiB.
        let (resident, columns) =
            (|pitch| (48 << 10) / bytes(pitch), ROUND_COLUMNS * self.subgroups[1]);
        let is_free = resident(columns + PADDING) == resident(columns);
        let patch_pitch = if is_free { columns + PADDING } else { columns };
        SharedMemory { lengths_and_pitches, patch_pitch, bytes: bytes(patch_pitch) }
    }

    /// Threads store 128 bytes together, and those should cover all the banks.
    fn line_order(&self, input: &Input<'_>, threads: u32) -> LineOrder {
        let per_line = self.pipeline().vectors_per_line(input);
        if self.passes == 2 && !input.loader.k_major {
            let lines_at_once = threads / per_line;
            let alternates_passes = lines_at_once > 4 && self.tile[2] > lines_at_once;
            return LineOrder { swizzle: 1, alternates_passes };
        }
        let swizzle = match per_line {
            _ if threads < 32 => 1,
            8 if self.passes == 2 => 2,
            2 | 4 => 8 / per_line,
            _ => 1,
        };
        LineOrder { swizzle, alternates_passes: false }
    }

    fn fragment_type(&self, element: &str, role: Of) -> String {
        format!("coop_mat{0}x{0}<{element}, {role:?}>", self.side)
    }
}

impl MainLoop for Mma {
    fn name(&self) -> String {
        super::name(
            &format!("matrix{}{}", self.side, if self.integer { "i" } else { "" }),
            self.tile,
        )
    }

    fn tile(&self) -> [u32; 3] {
        self.tile
    }

    fn shape(&self, subgroup_size: u32) -> Shape {
        let layouts = [[false, false], [false, true], [true, false], [true, true]];
        let bytes = layouts.map(|k_major| self.shared_memory(k_major).bytes);
        Shape {
            tile: self.tile,
            threads: self.subgroups[0] * self.subgroups[1] * subgroup_size,
            workgroup_bytes: bytes.into_iter().fold(0, u32::max),
        }
    }

    fn selector(&self) -> Selector {
        Selector {
            arithmetic: if self.integer { Types::INT8 } else { Types::F16 },
            features: if self.side == 8 { Features::MATRIX_8X8 } else { Features::MATRIX_16X16 },
            ..Selector::default()
        }
    }

    fn refusal(&self, problem: &Problem) -> Option<&'static str> {
        let has_f32 = problem.inputs().iter().any(|view| view.dtype == DType::F32);
        if straddles(problem, false, self.tile[2]) {
            Some(STRADDLING)
        } else if self.integer && problem.exact_terms_in_f32() < u64::from(self.tile[2]) {
            Some("the zero points are too wide to be exact in f16")
        } else if self.passes == 2 && (has_f32 || problem.k_group(false).is_some()) {
            Some(SPILLING)
        } else {
            None
        }
    }

    /// The range guard judges a tile's lines together. So under it, A must fit f16 as it is, and all
    /// entries must take the same columns of B, with the same threads.
    fn invariant_order(&self, problem: &Problem) -> Option<Order> {
        let [_, columns, depth] = self.tile;
        let guards_alike = Guard::of(problem).is_none_or(|guard| {
            !guard.inputs[0].is_watched()
                && columns == 4 * self.side
                && self.subgroups[0] * self.subgroups[1] == 4
        });
        let order = if self.side == 16 { Order::Mma16x16 } else { Order::Mma8x8 };
        (depth == 4 * self.side && self.passes == 1 && !self.integer && guards_alike)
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
            accumulators: self.accumulators() * if self.integer { 2 } else { 1 },
            memory_efficiency: 0.8,
        }
    }

    fn slowdown(&self, &Reading { dtype, strided, share, .. }: &Reading) -> f32 {
        match dtype {
            _ if strided => 2.0 * share,
            _ if dtype.is_blocks() => 0.25 * share,
            DType::F32 => 0.6 * share,
            DType::BF16 => 0.4 * share,
            _ => 0.0,
        }
    }

    fn folding_slowdown(&self, problem: &Problem) -> f32 {
        problem.k_group(false).map_or(1.0, |group| 1.0 + 64.0 / group as f32)
    }

    fn footprint(&self, _problem: &Problem) -> Footprint {
        Footprint { accumulators: self.accumulators(), loads_crowd: false, decodes_in_place: false }
    }

    fn calibration(&self) -> (DType, Option<bool>) {
        if self.integer { (DType::S8, Some(true)) } else { (DType::F16, None) }
    }

    fn loaders(&self, configurator: &Configurator<'_>, threads: u32) -> [Loader; 2] {
        configurator.problem.inputs().each_ref().map(|view| {
            self.pipeline().loader(configurator, view, view.is_k_major(), threads, u32::MAX)
        })
    }

    fn folding(&self, problem: &Problem) -> Folding {
        let group = problem.k_group(false).unwrap_or(0) as u32;
        Folding { group, exact_terms: problem.exact_terms_in_f32() as u32 }
    }

    /// Large tiles that fold groups have no registers to spare for prefetching.
    fn pins_loads(&self, product: &Product) -> bool {
        self.tile[0] <= 16 || product.folding.is_none_or(|folding| folding.group == 0)
    }

    /// It pays only where B's scales are f16 too, so that its elements never pass through f32.
    fn decodes_in_f16(&self, kernel: &KernelConfig) -> bool {
        let blocks = kernel.matrix(Of::B).dtype.blocks();
        let mut scales =
            [Of::A, Of::B].into_iter().filter_map(|of| kernel.loop_table(Argument::Scale(of)));
        super::can_decode_in_f16(kernel)
            && blocks.is_none_or(|blocks| blocks.scale_is_f16 && !blocks.has_minimums)
            && scales.all(|table| table.dtype == DType::F16)
    }

    fn compose(&self, kernel: &KernelConfig, product: &Product, source: &mut Source) {
        let memory = self.shared_memory(product.loaders.map(|loader| loader.k_major));
        let (element, width) =
            if kernel.target.vector_pointers { ("vec4<f16>", 4) } else { ("f16", 1) };
        for (of, loader) in [Of::A, Of::B].into_iter().zip(product.loaders) {
            let input = Input::new(kernel, of, loader, Converter::F16);
            input.compose(source);
            let narrowing = product.guard.map_or(Narrowing::NONE, |it| it.inputs[of as usize]);
            narrowing.compose(&input, source);
            let scales_in_f16 = of == Of::B
                && self.decodes_in_f16(kernel)
                && input.has_one_scale()
                && !narrowing.guesses();
            let order = self.line_order(&input, product.threads);
            self.pipeline().compose_staging(product, &input, order, source);
            let [length, pitch] = memory.lengths_and_pitches[of as usize];
            input
                .scope(source)
                .constant("SCALES_IN_F16", scales_in_f16)
                .constant("SHARED_LENGTH", length / width)
                .constant("PITCH", pitch / width)
                .alias("Fragment", &self.fragment_type("f16", of))
                .include("mainloops/mma/shared.wgsl");
        }
        let mut scope = source.global();
        scope
            .constant("SIDE", self.side)
            .constant("SUBGROUPS", self.subgroups)
            .constant("SUBGROUP_SIZE_IS_FIXED", kernel.target.subgroup_size_is_fixed)
            .constant("ROUND_FRAGMENTS", ROUND_COLUMNS / self.side)
            .constant("PATCH_PITCH", memory.patch_pitch)
            .constant("SHARED_WIDTH", width)
            .alias("SharedElement", element)
            .alias("AccumulatorFragment", &self.fragment_type("f32", Of::C))
            .include("mainloops/mma/mma.wgsl");
        if self.integer {
            scope.include("mainloops/registers.wgsl").include("mainloops/mma/integer.wgsl");
        }
        self.pipeline().compose(source);
        if let Some(guard) = &product.guard {
            guard.compose(kernel, product, source);
        }
    }
}
