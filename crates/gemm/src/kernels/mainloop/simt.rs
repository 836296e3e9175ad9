//! The SIMT main loop: each thread adds outer products to a register tile, from K tiles in workgroup memory.

use wgemm_catalog::{Selector, Shape, Types};

use super::staging::Stores;
use super::tiled::Pipeline;
use super::{Folding, Footprint, MainLoop, Order, Reading, STRADDLING, Work, straddles};
use crate::capabilities::Capabilities;
use crate::describe::Of;
use crate::format::DType;
use crate::kernels::compose::Source;
use crate::kernels::config::{KernelConfig, Product};
use crate::kernels::configure::Configurator;
use crate::kernels::input::{Converter, Input};
use crate::kernels::loader::Loader;
use crate::problem::Problem;

#[derive(Debug)]
pub struct Simt {
    pub tile: [u32; 3],
    /// The rows and columns of a thread's accumulators.
    pub register_tile: [u32; 2],
    /// Whether it multiplies packed bytes, and not f32.
    pub dot4: bool,
    pub buffers: u32,
    pub prefetch_depth: u32,
}

impl Simt {
    fn pipeline(&self) -> Pipeline {
        let Self { tile, prefetch_depth, buffers, .. } = *self;
        Pipeline { prefetch_depth, buffers, ..Pipeline::new(tile) }
    }

    fn accumulators(&self) -> u32 {
        self.register_tile[0] * self.register_tile[1]
    }

    /// The elements along K in one word of workgroup memory.
    fn word_elements(&self) -> u32 {
        if self.dot4 { 4 } else { 1 }
    }

    /// The quads from one line of workgroup memory to the next. Vectors along K are transposed on
    /// their way in, and a quad of padding spreads their stores over the banks.
    fn pitch(&self, of: Of, k_major: bool) -> u32 {
        self.tile[of as usize] / 4 + u32::from(k_major)
    }
}

impl MainLoop for Simt {
    fn name(&self) -> String {
        super::name(if self.dot4 { "dot4" } else { "tiles" }, self.tile)
    }

    fn tile(&self) -> [u32; 3] {
        self.tile
    }

    fn shape(&self, _subgroup_size: u32) -> Shape {
        let [m, n, k] = self.tile;
        let lines = self.buffers * k / self.word_elements();
        let workgroup_bytes = 16 * lines * (self.pitch(Of::A, true) + self.pitch(Of::B, true));
        Shape { tile: self.tile, threads: m * n / self.accumulators(), workgroup_bytes }
    }

    fn selector(&self) -> Selector {
        let arithmetic = if self.dot4 { Types::INT8 } else { Types::F32 };
        Selector { arithmetic, ..Selector::default() }
    }

    fn refusal(&self, problem: &Problem) -> Option<&'static str> {
        straddles(problem, true, self.tile[2]).then_some(STRADDLING)
    }

    /// The ragged K tile goes first, so only entries of one depth add in the same order.
    fn invariant_order(&self, _problem: &Problem) -> Option<Order> {
        (self.tile[2] == 16).then_some(Order::Simt)
    }

    fn sums_lines(&self, dtype: DType) -> bool {
        dtype.is_float()
    }

    fn work(&self, device: &Capabilities, _matrix_cost: f32) -> Work {
        let ([m, n, k], [rows, columns]) = (self.tile.map(|it| it as f32), self.register_tile);
        let reads_per_product = 1.5 * (rows + columns) as f32 / self.accumulators() as f32;
        let packing = if self.dot4 && device.has_packed_dot() { 0.45 } else { 1.0 };
        let step = (m * n * k * (1.0 + reads_per_product) + 10.0 * ((m + n) * k)) * packing;
        Work { step, accumulators: self.accumulators(), memory_efficiency: 0.8 }
    }

    fn slowdown(&self, &Reading { of, k_major, strided, share, .. }: &Reading) -> f32 {
        match (self.dot4, of) {
            (true, _) if strided || !k_major => 1.5 * share,
            (false, _) if strided => 0.15 * share + 0.03,
            // Calibration mixes the two layouts of B.
            (false, Of::B) if k_major => 0.05,
            (false, Of::B) => -0.05,
            _ => 0.0,
        }
    }

    fn footprint(&self, _problem: &Problem) -> Footprint {
        let loads_crowd = self.prefetch_depth > 1;
        Footprint { accumulators: self.accumulators(), loads_crowd, decodes_in_place: false }
    }

    fn calibration(&self) -> Option<(DType, Option<bool>)> {
        Some(if self.dot4 { (DType::S8, Some(true)) } else { (DType::F32, None) })
    }

    fn loaders(&self, configurator: &Configurator<'_>, threads: u32) -> [Loader; 2] {
        configurator.problem.inputs().each_ref().map(|view| {
            let k_major = view.is_k_major() || self.dot4;
            // Across K, a quad is stored in 16 bytes, and neighbours' stores should touch.
            let most = if k_major { u32::MAX } else { 4 };
            self.pipeline().block(view.role.owner(), threads).loader(
                configurator,
                view,
                k_major,
                most,
            )
        })
    }

    /// Zero points are corrected for at each fold, so their groups count too.
    fn folding(&self, problem: &Problem) -> Folding {
        Folding::at_groups(problem, true)
    }

    fn compose(&self, kernel: &KernelConfig, product: &Product, source: &mut Source) {
        let converter = if self.dot4 { Converter::S8x4 } else { Converter::F32 };
        for (of, loader) in [Of::A, Of::B].into_iter().zip(product.loaders) {
            let input = Input::new(kernel, of, loader, converter);
            input.compose(source);
            self.pipeline().compose_staging(product, &input, Stores::PLAIN, source);
            let layout = if loader.k_major { "k_major" } else { "mn_major" };
            input
                .scope(source)
                .constant("PITCH", self.pitch(of, loader.k_major))
                .include(&format!("mainloops/simt/shared_{layout}.wgsl"));
        }
        source
            .global()
            .constant("REGISTER_ROWS", self.register_tile[0])
            .constant("REGISTER_COLUMNS", self.register_tile[1])
            .constant("WORD_ELEMENTS", self.word_elements())
            .constant("COMPACT", kernel.target.compact)
            .constant("HAS_PACKED_DOT", kernel.target.has_packed_dot)
            .include("bits/dot4.wgsl")
            .include("mainloops/registers.wgsl")
            .include("mainloops/simt/grid.wgsl")
            .include(if self.dot4 { "mainloops/simt/dot4.wgsl" } else { "mainloops/simt/fma.wgsl" })
            .include("mainloops/simt/simt.wgsl");

        // Through Tint the branch gains up to 9% on an H200. Natively, or with two buffers, it loses 3%.
        let decodes = !self.dot4 && kernel.matrix(Of::B).dtype != DType::F32;
        let branches_to_store = kernel.target.is_browser && self.buffers == 1 && decodes;
        Pipeline { branches_to_store, ..self.pipeline() }.compose(product, source);
    }
}
