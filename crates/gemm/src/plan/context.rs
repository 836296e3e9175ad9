//! The execution context: where a stage finds its operands, and leaves its dispatches.

use wgemm_kernel::Kernel;
use wgemm_scratch::{Fill, GrantError, Layout};
use wgpu::BufferSlice;

use super::call::{first_unit, usable_end};
use super::launch::{Request, Sink};
use super::outline::Case;
use super::{Outline, Pieces, Resources};
use crate::describe::{Argument, GemmArgs, Given, ScratchKey};
use crate::error::{Error, Result};
use crate::problem::{Source, View, Window};

/// The most that a binding is widened over each red zone.
const WIDENING: u64 = 256;

/// The threads in a workgroup of `fill` and `copy`.
const WORD_THREADS: u64 = 64;

pub struct Context<'out, 'a> {
    /// What goes into the pass, once every stage has succeeded.
    pub sink: Sink<'out>,
    pub args: &'a GemmArgs<'a>,
    pub outline: &'a Outline,
    pub resources: &'a Resources,
    pub grantor: Option<Pieces<'a>>,
    /// The parent's grantor, whose pieces are a child's operands.
    pub parent: Option<Pieces<'a>>,
    /// Whether its stages are those of `sum_ab`'s own problem.
    pub is_of_sums: bool,
}

impl<'a> Context<'_, 'a> {
    /// Adds the dispatches for a call whose ranged axes have `sizes`.
    pub(super) fn run(&mut self, sizes: [u64; 4]) -> Result<()> {
        let outline = self.outline;
        let index = outline.case_index(sizes);
        let Case { product, sums, .. } = &outline.cases[index];
        let args = self.args;
        let parts = [
            (
                product,
                Some(&outline.product),
                ScratchKey::Product(index),
                [args.alpha, args.beta, args.sums_beta],
            ),
            (sums, outline.sums.as_ref(), ScratchKey::Sums(index), [1.0, args.sums_beta, 0.0]),
        ];
        for (node, problem, key, factors) in parts {
            if let (Some(node), Some(problem)) = (node, problem) {
                self.is_of_sums = matches!(key, ScratchKey::Sums(_));
                node.run(&mut self.child(key)?, &problem.sized(sizes), factors)?;
            }
        }
        Ok(())
    }

    /// The context of the child whose registry is nested under `key`.
    pub fn child(&mut self, key: ScratchKey) -> Result<Context<'_, 'a>> {
        let grantor = self.grantor.map(|grantor| grantor.nested(&key)).transpose()?;
        Ok(Context { sink: self.sink.reborrow(), grantor, parent: self.grantor, ..*self })
    }

    #[inline]
    pub fn dispatch(&mut self, request: &Request<'_>) -> Result<()> {
        self.sink.add(request, &self.outline.hardware)
    }

    /// Refuses a grantor that was made for another plan, and has less than `bytes` under `key`.
    #[inline]
    pub fn require(&self, key: ScratchKey, bytes: u64) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        match self.find(key).map_or(0, |(piece, _)| piece.size()) {
            available if available < bytes => {
                Err(GrantError::Short { needed: bytes, available }.into())
            }
            _ => Ok(()),
        }
    }

    /// A binding of a whole piece of scratch, and the piece's offset in it in bytes.
    pub fn piece(&self, key: ScratchKey) -> Result<(BufferSlice<'a>, u64)> {
        let (piece, margin) =
            self.find(key).ok_or(Error::Missing { argument: Argument::Scratch })?;
        Ok(self.cover(piece.buffer(), piece.offset(), piece.offset() + piece.size(), margin))
    }

    /// A binding of the part of `view` in `window`, in whole `word`s of bytes, and where in it that
    /// part starts, in the view's units.
    #[inline]
    pub fn bind(&self, view: &View, window: &Window, word: u64) -> Result<(BufferSlice<'a>, u64)> {
        let bits = view.dtype.unit_bits();
        let (argument, slice, first, margin) = match view.source {
            Source::Scratch(key) => {
                let (piece, margin) =
                    self.find(key).ok_or(Error::Missing { argument: Argument::Scratch })?;
                (Argument::Scratch, piece, view.dtype.units_in(piece.offset()), margin)
            }
            Source::Buffer(argument) => match self.args.get(argument) {
                Some(Given::Buffer(location)) => {
                    (argument, location.slice, first_unit(&location, view.dtype), 0)
                }
                _ => return Err(Error::Missing { argument }),
            },
            source => {
                let buffer = self
                    .resources
                    .constant(source)
                    .ok_or(Error::Missing { argument: view.role })?;
                return Ok((buffer.slice(..), 0));
            }
        };
        if view.packing.is_some() && matches!(self.sink, Sink::Resizable(..)) {
            // Its windows move with its strides, so each binds all that it could ever span.
            let (binding, _) = self.cover(slice.buffer(), first * bits / 8, usable_end(slice), 0);
            return Ok((
                binding,
                first - view.dtype.units_in(binding.offset()) + view.offset(&window.start),
            ));
        }
        let first = first + view.start + view.offset(&window.start);
        let end = match view.source {
            // A line of a copy may be followed by its low term.
            Source::Scratch(_) => slice.offset() + slice.size(),
            _ => ((first + view.span(&window.extents)) * bits).div_ceil(8),
        };
        let end = (end + word - 1) & !(word - 1);
        if end > slice.buffer().size() {
            return Err(Error::PartialWord { argument, word, needed: end });
        }
        let (binding, _) = self.cover(slice.buffer(), first * bits / 8, end, margin);
        Ok((binding, first - view.dtype.units_in(binding.offset())))
    }

    pub fn host_word(&self, argument: Argument) -> u32 {
        match self.args.get(argument) {
            Some(Given::Scale(scale)) => scale.to_bits(),
            Some(Given::ZeroPoint(zero_point)) => zero_point.cast_unsigned(),
            _ => unreachable!("the call was checked"),
        }
    }

    /// Copies the parts of `views` in `window` into one piece, and says where each starts in its
    /// binding, in its own elements.
    pub fn gather(&mut self, views: &[View], window: &Window) -> Result<Vec<(Argument, u64)>> {
        let mut starts = Vec::new();
        let Some([_, copy]) = self.resources.words.as_ref().filter(|_| !views.is_empty()) else {
            return Ok(starts);
        };
        let (output, offset) = self.piece(ScratchKey::Gathered)?;
        let mut to = offset / 4;
        for view in views {
            let (input, first) = self.bind(view, window, 4)?;
            let lanes = 32 / view.dtype.unit_bits();
            let count = (first % lanes + view.span(&window.extents)).div_ceil(lanes);
            let buffers = [("input", input), ("output", output)];
            self.dispatch_words(copy, &buffers, [count, to, first / lanes])?;
            starts.push((view.role, to * lanes + first % lanes));
            to += count;
        }
        Ok(starts)
    }

    /// Fills the red zones of a protected `layout`, and poisons its pieces.
    pub fn protect(&mut self, layout: &Layout<ScratchKey>) -> Result<()> {
        let (Some(grantor), Some([fill, _])) = (self.grantor, &self.resources.words) else {
            return Ok(());
        };
        let storage = grantor.storage();
        for Fill { bytes, word } in layout.fills() {
            let [start, end] = [bytes.start, bytes.end].map(|at| storage.offset() + at);
            let (output, offset) = self.cover(storage.buffer(), start, end, 0);
            let count = (end - start) / 4;
            self.dispatch_words(fill, &[("output", output)], [count, offset / 4, word.into()])?;
        }
        Ok(())
    }

    /// Adds `fill` or `copy`, with the `Params` of `stages/words.wgsl`.
    fn dispatch_words(
        &mut self,
        kernel: &Kernel,
        buffers: &[(&'static str, BufferSlice<'_>)],
        [count, to, source]: [u64; 3],
    ) -> Result<()> {
        self.dispatch(&Request {
            kernel,
            origin: None,
            grid: None,
            workgroups: count.div_ceil(WORD_THREADS),
            buffers,
            params: &[0, count, to, source].map(|value| value as u32),
            pace: None,
        })
    }

    /// A piece, ours or our parent's, and how far to widen its bindings. If they stopped at the
    /// piece's end, the driver would hide an overrun from the red zones.
    fn find(&self, key: ScratchKey) -> Option<(BufferSlice<'a>, u64)> {
        let mut grantors = [self.grantor, self.parent].into_iter().flatten();
        let found = grantors.find_map(|grantor| Some((grantor.piece(&key)?, grantor.red_zone())));
        let (piece, red_zone) = found.filter(|(piece, _)| piece.offset().is_multiple_of(16))?;
        Some((piece, red_zone.min(WIDENING) / 16 * 16))
    }

    /// The binding that covers the bytes from `start` to `end` and a margin, and where `start` is in it.
    fn cover(
        &self,
        buffer: &'a wgpu::Buffer,
        start: u64,
        end: u64,
        margin: u64,
    ) -> (BufferSlice<'a>, u64) {
        let from = (start - margin) & !(self.outline.binding_align - 1);
        (buffer.slice(from..end + margin), start - from)
    }
}
