//! How A and B are read: the choice of a vector, and the files that fetch, decode and convert it.

use serde::{Deserialize, Serialize};

use super::binding::{Element, Port, compose_format};
use super::compose::{Scope, Source};
use super::config::{Body, KernelConfig};
use super::configure::Configurator;
use super::role::{Role, names};
use crate::describe::{Argument, Of};
use crate::format::DType;
use crate::problem::{K, View, power_of_two_in};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Loader {
    /// Whether vectors lie along K.
    pub k_major: bool,
    /// The elements in a vector: a power of two, and at least 4.
    pub width: u32,
    pub fetch: Fetch,
    /// A vector of blocks may be in several pieces along K, which share their bytes.
    pub pieces: u32,
}

/// How a vector is loaded. For a format without blocks, each has a file in `loaders/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fetch {
    /// With one aligned load, or in blocks a few wide ones.
    Contiguous,
    /// Word by word. Its elements are neighbours, and narrower than a word.
    Unaligned,
    /// Element by element, at any strides. Blocks are loaded word by word.
    Strided,
}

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

impl Fetch {
    /// The best way to load a vector along `axis` that may start anywhere.
    pub fn without_alignment(view: &View, axis: usize) -> Self {
        let shares_words = view.dtype.unit_bits() < 32 && !view.dtype.is_blocks();
        if shares_words && view.strides[axis] == 1 { Self::Unaligned } else { Self::Strided }
    }
}

impl Loader {
    /// Reads `width` neighbours along K one by one.
    pub const fn strided(width: u32) -> Self {
        Self { k_major: true, width, fetch: Fetch::Strided, pieces: 1 }
    }

    /// The element of the binding that it reads a `dtype` through.
    pub fn element(&self, dtype: DType) -> Element {
        let bytes = dtype.blocks().map_or(dtype.bytes(self.width.into()), |it| it.load_bytes());
        match self.fetch {
            Fetch::Contiguous => Element::Vector(bytes as u32 / 4),
            Fetch::Unaligned | Fetch::Strided => Element::Word,
        }
    }
}

impl Configurator<'_> {
    /// The widest vector along `axis`, up to `most`, that one load covers. It keeps within one group
    /// where it can, so that a vector needs one scale and one zero point.
    pub fn loader(&self, view: &View, axis: usize, most: u64) -> Loader {
        let most = most.min(view.dtype.widest_vector());
        if let Some(blocks) = view.dtype.blocks() {
            // A wide load may reach past a block, but not past an operand that ends on its boundary.
            let ends_on_load =
                view.bytes(&self.problem.extents).is_multiple_of(blocks.load_bytes());
            let is_wide = most >= 16 && view.aligned && ends_on_load;
            let fetch = if is_wide { Fetch::Contiguous } else { Fetch::Strided };
            return Loader { fetch, ..Loader::strided(most.max(4) as u32) };
        }
        let narrowest = (32 / view.dtype.unit_bits()).max(4);
        let groups = self.problem.loop_tables(view.role.owner()).filter_map(|it| it.group(axis));
        let within_groups = groups.map(power_of_two_in).filter(|&width| width >= narrowest);
        let most = within_groups.fold(most, u64::min).max(4);
        let aligned = most.min(self.problem.aligned_width(view, axis, self.extents, self.window));
        let (fetch, width) = match Fetch::without_alignment(view, axis) {
            _ if aligned >= narrowest => (Fetch::Contiguous, aligned),
            Fetch::Unaligned if most >= narrowest => (Fetch::Unaligned, most),
            _ => (Fetch::Strided, most.min(8)),
        };
        Loader { k_major: axis == K, width: width as u32, fetch, pieces: 1 }
    }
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
        let original = self.kernel.port(Role::Wide(self.of)).filter(|_| self.is_wide);
        original.unwrap_or(self.kernel.matrix(self.of)).dtype
    }

    /// Whether it applies any scales or zero points from tables.
    pub fn has_tables(&self) -> bool {
        self.zero_points().or(self.scales()).is_some()
    }

    /// Whether a piece of a vector has exactly one scale.
    pub fn has_one_scale(&self) -> bool {
        self.dtype().is_blocks() || (self.scales().is_some() && self.has_uniform_tables())
    }

    pub fn compose(&self, source: &mut Source) {
        self.compose_with_late_scales(source, false);
    }

    /// With `scales_late`, which needs [`Self::has_one_scale`], f32 quads come without their scale.
    pub fn compose_with_late_scales(&self, source: &mut Source, scales_late: bool) {
        let (dtype, Loader { k_major, width, fetch, pieces }) = (self.dtype(), self.loader);
        let has_table = |role| self.kernel.loop_table(role).is_some();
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
            .constant("HAS_ZERO_POINTS", self.zero_points().is_some())
            .constant("HAS_SCALES", self.scales().is_some())
            .constant("UNIFORM_TABLES", self.has_uniform_tables())
            .constant("SCALES_LATE", scales_late)
            .constant("IS_BARE_F16", dtype == DType::F16 && !self.has_tables())
            .constant(
                "HAS_LOW_COPY",
                is_copied && !self.is_wide && narrowing.is_some_and(|it| it.has_low_term),
            )
            // Integer products apply these two to their sums.
            .constant("HAS_LATE_ZERO_POINTS", has_table(Argument::ZeroPoint(self.of)))
            .constant("HAS_GROUP_SCALES", has_table(Argument::Scale(self.of)))
            .include("loaders/loader.wgsl");
        if let Some(blocks) = dtype.blocks() {
            let is_aligned = blocks.alignment >= self.loader.element(dtype).bytes();
            scope.constant("BLOCKS_ARE_ALIGNED", is_aligned);
            scope.include("loaders/blocks.wgsl").include("loaders/byte_range.wgsl");
        } else {
            scope.include("loaders/elements.wgsl").include(match fetch {
                Fetch::Contiguous => "loaders/contiguous.wgsl",
                Fetch::Unaligned => "loaders/unaligned.wgsl",
                Fetch::Strided => "loaders/strided.wgsl",
            });
        }
        scope.include(match self.converter {
            Converter::F32 => "converters/f32.wgsl",
            Converter::F16 => "converters/f16.wgsl",
            Converter::I32 => "converters/i32.wgsl",
            Converter::Codes if dtype.is_blocks() => "converters/block_codes.wgsl",
            Converter::S8x4 | Converter::Codes => "converters/s8x4.wgsl",
        });
    }

    /// The zero points that it subtracts. A byte has no room for the difference.
    fn zero_points(&self) -> Option<&Port> {
        let table = self.kernel.loop_table(Argument::ZeroPoint(self.of));
        table.filter(|_| self.converter != Converter::S8x4)
    }

    /// The scales that it applies. Integer products scale their sums instead.
    fn scales(&self) -> Option<&Port> {
        self.kernel.loop_table(Argument::Scale(self.of)).filter(|_| !self.kernel.is_integer())
    }

    /// Whether a vector lies within one group of each table.
    fn has_uniform_tables(&self) -> bool {
        let along = if self.loader.k_major { 2 } else { self.of as usize };
        let mut tables = self.zero_points().into_iter().chain(self.scales());
        tables.all(|port| port.groups[along].is_multiple_of(self.loader.width))
    }
}
