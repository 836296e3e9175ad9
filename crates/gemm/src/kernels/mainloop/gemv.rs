//! The GEMV main loop, for few rows: B streams through registers once, and threads share K.

use wgemm_catalog::{Layouts, Restrictions, Selector, Shape, Types};

use super::{Footprint, MAX_STEPS, MainLoop, Reading, SPILLING, STRADDLING, Work, straddles};
use crate::capabilities::Capabilities;
use crate::describe::{Argument, Of};
use crate::format::DType;
use crate::kernels::compose::Source;
use crate::kernels::config::{KernelConfig, Product};
use crate::kernels::configure::Configurator;
use crate::kernels::guard::compose_wide_path;
use crate::kernels::loader::{Converter, Input, Loader};
use crate::problem::{K, N, Problem, power_of_two_in};

#[derive(Debug)]
pub struct Gemv {
    /// The layout of B, and the type that the entry is made for and calibrated on.
    pub k_major: bool,
    pub made_for: DType,
    /// A workgroup's rows and columns of C.
    pub rows: u32,
    pub columns: u32,
    pub threads: u32,
    /// A thread's columns, and how many register tiles of B it fetches before it uses one.
    pub thread_columns: u32,
    pub in_flight: u32,
}

impl Gemv {
    /// The size of element that it is made for. The entries with the fewest take all narrower types.
    fn bits(&self) -> u64 {
        if self.made_for.is_blocks() { 4 } else { self.made_for.unit_bits() }
    }

    /// The threads form a grid along N and K.
    fn threads_n(&self) -> u32 {
        self.columns / self.thread_columns
    }

    fn threads_k(&self) -> u32 {
        self.threads / self.threads_n()
    }

    /// The most along K that a register tile of a K-major B may have. Its code grows with that depth
    /// times the rows.
    fn deepest(&self, compact: bool) -> u64 {
        u64::from(if compact { 32 } else { 64 } / self.rows).max(8)
    }

    /// How many of a thread's quads go through workgroup memory in each round of the reduction.
    fn round_quads(&self) -> u32 {
        (self.rows * self.thread_columns / 4).min(256 / self.threads).min(self.threads_k())
    }

    /// The quads from one thread's partial sums to the next along K. One pads them, to spread the banks.
    fn partials_pitch(&self) -> u32 {
        self.round_quads() * self.threads_n() + 1
    }
}

impl MainLoop for Gemv {
    fn name(&self) -> String {
        super::name(
            &format!("rows{}{}", self.bits(), if self.k_major { 'k' } else { 'n' }),
            self.tile(),
        )
    }

    /// Its step along K is that for the type that it is made for.
    fn tile(&self) -> [u32; 3] {
        let depth =
            if self.k_major { self.made_for.widest_vector().min(self.deepest(false)) } else { 4 };
        [self.rows, self.columns, self.threads_k() * depth as u32 * self.in_flight]
    }

    fn shape(&self, _subgroup_size: u32) -> Shape {
        let workgroup_bytes = 16 * self.threads_k() * self.partials_pitch();
        Shape { tile: self.tile(), threads: self.threads, workgroup_bytes }
    }

    fn selector(&self) -> Selector {
        let halves = Types::F16 | Types::BF16;
        let b = match (self.k_major, self.bits()) {
            (_, 32) => Types::F32,
            (false, _) => Types::F32.complement(),
            (true, 16) => halves,
            (true, _) => (Types::F32 | halves).complement(),
        };
        let layout = if self.k_major { Layouts::K_MAJOR } else { Layouts::MN_MAJOR };
        Selector {
            types: [Types::all(), b],
            layouts: [Layouts::all(), layout],
            ..Selector::default()
        }
    }

    /// Each tile of rows reads all of B again. At worst, a thread takes 4 elements along K in a turn.
    fn restrictions(&self) -> Restrictions {
        let max_k0 = MAX_STEPS * u64::from(4 * self.threads_k());
        let mut restrictions = Restrictions { max_k0, ..Restrictions::default() };
        restrictions.sizes[0] = 0..=4 * u64::from(self.rows);
        restrictions
    }

    fn refusal(&self, problem: &Problem) -> Option<&'static str> {
        let many_pieces = problem.matrix(Of::B).dtype.blocks().is_some_and(|it| it.pieces > 2);
        if straddles(problem, false, 4) {
            Some(STRADDLING)
        } else {
            (many_pieces && self.rows == 1 && self.thread_columns == 8).then_some(SPILLING)
        }
    }

    fn work(&self, _device: &Capabilities, _matrix_cost: f32) -> Work {
        let [m, n, k] = self.tile().map(|extent| extent as f32);
        Work {
            step: n * k * (3.0 + m * (1.0 + 4.0 / self.thread_columns as f32)),
            accumulators: self.rows * self.thread_columns,
            memory_efficiency: 0.95,
        }
    }

    fn slowdown(&self, &Reading { of, dtype, k_major, strided, .. }: &Reading) -> f32 {
        match of {
            Of::A if strided || !k_major => 0.1 * self.rows as f32,
            Of::B if strided => 1.5,
            // Minimums need the sums of A, which a thread's columns share.
            Of::B if dtype.has_minimums() => 1.0 / self.thread_columns as f32,
            _ => 0.0,
        }
    }

    fn footprint(&self, problem: &Problem) -> Footprint {
        Footprint {
            accumulators: self.rows * self.thread_columns,
            loads_crowd: self.bits() == 4 && self.thread_columns > 4 && !problem.is_integer(),
            decodes_in_place: true,
        }
    }

    fn calibration(&self) -> Option<(DType, Option<bool>)> {
        Some((self.made_for, Some(self.k_major)))
    }

    fn loaders(&self, configurator: &Configurator<'_>, _threads: u32) -> [Loader; 2] {
        let [a, b] = configurator.problem.inputs();
        if !self.k_major {
            return [
                configurator.loader(a, K, 4),
                configurator.loader(b, N, self.thread_columns.into()),
            ];
        }
        // A register tile is one vector deep, and lies in one group.
        let group = configurator.problem.k_group(false).map_or(u64::MAX, power_of_two_in);
        let most = self.deepest(configurator.target().compact).min(group);
        let fits = |pieces: &u64| {
            16 * pieces <= most && u64::from(self.tile()[2]).is_multiple_of(32 * pieces)
        };
        let pieces = b.dtype.blocks().map(|blocks| blocks.pieces).filter(fits).unwrap_or(1) as u32;
        let piece = configurator.loader(b, K, if pieces > 1 { 16 } else { most });
        [
            configurator.loader(a, K, piece.width.into()),
            Loader { width: piece.width * pieces, pieces, ..piece },
        ]
    }

    fn decodes_in_f16(&self, kernel: &KernelConfig) -> bool {
        super::can_decode_in_f16(kernel)
    }

    fn compose(&self, kernel: &KernelConfig, product: &Product, source: &mut Source) {
        let converter = if kernel.is_integer() { Converter::I32 } else { Converter::F32 };
        let [a, b] = [Of::A, Of::B]
            .map(|of| Input::new(kernel, of, product.loaders[of as usize], converter));
        // Scaling the sum of a piece takes fewer instructions than scaling each weight.
        let scales_late = self.k_major && b.has_one_scale() && !b.dtype().spans_f32();
        a.compose(source);
        b.compose_with_late_scales(source, scales_late);
        let spans_f32 =
            a.dtype().spans_f32() || kernel.loop_table(Argument::Scale(Of::A)).is_some();
        let lifts_a = scales_late && spans_f32;
        if lifts_a {
            compose_wide_path(kernel, source);
            source.global().include("guard/late_scales.wgsl");
        }
        source
            .global()
            .constant("COLUMNS", self.thread_columns)
            .constant("DEPTH", if self.k_major { b.loader.width } else { 4 })
            .constant("IN_FLIGHT", self.in_flight)
            .constant("ROUND_QUADS", self.round_quads())
            .constant("PARTIALS_PITCH", self.partials_pitch())
            .constant("LIFTS_A", lifts_a)
            // Where `load_fence` pays was measured on an H200.
            .constant("FENCES_B", !b.has_tables())
            .constant("FENCES_A", self.rows >= 8 && b.dtype().is_float())
            // A second copy of a decoder is much code, and blocks need no guard along K anyway.
            .constant("HAS_UNGUARDED_LOOP", !(kernel.target.compact && b.dtype().is_blocks()))
            .include("mainloops/registers.wgsl")
            .include("mainloops/blocks_of_four.wgsl")
            .include("mainloops/gemv/gemv.wgsl")
            .include("mainloops/gemv/reduction.wgsl");
    }
}
