//! Stages that rewrite A or B into scratch, and the child product that reads them there.

use super::{BATCH_AXES, Extents, K, M, Original, Problem, QUANTIZED_GROUP, Twin, View};
use crate::describe::{Argument, Of, ScratchKey};
use crate::format::DType;

/// The bits of `AlgorithmId::repacks`, from the lowest.
pub const REPACK_NAMES: [&str; 4] = ["repack-a", "repack-b", "split-math", "sort"];
const SPLIT_MATH: u8 = 1 << 2;
const SORT: u8 = 1 << 3;

/// The longest K that the narrowing stage's loops may walk.
const MAX_NARROWED_K: u64 = 1 << 22;

/// The words of a `LineRange`.
const RANGE_WORDS: u64 = 4;

/// One operand on its way into scratch.
#[derive(Clone, Debug)]
pub struct Prepare {
    pub source: View,
    pub target: View,
    /// The target's lines, and the axis that is contiguous along them.
    pub axes: [usize; 2],
    pub rewrite: Rewrite,
    /// The permutation through which the source is read, if it has one.
    pub permutation: Option<View>,
    /// The bytes of the target, and of its ranges or scales.
    pub bytes: [u64; 2],
}

/// What becomes of an operand's elements.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::large_enum_variant, reason = "ranking makes many, and must not allocate for them")]
pub enum Rewrite {
    /// They stay as they are.
    Repack,
    /// They are narrowed to f16, and the child product is told this.
    Narrow(Original),
    /// They are quantized to 8 bits, with this table of scales.
    Quantize(View),
}

/// A child product, and what must run before it.
#[derive(Clone, Debug)]
pub struct Staged {
    pub repacks: u8,
    pub prepares: Vec<Prepare>,
    pub problem: Problem,
    pub extents: Extents,
}

impl Prepare {
    /// What it covers of `extents`: a matrix that the batch shares is rewritten once.
    pub fn extents(source: &View, extents: &Extents) -> Extents {
        std::array::from_fn(|axis| {
            if axis < BATCH_AXES && source.strides[axis] == 0 { 1 } else { extents[axis] }
        })
    }

    /// The source's own sizes there. Under routing, it may have fewer rows than the product.
    pub fn sizes(source: &View, extents: &Extents) -> Extents {
        let mut sizes = Self::extents(source, extents);
        if source.has_picked_rows {
            sizes[M] = sizes[M].div_ceil(source.groups[M]);
        }
        sizes
    }

    /// A view of scratch with a line for each of the source's, as the product sees it.
    fn following(source: &View, mut view: View) -> View {
        if source.has_picked_rows {
            view.groups[M] = source.groups[M];
        }
        view
    }

    /// Whether the source's neighbours are in different lines of the target.
    pub fn transposes(&self) -> bool {
        let [line, along] = self.axes.map(|axis| self.source.strides[axis]);
        line < along
    }

    /// Whether one workgroup must take each line from end to end.
    pub fn takes_whole_lines(&self) -> bool {
        matches!(self.rewrite, Rewrite::Narrow(_))
    }

    /// The pieces of scratch that it writes, and their bytes.
    pub fn pieces(&self) -> [(ScratchKey, u64); 2] {
        let of = self.source.role.owner();
        [(ScratchKey::Packed(of), self.bytes[0]), (ScratchKey::Scales(of), self.bytes[1])]
    }

    fn new(source: &View, dtype: DType, extents: &Extents, k_major: bool) -> Self {
        let [outer, _] = source.axes();
        let axes = if k_major { [outer, K] } else { [K, outer] };
        let (key, extents) =
            (ScratchKey::Packed(source.role.owner()), Self::sizes(source, extents));
        let (target, length) = View::packed(
            source.role,
            key,
            dtype,
            &extents,
            &[axes[1], axes[0]],
            dtype.widest_vector(),
        );
        Self {
            source: *source,
            target: View {
                has_picked_rows: source.has_picked_rows,
                ..Self::following(source, target)
            },
            axes,
            rewrite: Rewrite::Repack,
            permutation: None,
            bytes: [dtype.bytes(length), 0],
        }
    }

    /// A copy in f16. Each line has its `terms` end to end, each padded to whole loads.
    fn narrowing(source: &View, extents: &Extents, terms: u32) -> Self {
        let with_k = |k: u64| std::array::from_fn(|axis| if axis == K { k } else { extents[axis] });
        let term_length = extents[K].next_multiple_of(DType::F16.widest_vector());
        let copy = Self::new(source, DType::F16, &with_k(u64::from(terms) * term_length), true);

        let of = source.role.owner();
        let (mut ranges, words) = View::packed(
            Argument::Scale(of),
            ScratchKey::Scales(of),
            DType::F32,
            &Self::sizes(source, &with_k(RANGE_WORDS)),
            &[K, copy.axes[0]],
            RANGE_WORDS,
        );
        // A line has one range, whatever the window along K.
        ranges.strides[K] = 0;
        Self {
            rewrite: Rewrite::Narrow(Original {
                view: *source,
                ranges: Self::following(source, ranges),
                terms,
            }),
            bytes: [copy.bytes[0], DType::F32.bytes(words)],
            ..copy
        }
    }

    fn quantizing(source: &View, extents: &Extents) -> Self {
        let (copy, of) = (Self::new(source, DType::S8, extents, true), source.role.owner());
        let mut groups = Self::sizes(source, extents);
        groups[K] = groups[K].div_ceil(QUANTIZED_GROUP);
        let (role, key) = (Argument::Scale(of), ScratchKey::Scales(of));
        let (mut scales, count) = View::packed(role, key, DType::F32, &groups, &[K, M], 1);
        scales.groups[K] = QUANTIZED_GROUP;
        let bytes = [copy.bytes[0], DType::F32.bytes(count)];
        Self { rewrite: Rewrite::Quantize(Self::following(source, scales)), bytes, ..copy }
    }
}

impl Staged {
    pub fn direct(problem: &Problem, extents: &Extents) -> Self {
        let mut problem = problem.clone();
        if extents[K] == 0 {
            // There is nothing to scale, and the tables may be empty.
            problem.views.retain(|view| {
                matches!(view.role, Argument::Matrix(_)) || view.role.owner() == Of::C
            });
        }
        Self { repacks: 0, prepares: Vec::new(), problem, extents: *extents }
    }

    /// With the operands in the bits of `repacks` copied to where wide loads reach them, if each
    /// gains by that. Integers go along K, as packed dot products need.
    pub fn repacked(problem: &Problem, extents: &Extents, repacks: u8) -> Option<Self> {
        let mut prepares = Vec::new();
        for of in [Of::A, Of::B].into_iter().filter(|&of| repacks >> of as u8 & 1 == 1) {
            let view = problem.matrix(of);
            // SIMT stores a K-major B one word at a time, and is a tenth slower for it.
            let turn = of == Of::B
                && extents[M] >= 256
                && problem.grouping.is_none()
                && !problem.narrows_as_it_is();
            let k_major = (view.is_k_major() && !turn) || problem.is_integer() || view.is_permuted;
            let along = view.axes()[usize::from(k_major)];
            let wide =
                view.aligned_width(along, problem.extents[along]) == view.dtype.widest_vector();
            // The width of a vector decides how its scales are applied and watched.
            let is_fixed = problem.invariant && problem.loop_tables(of).next().is_some();
            let is_in_one_piece = view.twin == Twin::None && view.strides != [0; 7];
            if wide || is_fixed || view.dtype.is_blocks() || !is_in_one_piece {
                return None;
            }
            prepares.push(Prepare::new(view, view.dtype, extents, k_major));
        }
        let mut staged = Self { repacks, ..Self::direct(problem, extents) };
        prepares.into_iter().for_each(|prepare| staged.add(prepare));
        Some(staged)
    }

    /// The same on matrix units, with inputs copied to f16 in this many terms. Narrowing an input
    /// aligns it too, so it must not have been repacked.
    pub fn narrowed(&self, terms: [u32; 2]) -> Option<Self> {
        let copied = [Of::A, Of::B].into_iter().zip(terms).filter(|&(_, terms)| terms > 0);
        let is_repacked = copied.clone().any(|(of, _)| self.repacks >> of as u8 & 1 == 1);
        if is_repacked || self.extents[K] > MAX_NARROWED_K {
            return None;
        }
        let mut staged = self.clone();
        for (of, terms) in copied {
            staged.add(Prepare::narrowing(self.problem.matrix(of), &self.extents, terms));
        }
        staged.repacks |= if staged.problem.is_split() { SPLIT_MATH } else { 0 };
        Some(staged)
    }

    /// With A copied to 8 bits.
    pub fn quantized(problem: &Problem, extents: &Extents) -> Self {
        let mut staged = Self::direct(problem, extents);
        staged.add(Prepare::quantizing(problem.matrix(Of::A), extents));
        staged
    }

    /// The same, with the rows of a routed product sorted by their matrices.
    pub fn sorted(&self) -> Self {
        let problem = Problem { sorts_rows: true, ..self.problem.clone() };
        Self { repacks: self.repacks | SORT, problem, ..self.clone() }
    }

    /// Whether it does all that `repacks` asks for, and nothing else that has a name. An id may ask
    /// to repack an input that is narrowed anyway, or to split one that has no low term.
    pub fn answers_to(&self, repacks: u8) -> bool {
        let copied = self.problem.originals.iter().flatten();
        let implied =
            copied.fold(0, |bits, it| bits | SPLIT_MATH | 1 << it.view.role.owner() as u8);
        repacks & !implied == self.repacks & !implied
    }

    fn add(&mut self, mut prepare: Prepare) {
        if prepare.source.is_permuted {
            prepare.permutation = self.problem.table(Argument::Permutation).copied();
            // Only the range guard reads an input again once it has been copied.
            if !matches!(prepare.rewrite, Rewrite::Narrow(_)) {
                self.problem.views.retain(|view| view.role != Argument::Permutation);
            }
        }
        let index = prepare.source.role.owner() as usize;
        self.problem.views[index] = prepare.target;
        match prepare.rewrite {
            Rewrite::Repack => {}
            Rewrite::Narrow(original) => self.problem.originals[index] = Some(original),
            Rewrite::Quantize(scales) => {
                self.problem.views.push(scales);
                self.problem.has_quantized_copy = true;
            }
        }
        self.prepares.push(prepare);
    }
}
