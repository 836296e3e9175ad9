//! The naive main loop, which accepts every problem: one quad of C for each thread.

use wgemm_catalog::{Selector, Shape};

use super::{Footprint, MainLoop, Order, Reading, Work};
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
pub struct Naive;

/// It is as wide as the gated pairs that may share a computed scale.
const TILE: [u32; 3] = [4, 64, 4];

impl MainLoop for Naive {
    fn name(&self) -> String {
        "plain".into()
    }

    fn tile(&self) -> [u32; 3] {
        TILE
    }

    fn shape(&self, _subgroup_size: u32) -> Shape {
        Shape { tile: TILE, threads: TILE[0] * TILE[1] / 4, workgroup_bytes: 0 }
    }

    fn selector(&self) -> Selector {
        Selector::default()
    }

    fn refusal(&self, _problem: &Problem) -> Option<&'static str> {
        None
    }

    fn invariant_order(&self, _problem: &Problem) -> Option<Order> {
        Some(Order::Naive)
    }

    fn work(&self, _device: &Capabilities, _matrix_cost: f32) -> Work {
        let products: u32 = TILE.iter().product();
        Work { step: 16.0 * products as f32, accumulators: 4, memory_efficiency: 0.8 }
    }

    /// Its time swings with layouts that calibration mixes, so it counts at its worst.
    fn slowdown(&self, _reading: &Reading) -> f32 {
        0.5
    }

    fn footprint(&self, _problem: &Problem) -> Footprint {
        Footprint { accumulators: 4, loads_crowd: false, decodes_in_place: false }
    }

    fn calibration(&self) -> Option<(DType, Option<bool>)> {
        Some((DType::F32, None))
    }

    fn loaders(&self, _configurator: &Configurator<'_>, _threads: u32) -> [Loader; 2] {
        [Loader::strided(4); 2]
    }

    fn compose(&self, kernel: &KernelConfig, product: &Product, source: &mut Source) {
        let converter = if kernel.is_integer() { Converter::I32 } else { Converter::F32 };
        for (of, loader) in [Of::A, Of::B].into_iter().zip(product.loaders) {
            Input::new(kernel, of, loader, converter).compose(source);
        }
        source.global().include("mainloops/naive.wgsl");
    }
}
