//! The tiny main loop, for large batches of small matrices, and for a long one by a small one.

use wgemm_catalog::{Restrictions, Selector, Shape};

use super::{Footprint, MainLoop, Reading, STRADDLING, Work};
use crate::capabilities::Capabilities;
use crate::describe::Of;
use crate::format::DType;
use crate::kernels::compose::Source;
use crate::kernels::config::{KernelConfig, Product};
use crate::kernels::configure::Configurator;
use crate::kernels::input::{Converter, Input};
use crate::kernels::loader::Loader;
use crate::problem::{K, N, Problem};

#[derive(Debug)]
pub struct Tiny;

const THREADS: u32 = 128;

/// Past this, threads that walk along K alone waste most of each line of memory that they fetch.
const LONGEST_K: u64 = 256;

impl MainLoop for Tiny {
    fn name(&self) -> String {
        "tiny".into()
    }

    fn tile(&self) -> [u32; 3] {
        [1, 4, 4]
    }

    fn shape(&self, _subgroup_size: u32) -> Shape {
        Shape { tile: self.tile(), threads: THREADS, workgroup_bytes: 0 }
    }

    fn tiles_per_workgroup(&self) -> u32 {
        THREADS
    }

    fn selector(&self) -> Selector {
        Selector::default()
    }

    fn restrictions(&self) -> Restrictions {
        let mut restrictions = Restrictions { max_slices: 1, ..Restrictions::default() };
        restrictions.sizes[2] = 0..=LONGEST_K;
        restrictions
    }

    fn refusal(&self, problem: &Problem) -> Option<&'static str> {
        let has_own_scheduler =
            problem.grouping.map(|_| "its threads cannot find routed or grouped tiles");
        has_own_scheduler.or(problem.k_group(false).map(|_| STRADDLING))
    }

    /// Most of its instructions go into the loads, of which a step has five.
    fn work(&self, _device: &Capabilities, _matrix_cost: f32) -> Work {
        Work { step: 60.0, accumulators: 4, memory_efficiency: 0.95 }
    }

    fn slowdown(&self, &Reading { of, dtype, k_major, strided, .. }: &Reading) -> f32 {
        let share = if of == Of::A { 0.2 } else { 0.8 };
        match of {
            _ if dtype.is_blocks() => 3.0 * share,
            Of::A if strided || !k_major => 1.5 * share,
            Of::B if strided => 1.5 * share,
            _ => 0.0,
        }
    }

    /// The longer K is, the further apart are the loads of neighbouring threads, and the less the cache
    /// shares. Tables of scales take loads of their own.
    fn lengthening(&self, problem: &Problem) -> f32 {
        let steps = problem.extents[K].div_ceil(4) as f32;
        let has_tables = problem.loop_tables(Of::B).next().is_some();
        steps.powf(0.2) * if has_tables { 1.6 } else { 1.0 }
    }

    fn footprint(&self, _problem: &Problem) -> Footprint {
        Footprint { accumulators: 4, loads_crowd: false, decodes_in_place: true }
    }

    /// Its work is too little to time apart from the memory's.
    fn calibration(&self) -> Option<(DType, Option<bool>)> {
        None
    }

    fn loaders(&self, configurator: &Configurator<'_>, _threads: u32) -> [Loader; 2] {
        let [a, b] = configurator.problem.inputs();
        [
            configurator.loader(a, K, 4),
            configurator.loader(b, if b.is_k_major() { K } else { N }, 4),
        ]
    }

    fn compose(&self, kernel: &KernelConfig, product: &Product, source: &mut Source) {
        let converter = if kernel.is_integer() { Converter::I32 } else { Converter::F32 };
        for (of, loader) in [Of::A, Of::B].into_iter().zip(product.loaders) {
            Input::new(kernel, of, loader, converter).compose(source);
        }
        source.global().include("mainloops/blocks_of_four.wgsl").include("mainloops/tiny.wgsl");
    }
}
