//! The vectors in which A and B are fetched.

use serde::{Deserialize, Serialize};

use super::binding::Element;
use super::configure::Configurator;
use crate::format::DType;
use crate::problem::{K, Twin, View, power_of_two_in};

/// The most elements in a vector that is not in pieces.
const WIDEST: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Loader {
    /// Whether vectors lie along K.
    pub k_major: bool,
    /// The elements in a vector: a power of two, and at least 4.
    pub width: u32,
    pub fetch: Fetch,
    /// A vector of blocks may be in several pieces, each with a scale of its own.
    pub pieces: u32,
}

/// How a vector is loaded. For a format without blocks, each has a file in `loaders/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fetch {
    /// With one aligned load, or in blocks a few wide ones.
    Contiguous,
    /// With two aligned loads of half a vector: the gates', and the up columns' from a twin.
    Paired,
    /// Word by word. Its elements are neighbours, and narrower than a word.
    Unaligned,
    /// Element by element, at any strides. Blocks are loaded word by word.
    Strided,
}

impl Fetch {
    /// The best way to load a vector along `axis` that may start anywhere.
    pub fn without_alignment(view: &View, axis: usize) -> Self {
        let shares_words =
            view.dtype.unit_bits() < 32 && !view.dtype.is_blocks() && !view.is_permuted;
        if shares_words && view.strides[axis] == 1 && view.groups[axis] == 1 {
            Self::Unaligned
        } else {
            Self::Strided
        }
    }
}

impl Loader {
    /// Reads `width` neighbours along K one by one.
    pub const fn strided(width: u32) -> Self {
        Self { k_major: true, width, fetch: Fetch::Strided, pieces: 1 }
    }

    /// The same, but word by word for blocks that may start inside a load. A thread that decodes at once
    /// then has no words to pick, which saves more than the extra loads cost.
    pub fn without_picking(self, dtype: DType) -> Self {
        let picks = dtype.blocks().is_some_and(|blocks| blocks.alignment < blocks.load_bytes());
        if picks { Self { fetch: Fetch::Strided, ..self } } else { self }
    }

    /// The element of the binding that it reads a `dtype` through.
    pub fn element(&self, dtype: DType) -> Element {
        let bytes = dtype.blocks().map_or(dtype.bytes(self.width.into()), |it| it.load_bytes());
        match self.fetch {
            Fetch::Contiguous => Element::Vector(bytes as u32 / 4),
            Fetch::Paired => Element::Vector(bytes as u32 / 8),
            Fetch::Unaligned | Fetch::Strided => Element::Word,
        }
    }
}

impl Configurator<'_> {
    /// The widest vector along `axis`, up to `most`, that one load covers. It keeps within one group
    /// where it can, so that a vector needs one scale and one zero point.
    pub fn loader(&self, view: &View, axis: usize, most: u64) -> Loader {
        let most = most.min(view.dtype.widest_vector()).min(WIDEST);
        if let Some(blocks) = view.dtype.blocks() {
            // Across blocks, each element takes loads of its own.
            let width = if axis == view.major_axis() { most.max(4) } else { 4 };
            // A wide load may reach past a block, but not past an operand that ends on its boundary.
            let last = View { twin: Twin::Near(view.twin.distance()), ..*view };
            let ends_on_load =
                last.bytes(&self.problem.extents).is_multiple_of(blocks.load_bytes());
            let is_wide = width >= 16 && view.aligned && ends_on_load;
            return Loader {
                k_major: axis == K,
                width: width as u32,
                fetch: if is_wide { Fetch::Contiguous } else { Fetch::Strided },
                pieces: width.div_ceil(blocks.scale_len) as u32,
            };
        }
        let narrowest = (32 / view.dtype.unit_bits()).max(4);
        let groups = self.problem.loop_tables(view.role.owner()).filter_map(|it| it.group(axis));
        let within_groups = groups.map(power_of_two_in).filter(|&width| width >= narrowest);
        let most = within_groups.fold(most, u64::min).max(4);
        let aligned = most.min(self.problem.aligned_width(view, axis, self.extents, self.window));
        let is_paired = axis != K && view.twin != Twin::None;
        let (fetch, width) = match Fetch::without_alignment(view, axis) {
            _ if is_paired && aligned >= 4 && view.dtype.bytes(aligned / 2) >= 4 => {
                (Fetch::Paired, aligned)
            }
            _ if !is_paired && aligned >= narrowest => (Fetch::Contiguous, aligned),
            Fetch::Unaligned if most >= narrowest => (Fetch::Unaligned, most),
            _ => (Fetch::Strided, most.min(8)),
        };
        Loader { k_major: axis == K, width: width as u32, fetch, pieces: 1 }
    }

    /// A vector along K of two to `most_pieces` pieces that share their bytes, if the format has those.
    /// Together they take fewer loads, and their scales less work.
    pub fn interleaving_loader(&self, view: &View, most_pieces: u64) -> Option<Loader> {
        let pieces = view.dtype.blocks()?.pieces.min(most_pieces) as u32;
        let piece = self.loader(view, K, 16);
        (pieces > 1 && view.is_k_major()).then_some(Loader { width: 16 * pieces, pieces, ..piece })
    }
}
