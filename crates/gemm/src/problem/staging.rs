//! Stages that rewrite A or B into scratch, and the child product that reads them there.

use super::{BATCH_AXES, Extents, K, M, Problem, View};
use crate::describe::{Argument, Math, Of, ScratchKey};
use crate::format::DType;

/// The bits of `AlgorithmId::repacks`, from the lowest.
pub const REPACK_NAMES: [&str; 3] = ["repack-a", "repack-b", "split-math"];
pub const SPLIT_MATH: u8 = 1 << 2;

/// The longest K that the split stage's loops may walk.
const MAX_SPLIT_K: u64 = 1 << 22;

/// One operand on its way into scratch.
#[derive(Clone, Debug)]
pub struct Prepare {
    pub source: View,
    pub target: View,
    /// The target's lines, and the axis that is contiguous along them.
    pub axes: [usize; 2],
    /// Split math: whether each term is the low one, and where each line's scale goes.
    pub split: Option<(Vec<bool>, View)>,
    /// The bytes of the target and of the scales.
    pub bytes: [u64; 2],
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

    /// The pieces of scratch that it writes, and their bytes.
    pub fn pieces(&self) -> [(ScratchKey, u64); 2] {
        let of = self.source.role.owner();
        [(ScratchKey::Packed(of), self.bytes[0]), (ScratchKey::Scales(of), self.bytes[1])]
    }

    /// The child's extents, given the parent's: split math lays its terms end to end along K.
    pub fn child_extents(prepares: &[Self], mut extents: Extents) -> Extents {
        if let Some((terms, _)) = prepares.first().and_then(|prepare| prepare.split.as_ref()) {
            extents[K] = joined_k(terms.len(), extents[K]);
        }
        extents
    }

    fn new(source: &View, dtype: DType, extents: &Extents, k_major: bool) -> Self {
        let [outer, _] = source.axes();
        let axes = if k_major { [outer, K] } else { [K, outer] };
        let (key, extents) =
            (ScratchKey::Packed(source.role.owner()), Self::extents(source, extents));
        let (target, length) = View::packed(
            source.role,
            key,
            dtype,
            &extents,
            &[axes[1], axes[0]],
            dtype.widest_vector(),
        );
        Self { source: *source, target, axes, split: None, bytes: [dtype.bytes(length), 0] }
    }
}

impl Staged {
    pub fn is_split_math(&self) -> bool {
        self.repacks == SPLIT_MATH
    }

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
            let turn = of == Of::B && extents[M] >= 256 && !problem.narrows_to_f16();
            let k_major = (view.is_k_major() && !turn) || problem.is_integer();
            let along = view.axes()[usize::from(k_major)];
            let wide =
                view.aligned_width(along, problem.extents[along]) == view.dtype.widest_vector();
            if wide || view.dtype.is_blocks() || view.strides == [0; 7] {
                return None;
            }
            prepares.push(Prepare::new(view, view.dtype, extents, k_major));
        }
        Some(Self::child(problem, extents, repacks, prepares))
    }

    /// As one f16 product of `[low, high, high] · [high; low; high]`, small terms first. A 16-bit
    /// operand has no low term.
    pub fn split_math(problem: &Problem, extents: &Extents) -> Option<Self> {
        let bare = |view: &View| {
            view.role.owner() == Of::C
                || (view.dtype.is_float() && matches!(view.role, Argument::Matrix(_)))
        };
        if problem.math != Math::Split
            || problem.narrows_to_f16()
            || extents[K] > MAX_SPLIT_K
            || !problem.views.iter().all(bare)
        {
            return None;
        }
        let lows = [Of::A, Of::B].into_iter().filter(|&of| problem.matrix(of).dtype == DType::F32);
        let terms: Vec<Option<Of>> = lows.map(Some).chain([None]).collect();
        let mut joined = *extents;
        joined[K] = joined_k(terms.len(), extents[K]);

        let prepares = [Of::A, Of::B].map(|of| {
            let source = problem.matrix(of);
            let mut prepare = Prepare::new(source, DType::F16, &joined, true);
            let lines = Prepare::extents(source, extents);
            let (scales, count) = View::packed(
                Argument::Scale(of),
                ScratchKey::Scales(of),
                DType::F32,
                &lines,
                &prepare.axes[..1],
                1,
            );
            prepare.bytes[1] = count.saturating_mul(4);
            prepare.split = Some((terms.iter().map(|&low| low == Some(of)).collect(), scales));
            prepare
        });
        Some(Self::child(problem, extents, SPLIT_MATH, prepares.into()))
    }

    fn child(parent: &Problem, extents: &Extents, repacks: u8, prepares: Vec<Prepare>) -> Self {
        let mut problem = parent.clone();
        for prepare in &prepares {
            problem.views[prepare.source.role.owner() as usize] = prepare.target;
            problem.views.extend(prepare.split.as_ref().map(|(_, scales)| *scales));
        }
        Self { repacks, extents: Prepare::child_extents(&prepares, *extents), prepares, problem }
    }
}

/// The K of split math's product: its terms end to end, each padded to whole loads.
fn joined_k(terms: usize, k: u64) -> u64 {
    terms as u64 * k.next_multiple_of(8)
}
