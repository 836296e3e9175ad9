//! Changing the sizes of a call that is bound. Each span of its ranges is bound once, at its largest sizes. Smaller
//! ones fit in the same bindings, and change only some words of `Params` and the grid.

use std::ops::Range;
use std::sync::Arc;

use super::Outline;
use super::call::{WIDEST_LOAD, first_unit, usable_end};
use super::launch::Origin;
use super::stage::{Stage, placement};
use crate::describe::{Argument, GemmArgs, Given, Of};
use crate::error::{Error, Result, within};
use crate::kernels::Scalars;
use crate::problem::{Extents, K, View, Window, is_empty};

/// What changes the sizes of one launch.
#[derive(Clone, Debug)]
pub struct Resizer {
    stage: Arc<Stage>,
    /// At the largest sizes of its span.
    window: Window,
    scalars: Scalars,
    is_of_sums: bool,
    following: Vec<Following>,
}

/// A port whose strides follow the sizes.
#[derive(Clone, Debug)]
struct Following {
    view: View,
    words: Range<usize>,
    /// Where the whole operand starts in its binding.
    first: u32,
}

/// The bytes that an operand whose strides follow the sizes has room for.
#[derive(Clone, Debug)]
pub struct Capacity {
    argument: Argument,
    view: View,
    /// From the start of its slice: to its own start, to the end of the last whole load, and to the slice's end.
    start: u64,
    usable: u64,
    available: u64,
}

/// The extents of a call's product, and of its `sum_ab`.
pub type Both = [Extents; 2];

impl Resizer {
    pub fn new(origin: &Origin<'_>, params: &[u32]) -> Self {
        let &Origin { stage, window, extents, scalars, is_of_sums, .. } = origin;
        let following = stage.following().map(|(view, words)| {
            let first =
                params[words.start].wrapping_sub(view.at(extents).offset(&window.start) as u32);
            Following { view: *view, words, first }
        });
        Self {
            stage: stage.clone(),
            window: *window,
            scalars,
            is_of_sums,
            following: following.collect(),
        }
    }

    /// Rewrites the launch's `params` for smaller extents, and gives its workgroups.
    #[inline]
    pub fn resize(&self, params: &mut [u32], both: &Both) -> u64 {
        let (Window { start, extents: most }, extents) =
            (&self.window, &both[usize::from(self.is_of_sums)]);
        let window: Extents =
            std::array::from_fn(|axis| most[axis].min(extents[axis].saturating_sub(start[axis])));
        let (covered, scalars) = match is_empty(&window) || window[K] < most[K].min(1) {
            true => (0, Scalars { batches: 0, ..self.scalars }),
            false => {
                let covered = self.stage.coverage.of(&window);
                (covered.workgroups, covered.scalars(self.scalars))
            }
        };
        params[..Scalars::MEMBERS.len()].copy_from_slice(&scalars.words());
        for Following { view, words, first } in &self.following {
            let view = view.at(extents);
            let placement =
                placement(&view, u64::from(*first) + view.offset(start), &self.stage.coverage.job);
            params[words.clone()].copy_from_slice(&placement.words()[..words.len()]);
        }
        self.stage.grid.workgroups(covered)
    }
}

impl Capacity {
    /// Those of a call that has been checked.
    pub fn all(outline: &Outline, args: &GemmArgs<'_>) -> Result<Vec<Self>> {
        let views =
            outline.product.views.iter().chain(outline.sums.iter().map(|sums| sums.matrix(Of::C)));
        let capacity = |view: &View| {
            let argument = view.argument().filter(|_| view.packing.is_some())?;
            let Given::Buffer(location) = args.get(argument)? else { return None };
            let slice = location.slice;
            let start = first_unit(&location, view.dtype)
                .saturating_mul(view.dtype.unit_bits())
                .div_ceil(8)
                .saturating_sub(slice.offset());
            let usable = usable_end(slice).saturating_sub(slice.offset());
            Some(Self { argument, view: *view, start, usable, available: slice.size() })
        };
        let all = Vec::from_iter(views.filter_map(capacity));
        for Self { argument, start, usable, .. } in &all {
            let what = format_args!(
                "the slice of {argument}, which a resizable call binds whole, in bytes,"
            );
            within(what, usable.saturating_sub(*start), outline.binding_room)?;
        }
        Ok(all)
    }

    #[inline]
    pub fn check(&self, both: &Both) -> Result<()> {
        let extents = &both[usize::from(self.argument == Argument::Sums)];
        match self.view.at(extents).bytes(extents) {
            bytes if bytes == 0 || self.start + bytes <= self.usable => Ok(()),
            bytes => {
                let needed =
                    (self.start + bytes).max(self.available + 1).next_multiple_of(WIDEST_LOAD);
                Err(Error::Short { argument: self.argument, needed, available: self.available })
            }
        }
    }
}
