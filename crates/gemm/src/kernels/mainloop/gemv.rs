//! The GEMV main loop, for few rows: B streams through registers once, and threads share K.

use wgemm_catalog::{Restrictions, Selector, Shape};

use super::grid::Grid;
use super::{Footprint, MainLoop, Reading, SPILLING, STRADDLING, Work, has_many_pieces, straddles};
use crate::capabilities::Capabilities;
use crate::describe::Of;
use crate::format::DType;
use crate::kernels::compose::Source;
use crate::kernels::config::{KernelConfig, Product};
use crate::kernels::configure::Configurator;
use crate::kernels::guard::compose_wide_path;
use crate::kernels::input::{Converter, Input};
use crate::kernels::loader::Loader;
use crate::problem::{K, M, N, Problem, power_of_two_in};

#[derive(Debug)]
pub struct Gemv {
    pub grid: Grid,
    /// How many register tiles of B a thread fetches before it uses one.
    pub in_flight: u32,
}

impl Gemv {
    /// The most along K that a register tile of a K-major B may have. Its code grows with that depth
    /// times the rows.
    fn deepest(&self, compact: bool) -> u64 {
        u64::from(if compact { 32 } else { 64 } / self.grid.rows).max(8)
    }

    /// The length along K of a register tile, in the type that the entry is made for.
    fn depth(&self) -> u32 {
        let widest = self.grid.made_for.widest_vector().min(self.deepest(false));
        if self.grid.k_major { widest as u32 } else { 4 }
    }
}

impl MainLoop for Gemv {
    fn name(&self) -> String {
        super::name(
            &format!("rows{}{}", self.grid.bits(), if self.grid.k_major { 'k' } else { 'n' }),
            self.tile(),
        )
    }

    fn tile(&self) -> [u32; 3] {
        [self.grid.rows, self.grid.columns, self.grid.threads_k() * self.depth() * self.in_flight]
    }

    fn shape(&self, _subgroup_size: u32) -> Shape {
        let workgroup_bytes = self.grid.reduction_bytes();
        Shape { tile: self.tile(), threads: self.grid.threads, workgroup_bytes }
    }

    fn selector(&self) -> Selector {
        self.grid.selector()
    }

    fn restrictions(&self) -> Restrictions {
        self.grid.restrictions()
    }

    fn refusal(&self, problem: &Problem) -> Option<&'static str> {
        let dtype = problem.matrix(Of::B).dtype;
        let many_pieces = has_many_pieces(dtype) && dtype.element_bytes() > 0.5;
        if straddles(problem, false, 4) {
            Some(STRADDLING)
        } else {
            (many_pieces && self.grid.rows == 1 && self.grid.thread_columns == 8)
                .then_some(SPILLING)
        }
    }

    fn work(&self, _device: &Capabilities, _matrix_cost: f32) -> Work {
        let [m, n, k] = self.tile().map(|extent| extent as f32);
        Work {
            step: n * k * (3.0 + m * (1.0 + 4.0 / self.grid.thread_columns as f32)),
            accumulators: self.grid.accumulators(),
            memory_efficiency: 0.95,
        }
    }

    fn slowdown(&self, &Reading { of, dtype, k_major, strided, .. }: &Reading) -> f32 {
        match of {
            Of::A if strided || !k_major => 0.2 * self.grid.rows as f32,
            Of::B if strided => 1.5,
            // Only one row has the registers to take all of such a block's pieces at once.
            Of::B if has_many_pieces(dtype) => {
                if self.grid.rows == 1 {
                    0.3
                } else {
                    0.6
                }
            }
            // Minimums need the sums of A, which a thread's columns share, but their codes convert faster.
            Of::B if dtype.has_minimums() => 1.0 / self.grid.thread_columns as f32 - 0.15,
            // Along N, blocks that a narrow tile reads lie far apart.
            Of::B if dtype.is_blocks() && !k_major => 20.0 / self.grid.columns as f32,
            Of::B => dtype.blocks().map_or(0.0, |blocks| blocks.extra_work[0]),
            _ => 0.0,
        }
    }

    /// It is calibrated on one tile of rows, and is a little slower on several.
    fn lengthening(&self, problem: &Problem) -> f32 {
        if problem.extents[M] > u64::from(self.grid.rows) { 1.05 } else { 1.0 }
    }

    fn footprint(&self, problem: &Problem) -> Footprint {
        Footprint {
            accumulators: self.grid.accumulators(),
            loads_crowd: self.grid.bits() == 4
                && self.grid.thread_columns > 4
                && !problem.is_integer(),
            decodes_in_place: true,
        }
    }

    fn calibration(&self) -> Option<(DType, Option<bool>)> {
        Some((self.grid.made_for, Some(self.grid.k_major)))
    }

    fn loaders(&self, configurator: &Configurator<'_>, _threads: u32) -> [Loader; 2] {
        let [a, b] = configurator.problem.inputs();
        if !self.grid.k_major {
            return [
                configurator.loader(a, K, 4),
                configurator.loader(b, N, self.grid.thread_columns.into()),
            ];
        }
        // A register tile is one vector deep, and lies in one group.
        let group = configurator.problem.k_group(false).map_or(u64::MAX, power_of_two_in);
        let most = self.deepest(configurator.target().compact).min(group);
        let most_pieces = (most / 16).min(power_of_two_in(self.tile()[2].into()) / 32);
        let of_b = configurator.interleaving_loader(b, most_pieces);
        let of_b = of_b.unwrap_or_else(|| configurator.loader(b, K, most));
        [
            configurator.loader(a, K, (of_b.width / of_b.pieces).into()),
            of_b.without_picking(b.dtype),
        ]
    }

    fn decodes_in_f16(&self, kernel: &KernelConfig) -> bool {
        super::can_decode_in_f16(kernel)
    }

    fn compose(&self, kernel: &KernelConfig, product: &Product, source: &mut Source) {
        let converter = if kernel.is_integer() { Converter::I32 } else { Converter::F32 };
        let [a, b] = [Of::A, Of::B]
            .map(|of| Input::new(kernel, of, product.loaders[of as usize], converter));
        // Scaling the sum of a piece takes fewer instructions than scaling each weight. Even
        // a bare e4m3 has a factor, for its exponent's bias.
        let has_one_factor = b.has_one_scale() || (b.dtype() == DType::F8E4M3 && !b.has_tables());
        let scales_late = self.grid.k_major && has_one_factor && !b.dtype().spans_f32();
        a.compose(source);
        b.compose_with_late_scales(source, scales_late);
        let spans_f32 = a.dtype().spans_f32() || a.has_wide_factors();
        let lifts_a = scales_late && spans_f32;
        if lifts_a {
            compose_wide_path(kernel, source);
            source.global().include("guard/late_scales.wgsl");
        }
        self.grid.compose(if self.grid.k_major { b.loader.width } else { 4 }, source);
        source
            .global()
            .constant("IN_FLIGHT", self.in_flight)
            .constant("LIFTS_A", lifts_a)
            // Where `load_fence` pays was measured on an H200.
            .constant("FENCES_B", !b.has_tables())
            .constant("FENCES_A", self.grid.rows >= 8 && b.dtype().is_float())
            .include("mainloops/gemv/gemv.wgsl");
    }
}
