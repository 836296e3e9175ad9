//! The range guard, which lets f16 matrix units multiply values of any size. `guard/guard.wgsl` says how.

use serde::{Deserialize, Serialize};

use super::compose::Source;
use super::config::{KernelConfig, Product};
use super::input::Input;
use crate::describe::{Argument, Of};
use crate::format::{Codes, DType, Minifloat, Scales};
use crate::problem::{Problem, View};

/// The workgroup memory of `Findings`.
pub const GUARD_BYTES: u32 = 32;

/// The most quads of A and B that a thread of the wide path fetches at once.
const WIDE_QUADS: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Guard {
    /// For A and B.
    pub inputs: [Narrowing; 2],
}

/// How one input gets into f16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Narrowing {
    pub scaling: Scaling,
    /// Whether it is multiplied by a power of two as it loads.
    pub rescales: bool,
    /// Whether split math multiplies by what its rounding lost as well.
    pub has_low_term: bool,
    /// The largest magnitude of an element before its scale, where its type sets one.
    pub largest: u32,
}

/// Each has a file in `guard/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scaling {
    Fits,
    /// It is converted as it loads, with a scale that is guessed, or with none.
    Watched {
        guesses: bool,
    },
    /// An earlier stage scaled each line and copied it.
    Copied,
}

impl Guard {
    /// The guard that a product of floats needs on the matrix units, if any.
    pub fn of(problem: &Problem) -> Option<Self> {
        let inputs = [Of::A, Of::B].map(|of| Narrowing::of(problem, of));
        let all_fit = inputs.iter().all(|input| input.scaling == Scaling::Fits);
        (!all_fit && !problem.is_integer()).then_some(Self { inputs })
    }

    /// Whether small losses are weighed against each sum. That takes the sizes of both inputs, and
    /// only a copy's are known line by line. Otherwise any loss sends the tile to the wide path.
    pub fn checks_sums(&self) -> bool {
        self.inputs.iter().any(|input| input.scaling == Scaling::Copied)
    }

    /// Whether the sums have scales to undo.
    pub fn scales(&self) -> bool {
        self.checks_sums() || self.inputs.iter().any(|input| input.rescales)
    }

    /// How many times the main loop walks along K.
    pub fn walks(&self) -> usize {
        1 + self.inputs.iter().filter(|input| input.has_low_term).count()
    }

    /// The main loop has a patch of `patch_length` floats, which the wide path borrows.
    pub(super) fn compose(
        kernel: &KernelConfig,
        product: &Product,
        redo: Redo,
        patch_length: u32,
        source: &mut Source,
    ) {
        compose_wide_path(kernel, source);
        redo.compose(kernel, product, patch_length, source);
        source
            .global()
            .constant("TEAM", product.threads.min(power_of_two_under(patch_length / 8)))
            .include("guard/doubts.wgsl")
            .include("guard/guard.wgsl");
    }
}

/// How the wide path computes a whole tile again.
#[derive(Clone, Copy)]
pub enum Redo {
    /// Both inputs go through workgroup memory. It needs [`slab_length`] floats there.
    Slabs,
    /// For few rows and a K-major B. It needs two quads there for each thread.
    Strips,
}

impl Redo {
    fn compose(
        self,
        kernel: &KernelConfig,
        product: &Product,
        patch_length: u32,
        source: &mut Source,
    ) {
        if let Self::Strips = self {
            let mut scope = source.global();
            scope.include("mainloops/blocks_of_four.wgsl").include("guard/wide_strips.wgsl");
            return;
        }
        let [tile_m, tile_n, _] = kernel.tile();
        let slabs = power_of_two_under(WIDE_QUADS * product.threads / (tile_m + tile_n)).min(16);
        let slabs_that_fit = patch_length / slab_length(tile_m, tile_n);
        for of in [Of::A, Of::B] {
            Input::wide(kernel, of).scope(source).include("guard/wide_lines.wgsl");
        }
        source
            .global()
            .constant("WIDE_SLABS", slabs)
            .constant("SLABS_AT_ONCE", power_of_two_under(slabs_that_fit).min(slabs))
            .include("guard/wide_tile.wgsl");
    }
}

impl Narrowing {
    /// That of an input in a kernel with no guard.
    pub const NONE: Self =
        Self { scaling: Scaling::Fits, rescales: false, has_low_term: false, largest: 0 };

    fn of(problem: &Problem, of: Of) -> Self {
        let dtype = problem.matrix(of).dtype;
        let largest = problem.largest_code(of) as u32;
        if let Some(original) = &problem.originals[of as usize] {
            let has_low_term = original.terms == 2;
            return Self { scaling: Scaling::Copied, rescales: false, has_low_term, largest };
        }
        let scaling = match dtype {
            // Only a copy's losses are weighed against the sizes of the other input.
            DType::F16 if problem.is_bare(of) && problem.has_copies() => {
                Scaling::Watched { guesses: false }
            }
            _ if Self::fits(problem, of) => Scaling::Fits,
            // Matrix units keep fewer bits beside subnormal halves than split math promises.
            _ => Scaling::Watched {
                guesses: problem.is_split() || !Self::has_whole_steps(problem, of),
            },
        };
        let is_rounded = !dtype.is_float() && scaling != Scaling::Fits;
        let rescales =
            scaling == Scaling::Watched { guesses: true } || dtype.scale_fraction_bits() > 0;
        Self { scaling, rescales, has_low_term: problem.is_split() && is_rounded, largest }
    }

    /// Whether f16 holds all of an input's values as they are.
    fn fits(problem: &Problem, of: Of) -> bool {
        let dtype = problem.matrix(of).dtype;
        match dtype.is_integer() {
            true => problem.loop_tables(of).all(|table| table.dtype.is_integer()),
            false => (dtype == DType::F16 || dtype.is_minifloat()) && problem.is_bare(of),
        }
    }

    /// Whether its values are whole multiples of f16's least step, or of a known fraction of that.
    fn has_whole_steps(problem: &Problem, of: Of) -> bool {
        let keeps_steps = |table: &View| match table.role {
            Argument::ZeroPoint(_) => table.dtype.is_integer(),
            // A value from the host is an f32, whatever its type's range.
            _ if table.is_from_host() => false,
            _ => table.dtype == DType::F16 || table.dtype.is_minifloat(),
        };
        let dtype = problem.matrix(of).dtype;
        match dtype.blocks() {
            Some(blocks) => blocks.scales != Scales::PowersOfTwo,
            None => dtype.is_integer() && problem.loop_tables(of).all(keeps_steps),
        }
    }

    pub fn is_watched(&self) -> bool {
        matches!(self.scaling, Scaling::Watched { .. })
    }

    pub fn guesses(&self) -> bool {
        self.scaling == Scaling::Watched { guesses: true }
    }

    pub(super) fn compose(&self, input: &Input<'_>, source: &mut Source) {
        let watches_scales = input.is_scaled_codes();
        let codes = match input.dtype().codes() {
            Some(Codes::E2m1) => DType::F4E2M1,
            _ => input.dtype(),
        };
        let code_fraction_bits = codes.minifloat().map_or(0, Minifloat::fraction_bits);
        let is_bare_bf16 = input.dtype() == DType::BF16 && !input.has_tables();
        input
            .scope(source)
            .constant("IS_WATCHED", self.is_watched())
            .constant("IS_COPIED", self.scaling == Scaling::Copied)
            .constant("IS_SCREENED", self.is_watched() && is_bare_bf16)
            .constant("GUESSES", self.guesses())
            .constant("RESCALES", self.rescales)
            .constant("WATCHES_SCALES", watches_scales)
            .constant("CODE_FRACTION_BITS", if watches_scales { code_fraction_bits } else { 0 })
            .constant("HAS_LOW_TERM", self.has_low_term)
            .constant("LARGEST", self.largest)
            // Single elements stray further from a sample than the scales of groups do.
            .constant("HEADROOM", if input.dtype().is_float() { 6 } else { 5 })
            .include("guard/screen.wgsl")
            .include(match self.scaling {
                Scaling::Fits => "guard/fits.wgsl",
                Scaling::Watched { .. } => "guard/watched.wgsl",
                Scaling::Copied => "guard/copied.wgsl",
            });
    }
}

/// Adds `wide_sum`, and the loaders that read A and B in f32 for it.
pub fn compose_wide_path(kernel: &KernelConfig, source: &mut Source) {
    for of in [Of::A, Of::B] {
        Input::wide(kernel, of).compose(source);
    }
    source.global().include("guard/wide_sum.wgsl");
}

/// The floats of workgroup memory that [`Redo::Slabs`] needs for one quad along K.
pub fn slab_length(tile_m: u32, tile_n: u32) -> u32 {
    4 * (tile_m + tile_n)
}

/// The largest power of two that is not over `x`, or else 1.
fn power_of_two_under(x: u32) -> u32 {
    1 << x.max(1).ilog2()
}
