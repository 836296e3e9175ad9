//! The staged GEMV main loop, for 8 rows or more with no matrix units: A is shared through workgroup memory.

use wgemm_catalog::{Restrictions, Selector, Shape, Types};

use super::grid::Grid;
use super::staging::{Block, Stores};
use super::{Footprint, MainLoop, Reading, Work};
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
pub struct StagedGemv {
    /// Its B is K-major.
    pub grid: Grid,
    /// The length of a K tile.
    pub depth: u32,
}

impl StagedGemv {
    fn block_of_a(&self) -> Block {
        Block { outer: self.grid.rows, depth: self.depth, stagers: self.grid.threads }
    }
}

impl MainLoop for StagedGemv {
    fn name(&self) -> String {
        super::name(&format!("staged{}", self.grid.bits()), self.tile())
    }

    fn tile(&self) -> [u32; 3] {
        [self.grid.rows, self.grid.columns, self.depth]
    }

    fn shape(&self, _subgroup_size: u32) -> Shape {
        let workgroup_bytes = 4 * self.grid.rows * self.depth + self.grid.reduction_bytes();
        Shape { tile: self.tile(), threads: self.grid.threads, workgroup_bytes }
    }

    fn selector(&self) -> Selector {
        Selector { arithmetic: Types::F32, ..self.grid.selector() }
    }

    fn restrictions(&self) -> Restrictions {
        self.grid.restrictions()
    }

    fn refusal(&self, _problem: &Problem) -> Option<&'static str> {
        None
    }

    fn work(&self, _device: &Capabilities, _matrix_cost: f32) -> Work {
        let [m, n, k] = self.tile().map(|extent| extent as f32);
        Work {
            step: n * k * (4.0 + m * (1.0 + 1.5 / self.grid.thread_columns as f32)) + 10.0 * m * k,
            accumulators: self.grid.accumulators(),
            memory_efficiency: 0.9,
        }
    }

    fn slowdown(&self, &Reading { of, strided, .. }: &Reading) -> f32 {
        match of {
            Of::A if strided => 0.2,
            Of::B if strided => 1.0,
            _ => 0.0,
        }
    }

    fn footprint(&self, _problem: &Problem) -> Footprint {
        Footprint {
            accumulators: self.grid.accumulators(),
            loads_crowd: true,
            decodes_in_place: true,
        }
    }

    fn calibration(&self) -> Option<(DType, Option<bool>)> {
        Some((self.grid.made_for, Some(true)))
    }

    fn loaders(&self, configurator: &Configurator<'_>, _threads: u32) -> [Loader; 2] {
        let [a, b] = configurator.problem.inputs();
        // A line of B is shared by the threads along K.
        let line = Block { outer: 1, depth: self.depth, stagers: self.grid.threads_k() };
        [(self.block_of_a(), a), (line, b)]
            .map(|(block, view)| block.loader(configurator, view, true, u32::MAX))
    }

    fn pins_loads(&self, _product: &Product) -> bool {
        true
    }

    fn decodes_in_f16(&self, kernel: &KernelConfig) -> bool {
        super::can_decode_in_f16(kernel)
    }

    fn compose(&self, kernel: &KernelConfig, product: &Product, source: &mut Source) {
        let [a, b] = [Of::A, Of::B]
            .map(|of| Input::new(kernel, of, product.loaders[of as usize], Converter::F32));
        a.compose(source);
        b.compose(source);
        self.block_of_a().compose(&a, Stores::PLAIN, source);
        self.grid.compose(b.loader.width, source);
        source
            .global()
            .constant("PASSES", 1)
            .constant("LIFTS_A", false)
            .include("mainloops/gemv/staged.wgsl");
    }
}
