//! What the main loops on matrix units share: f16 fragments, the way into f16, and the patch.

use wgemm_catalog::{Features, Selector, Types};

use super::Folding;
use super::staging::Stores;
use crate::describe::Of;
use crate::kernels::compose::Source;
use crate::kernels::config::{KernelConfig, Product};
use crate::kernels::guard::{GUARD_BYTES, Guard, Narrowing, Redo};
use crate::kernels::input::{Converter, Input};
use crate::problem::Problem;

/// The halves that pad a line of workgroup memory, to spread lines over the banks.
pub const PADDING: u32 = 8;

#[derive(Clone, Copy, Debug)]
pub struct Fragments {
    /// 8 or 16.
    pub side: u32,
    /// Whether they hold small integers, whose sums are folded into i32 while they are still exact.
    pub integer: bool,
}

/// The halves that a block takes in workgroup memory, and those from one of its lines to the next.
pub fn length_and_pitch(outer: u32, depth: u32, k_major: bool) -> [u32; 2] {
    let [lines, width] = if k_major { [outer, depth] } else { [depth, outer] };
    // The last line needs no padding, and that leaves room for the range guard.
    [lines * (width + PADDING) - PADDING, width + PADDING]
}

/// The workgroup memory through which accumulators leave.
pub struct Patch {
    /// The rows and columns of C in a round.
    pub shape: [u32; 2],
    /// The floats that it has room for.
    pub length: u32,
    /// How the range guard uses it.
    pub redo: Redo,
}

impl Fragments {
    /// The end of a family's name.
    pub fn suffix(self) -> String {
        format!("{}{}", self.side, if self.integer { "i" } else { "" })
    }

    pub fn selector(self) -> Selector {
        Selector {
            arithmetic: if self.integer { Types::INT8 } else { Types::F16 },
            features: if self.side == 8 { Features::MATRIX_8X8 } else { Features::MATRIX_16X16 },
            ..Selector::default()
        }
    }

    /// Why they cannot add up `terms` terms of a product at once.
    pub fn refusal(self, problem: &Problem, terms: u32) -> Option<&'static str> {
        (self.integer && problem.exact_terms_in_f32() < u64::from(terms))
            .then_some("the zero points are too wide to be exact in f16")
    }

    pub fn folding(problem: &Problem) -> Folding {
        Folding {
            exact_terms: problem.exact_terms_in_f32() as u32,
            ..Folding::at_groups(problem, false)
        }
    }

    /// The workgroup memory that the range guard may need.
    pub fn guard_bytes(self) -> u32 {
        if self.integer { 0 } else { GUARD_BYTES }
    }

    /// Whether B's elements need never pass through f32.
    pub fn decodes_in_f16(kernel: &KernelConfig) -> bool {
        let has_low_term = kernel.guard().is_some_and(|guard| guard.inputs[1].has_low_term);
        super::can_decode_in_f16(kernel) && !has_low_term
    }

    /// Adds the loader of A or B, which gives quads of f16, and what stores those.
    pub fn compose_input<'a>(
        self,
        kernel: &'a KernelConfig,
        product: &Product,
        of: Of,
        source: &mut Source,
    ) -> Input<'a> {
        let input = Input::new(kernel, of, product.loaders[of as usize], Converter::F16);
        input.compose(source);
        product
            .guard
            .map_or(Narrowing::NONE, |guard| guard.inputs[of as usize])
            .compose(&input, source);
        let scales_in_f16 = of == Of::B && Self::decodes_in_f16(kernel) && input.is_scaled_codes();
        input
            .scope(source)
            .constant("SCALES_IN_F16", scales_in_f16)
            .alias("Fragment", &self.wgsl_type("f16", of))
            .include("mainloops/fragments/halves.wgsl");
        input
    }

    /// Adds the types of the fragments, and the subgroups that multiply them.
    pub fn compose(self, kernel: &KernelConfig, subgroups: u32, source: &mut Source) {
        let (width, target) = (Self::shared_width(kernel), kernel.target);
        source
            .global()
            .constant("SIDE", self.side)
            .constant("SUBGROUP_COUNT", subgroups)
            .constant("SUBGROUP_SIZE_IS_FIXED", target.subgroup_size_is_fixed)
            .constant(
                "SUBGROUPS_WORK_ALONE",
                target.subgroup_size_is_fixed && target.has_subgroup_barrier,
            )
            .constant("SHARED_WIDTH", width)
            .alias("SharedElement", if width == 4 { "vec4<f16>" } else { "f16" })
            .alias("AccumulatorFragment", &self.wgsl_type("f32", Of::C))
            .include("mainloops/fragments/subgroups.wgsl");
    }

    /// Adds accumulator fragments and their way out, with any folding or range guard.
    pub fn compose_patch(
        self,
        kernel: &KernelConfig,
        product: &Product,
        patch: &Patch,
        source: &mut Source,
    ) {
        let mut scope = source.global();
        scope
            .constant("PATCH", patch.shape)
            .constant("PATCH_LENGTH", patch.length)
            .include("mainloops/registers.wgsl")
            .include("mainloops/fragments/patch.wgsl");
        if self.integer {
            scope.include("mainloops/fragments/integer.wgsl");
        } else if product.guard.is_some() {
            Guard::compose(kernel, product, patch.redo, patch.length, source);
        }
    }

    /// For vectors that put `halves` neighbours in workgroup memory. The widest store takes eight.
    pub fn stores(kernel: &KernelConfig, halves: u32) -> Stores {
        let alignment = halves.clamp(4, 8) / Self::shared_width(kernel);
        Stores { alignment, alternates_twins: true, ..Stores::PLAIN }
    }

    /// The halves in an element of workgroup memory.
    pub fn shared_width(kernel: &KernelConfig) -> u32 {
        if kernel.target.vector_pointers { 4 } else { 1 }
    }

    fn wgsl_type(self, element: &str, role: Of) -> String {
        format!("coop_mat{0}x{0}<{element}, {role:?}>", self.side)
    }
}
