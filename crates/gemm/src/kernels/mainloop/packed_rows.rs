//! The packed main loop for few rows: B streams through registers once, and threads share K.

use wgemm_catalog::{Restrictions, Selector, Shape};

use super::grid::Grid;
use super::packed::{self, SLOT};
use super::{Footprint, MainLoop, Reading, Work};
use crate::capabilities::Capabilities;
use crate::describe::Of;
use crate::format::DType;
use crate::kernels::compose::Source;
use crate::kernels::config::{KernelConfig, Product};
use crate::kernels::configure::Configurator;
use crate::kernels::loader::Loader;
use crate::problem::{K, M, Problem, QUANTIZED_GROUP};

/// The least length along K of a register tile.
const DEPTH: u32 = QUANTIZED_GROUP as u32;

#[derive(Debug)]
pub struct PackedRows {
    /// Its B is K-major.
    pub grid: Grid,
}

impl MainLoop for PackedRows {
    fn name(&self) -> String {
        super::name("packedrows", self.tile())
    }

    fn tile(&self) -> [u32; 3] {
        [self.grid.rows, self.grid.columns, self.grid.threads_k() * DEPTH]
    }

    fn shape(&self, _subgroup_size: u32) -> Shape {
        let workgroup_bytes = self.grid.reduction_bytes();
        Shape { tile: self.tile(), threads: self.grid.threads, workgroup_bytes }
    }

    fn selector(&self) -> Selector {
        packed::selector()
    }

    fn restrictions(&self) -> Restrictions {
        self.grid.restrictions()
    }

    fn refusal(&self, _problem: &Problem) -> Option<&'static str> {
        None
    }

    fn takes_quantized_copy(&self) -> bool {
        true
    }

    fn work(&self, device: &Capabilities, _matrix_cost: f32) -> Work {
        let [m, n, k] = self.tile().map(|extent| extent as f32);
        Work {
            step: n * k * (2.0 + m * (packed::product_cost(device) + 0.3)),
            accumulators: self.grid.accumulators(),
            memory_efficiency: 0.95,
        }
    }

    fn slowdown(&self, &Reading { of, dtype, strided, .. }: &Reading) -> f32 {
        match of {
            Of::B if strided => 1.5,
            Of::B => packed::extra_decoding(dtype) / (1.0 + self.grid.rows as f32),
            _ => 0.0,
        }
    }

    /// It is calibrated on one tile of rows, and is slower on several, which each decode B.
    fn lengthening(&self, problem: &Problem) -> f32 {
        if problem.extents[M] > u64::from(self.grid.rows) { 1.2 } else { 1.0 }
    }

    fn footprint(&self, _problem: &Problem) -> Footprint {
        let loads_crowd = self.grid.rows > 2;
        Footprint { accumulators: self.grid.accumulators(), loads_crowd, decodes_in_place: true }
    }

    fn calibration(&self) -> Option<(DType, Option<bool>)> {
        Some((self.grid.made_for, Some(true)))
    }

    fn loaders(&self, configurator: &Configurator<'_>, _threads: u32) -> [Loader; 2] {
        let [a, b] = configurator.problem.inputs();
        let of_b = configurator.interleaving_loader(b, u64::MAX);
        let of_b = of_b.unwrap_or_else(|| configurator.loader(b, K, DEPTH.into()));
        [
            configurator.loader(a, K, SLOT.into()),
            packed::whole_slots(of_b, b).without_picking(b.dtype),
        ]
    }

    fn compose(&self, kernel: &KernelConfig, product: &Product, source: &mut Source) {
        let b = product.loaders[1];
        let group =
            if b.pieces > 1 { SLOT } else { packed::group_length(kernel.matrix(Of::B).dtype) };
        packed::compose(kernel, product, group, source);
        self.grid.compose(b.width.max(DEPTH), source);
        source.global().constant("LIFTS_A", false).include("mainloops/packed/rows.wgsl");
    }
}
