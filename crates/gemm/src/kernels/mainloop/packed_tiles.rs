//! The packed main loop for many rows: register tiles of dot products, from K tiles in workgroup memory.

use wgemm_catalog::{Selector, Shape};

use super::packed::{self, MADE_FOR, SLOT};
use super::staging::{Block, Stores};
use super::tiled::Pipeline;
use super::{Footprint, MainLoop, Reading, Work};
use crate::capabilities::Capabilities;
use crate::describe::Of;
use crate::format::DType;
use crate::kernels::compose::Source;
use crate::kernels::config::{KernelConfig, Product};
use crate::kernels::configure::Configurator;
use crate::kernels::loader::Loader;
use crate::problem::{Problem, QUANTIZED_GROUP};

#[derive(Debug)]
pub struct PackedTiles {
    pub tile: [u32; 3],
    /// The rows and columns of a thread's accumulators.
    pub register_tile: [u32; 2],
}

impl PackedTiles {
    fn accumulators(&self) -> u32 {
        self.register_tile[0] * self.register_tile[1]
    }

    /// As `packed/shared.wgsl` lays it out. A line of A has a word for each group, and one of B has a
    /// word for each slot: two factors for a group, or one for each half.
    fn workgroup_bytes(&self) -> u32 {
        let [m, n, k] = self.tile;
        let padding = self.register_tile[0] + self.register_tile[1] + 4;
        k * (m + n + padding) + 4 * (m * k / QUANTIZED_GROUP as u32 + n * k / SLOT)
    }
}

impl MainLoop for PackedTiles {
    fn name(&self) -> String {
        super::name("packed", self.tile)
    }

    fn tile(&self) -> [u32; 3] {
        self.tile
    }

    fn shape(&self, _subgroup_size: u32) -> Shape {
        let threads = self.tile[0] * self.tile[1] / self.accumulators();
        Shape { tile: self.tile, threads, workgroup_bytes: self.workgroup_bytes() }
    }

    /// Two factors for each slot of B are twice what its shape has room for.
    fn extra_workgroup_bytes(&self, problem: &Problem) -> u32 {
        let [_, n, k] = self.tile;
        u32::from(packed::needs_slot_sums(problem.matrix(Of::B).dtype)) * 4 * n * k / SLOT
    }

    fn selector(&self) -> Selector {
        packed::selector()
    }

    fn refusal(&self, _problem: &Problem) -> Option<&'static str> {
        None
    }

    fn takes_quantized_copy(&self) -> bool {
        true
    }

    fn work(&self, device: &Capabilities, _matrix_cost: f32) -> Work {
        let ([m, n, k], [rows, columns]) = (self.tile.map(|it| it as f32), self.register_tile);
        let reads_per_product = 0.5 * (rows + columns) as f32 / self.accumulators() as f32;
        Work {
            step: m * n * k * (packed::product_cost(device) + reads_per_product)
                + (m + 3.0 * n) * k,
            accumulators: self.accumulators(),
            memory_efficiency: 0.8,
        }
    }

    fn slowdown(&self, &Reading { of, dtype, strided, share, .. }: &Reading) -> f32 {
        match of {
            Of::B if strided => 0.5 * share,
            Of::B => 0.1 * share * packed::extra_decoding(dtype),
            _ => 0.0,
        }
    }

    /// It holds a group of each of its columns too.
    fn footprint(&self, _problem: &Problem) -> Footprint {
        let accumulators = self.accumulators() + 4 * self.register_tile[1];
        Footprint { accumulators, loads_crowd: false, decodes_in_place: false }
    }

    fn calibration(&self) -> Option<(DType, Option<bool>)> {
        Some((MADE_FOR, Some(true)))
    }

    fn loaders(&self, configurator: &Configurator<'_>, threads: u32) -> [Loader; 2] {
        configurator.problem.inputs().each_ref().map(|view| {
            let block = Pipeline::new(self.tile).block(view.role.owner(), threads);
            // Where there is less than a slot for each thread, some threads stage nothing.
            let block = Block { stagers: threads.min(block.outer * block.depth / SLOT), ..block };
            packed::whole_slots(block.loader(configurator, view, true, u32::MAX), view)
        })
    }

    fn compose(&self, kernel: &KernelConfig, product: &Product, source: &mut Source) {
        let group = packed::group_length(kernel.matrix(Of::B).dtype);
        let inputs = packed::compose(kernel, product, group, source);
        for (input, factor_length) in inputs.iter().zip([QUANTIZED_GROUP as u32, group]) {
            let block = Pipeline::new(self.tile).block(input.of, product.threads);
            block.compose_fetch(input, Stores::PLAIN, source);
            input
                .scope(source)
                .constant("FACTOR_LENGTH", factor_length)
                .constant("IS_SUMMED", false)
                .include("mainloops/packed/shared.wgsl");
        }
        source
            .global()
            .constant("REGISTER_ROWS", self.register_tile[0])
            .constant("REGISTER_COLUMNS", self.register_tile[1])
            .include("mainloops/registers.wgsl")
            .include("mainloops/simt/grid.wgsl")
            .include("mainloops/packed/tiles.wgsl");
        Pipeline::new(self.tile).compose(product, source);
    }
}
