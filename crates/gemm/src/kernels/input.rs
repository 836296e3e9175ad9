//! A or B as one kernel reads it: the files that fetch, decode and convert its vectors.

use super::binding::{Element, Port};
use super::compose::{Scope, Source};
use super::config::{Body, KernelConfig};
use super::format::compose_format;
use super::loader::{Fetch, Loader};
use super::role::{Role, names};
use crate::describe::{Argument, Of};
use crate::format::{Codes, DType, Scales};
use crate::problem::Twin;

/// What a main loop wants its quads as. Each has a file in `converters/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Converter {
    F32,
    F16,
    I32,
    S8x4,
    /// The same, with any scale and zero point fetched beside each vector.
    Codes,
}

/// A or B, as one kernel reads it.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub kernel: &'a KernelConfig,
    pub of: Of,
    pub loader: Loader,
    pub converter: Converter,
    /// Whether this is the range guard's second reading of it, and not the main loop's.
    is_wide: bool,
}

impl<'a> Input<'a> {
    pub fn new(kernel: &'a KernelConfig, of: Of, loader: Loader, converter: Converter) -> Self {
        Self { kernel, of, loader, converter, is_wide: false }
    }

    /// As the wide path reads it: the caller's own elements, a quad at a time, in f32.
    pub fn wide(kernel: &'a KernelConfig, of: Of) -> Self {
        let is_contiguous = match (kernel.port(Role::Wide(of)), &kernel.body) {
            (Some(original), _) => original.element() != Some(Element::Word),
            (None, Body::Product(product)) => {
                let (main, dtype) = (product.loaders[of as usize], kernel.matrix(of).dtype);
                main.k_major
                    && main.fetch == Fetch::Contiguous
                    && !dtype.is_blocks()
                    && dtype.unit_bits() >= 8
            }
            (None, _) => false,
        };
        let fetch = if is_contiguous { Fetch::Contiguous } else { Fetch::Strided };
        let loader = Loader { fetch, ..Loader::strided(4) };
        Self { is_wide: true, ..Self::new(kernel, of, loader, Converter::F32) }
    }

    /// Its namespace. A wide input's lies within the main loop's, and shares its tables.
    pub fn scope<'s>(&self, source: &'s mut Source) -> Scope<'s> {
        let main = names(Argument::Matrix(self.of)).operand;
        match self.is_wide {
            true => source.namespace_within(names(Role::Wide(self.of)).operand, main),
            false => source.namespace(main),
        }
    }

    pub fn dtype(&self) -> DType {
        self.port().dtype
    }

    /// Whether it applies any scales, zero points or offsets from tables.
    pub fn has_tables(&self) -> bool {
        self.tables().next().is_some()
    }

    /// Whether a piece of a vector has exactly one scale, and one minimum.
    pub fn has_one_scale(&self) -> bool {
        match self.dtype().is_blocks() {
            true => self.runs_along_blocks(),
            false => (self.scales().is_some() || self.has_minimums()) && self.has_uniform_tables(),
        }
    }

    /// Whether a piece of a vector is such factors and codes that f16 holds, of a range so narrow that the
    /// factors say how large its values are.
    pub fn is_scaled_codes(&self) -> bool {
        let has_narrow_codes = match self.dtype() {
            DType::F8E4M3 | DType::F4E2M1 => !self.has_integer_zero_points(),
            dtype => dtype.codes().is_some(),
        };
        has_narrow_codes && self.has_one_scale()
    }

    /// Whether its scales or minimums may have any of f32's exponents.
    pub fn has_wide_factors(&self) -> bool {
        let scales = self.dtype().blocks().map(|blocks| blocks.scales);
        scales == Some(Scales::PowersOfTwo) || self.tables().any(|table| table.dtype.spans_f32())
    }

    /// Whether something is subtracted after the scale: a block's minimum, or what stands for an offset
    /// or a float zero point.
    pub fn has_minimums(&self) -> bool {
        self.dtype().has_minimums() || self.offsets().is_some() || self.has_float_zero_points()
    }

    pub fn compose(&self, source: &mut Source) {
        self.compose_with_late_scales(source, false);
    }

    /// With `scales_late`, which needs one scale for a piece or none, f32 quads come without their scale.
    pub fn compose_with_late_scales(&self, source: &mut Source, scales_late: bool) {
        let (dtype, Loader { k_major, width, pieces, .. }) = (self.dtype(), self.loader);
        let has_table = |role| self.kernel.loop_table(role).is_some();
        let has_minifloats = dtype.is_minifloat() || dtype.codes() == Some(Codes::E2m1);
        let is_copied = self.kernel.port(Role::Wide(self.of)).is_some();
        let narrowing = self.kernel.guard().map(|guard| guard.inputs[self.of as usize]);
        let mut scope = self.scope(source);
        if self.is_wide && !is_copied {
            compose_format(&mut scope, dtype);
            let words = self.loader.element(dtype).bytes() as u32 / 4;
            scope.constant("WORDS", words).include("bindings/narrower.wgsl");
        }
        scope
            .constant("AXIS", self.of as u32)
            .constant("K_MAJOR", k_major)
            .constant("VECTOR_WIDTH", width)
            .constant("PIECES", pieces)
            .constant(
                "PIECES_INTERLEAVE",
                pieces > 1 && dtype.blocks().is_some_and(|it| it.pieces > 1),
            )
            .constant("HAS_HALVES_APART", self.loader.fetch == Fetch::Paired)
            .constant("IS_PERMUTED", self.port().is_permuted)
            .constant("HAS_TABLES", self.has_tables())
            .constant("HAS_ZERO_POINTS", self.has_integer_zero_points())
            .constant("HAS_FLOAT_ZERO_POINTS", self.has_float_zero_points())
            .constant("HAS_OFFSETS", self.offsets().is_some())
            .constant("HAS_MINIMUMS", self.has_minimums())
            .constant("HAS_SCALES", self.scales().is_some())
            .constant("UNIFORM_TABLES", self.has_uniform_tables())
            .constant("SCALES_LATE", scales_late)
            .constant(
                "LEAVES_BIAS_GAP",
                scales_late && has_minifloats && !self.has_integer_zero_points(),
            )
            .constant("IS_BARE_F16", dtype == DType::F16 && !self.has_tables())
            .constant(
                "HAS_LOW_COPY",
                is_copied && !self.is_wide && narrowing.is_some_and(|it| it.has_low_term),
            )
            // Integer products apply these two to their sums.
            .constant(
                "HAS_LATE_ZERO_POINTS",
                has_table(Argument::ZeroPoint(self.of))
                    && (self.converter == Converter::Codes || self.zero_points().is_none()),
            )
            .constant("HAS_GROUP_SCALES", has_table(Argument::Scale(self.of)))
            .include("loaders/loader.wgsl");
        self.compose_fetch(&mut scope);
        scope.include(match self.converter {
            Converter::F32 => "converters/f32.wgsl",
            Converter::F16 => "converters/f16.wgsl",
            Converter::I32 => "converters/i32.wgsl",
            Converter::Codes if dtype.is_blocks() => "converters/block_codes.wgsl",
            Converter::S8x4 | Converter::Codes => "converters/s8x4.wgsl",
        });
    }

    fn compose_fetch(&self, scope: &mut Scope<'_>) {
        let Some(blocks) = self.dtype().blocks() else {
            scope.include("loaders/elements.wgsl").include(match self.loader.fetch {
                Fetch::Contiguous => "loaders/contiguous.wgsl",
                Fetch::Paired => "loaders/paired.wgsl",
                Fetch::Unaligned => "loaders/unaligned.wgsl",
                Fetch::Strided => "loaders/strided.wgsl",
            });
            return;
        };
        let load_bytes = self.loader.element(self.dtype()).bytes();
        let codebook = self.kernel.port(Role::Codebook(self.of));
        let has_halves = codebook.is_some_and(|port| port.dtype == DType::F16);
        scope
            .constant("CODES_ARE_HALVES", has_halves)
            .include(match blocks.codes {
                Codes::Integer if has_halves => "formats/codes/halves.wgsl",
                Codes::Integer => "formats/codes/integer.wgsl",
                Codes::E2m1 => "formats/codes/e2m1.wgsl",
                Codes::Levels => "formats/codes/levels.wgsl",
            })
            .constant("BLOCK_AXIS", u32::from(self.loader.k_major == self.runs_along_blocks()))
            .constant("BLOCKS_ARE_ALIGNED", blocks.alignment >= load_bytes)
            .include("loaders/byte_range.wgsl")
            .include("loaders/blocks.wgsl")
            .include(match self.runs_along_blocks() {
                true => "loaders/along_blocks.wgsl",
                false => "loaders/across_blocks.wgsl",
            });
    }

    fn port(&self) -> &Port {
        let original = self.kernel.port(Role::Wide(self.of)).filter(|_| self.is_wide);
        original.unwrap_or(self.kernel.matrix(self.of))
    }

    /// Which of M, N and K its vectors run along.
    fn axis(&self) -> usize {
        if self.loader.k_major { 2 } else { self.of as usize }
    }

    fn runs_along_blocks(&self) -> bool {
        self.port().groups[self.axis()] > 1
    }

    fn tables(&self) -> impl Iterator<Item = &Port> {
        [self.zero_points(), self.scales(), self.offsets()].into_iter().flatten()
    }

    fn has_integer_zero_points(&self) -> bool {
        self.zero_points().is_some_and(|table| table.dtype.is_integer())
    }

    fn has_float_zero_points(&self) -> bool {
        self.zero_points().is_some_and(|table| table.dtype.is_float())
    }

    fn offsets(&self) -> Option<&Port> {
        self.kernel.loop_table(Argument::Offset(self.of))
    }

    /// The zero points that it subtracts. A byte has room only for the difference of two nibbles.
    fn zero_points(&self) -> Option<&Port> {
        let table = self.kernel.loop_table(Argument::ZeroPoint(self.of));
        let fits_byte = |table: &Port| {
            table.dtype.unit_bits().max(self.dtype().unit_bits()) <= 4 && self.is_uniform(table)
        };
        table.filter(|table| self.converter != Converter::S8x4 || fits_byte(table))
    }

    /// The scales that it applies. Integer products scale their sums instead.
    fn scales(&self) -> Option<&Port> {
        self.kernel.loop_table(Argument::Scale(self.of)).filter(|_| !self.kernel.is_integer())
    }

    /// Whether a vector lies within one group of each table.
    fn has_uniform_tables(&self) -> bool {
        self.tables().all(|table| self.is_uniform(table))
    }

    fn is_uniform(&self, table: &Port) -> bool {
        let alternates = !self.loader.k_major && table.twin != Twin::None;
        table.groups[self.axis()].is_multiple_of(self.loader.width) && !alternates
    }
}
