//! One kernel on one window: the arguments of its launch.

use arrayvec::ArrayVec;
use wgpu::BufferSlice;

use super::MAX_OPERANDS;
use super::context::Context;
use super::launch::Request;
use super::sharing;
use crate::describe::{Argument, PostOp, ScratchKey};
use crate::error::Result;
use crate::kernels::{Binding, GATHERED, KernelConfig, Shareable, name};
use crate::problem::{K, M, N, Source, View, Window, batches};
use crate::select::Pace;

/// `Params` has at most 11 words for each operand or post-op, and 16 more.
const MAX_WORDS: usize = 11 * MAX_OPERANDS + 16;

#[derive(Clone, Debug)]
pub struct Stage {
    /// Its index among the plan's kernels.
    pub kernel: usize,
    /// The view behind each of the kernel's ports.
    views: Vec<View>,
    shareable: Vec<Shareable>,
}

type Words = ArrayVec<u32, MAX_WORDS>;
type Buffers<'a> = ArrayVec<(&'static str, BufferSlice<'a>), { MAX_OPERANDS + 1 }>;

/// What one launch of a stage covers.
pub struct Work<'a> {
    pub window: &'a Window,
    /// The kernel's `m`, `n` and `k`.
    pub sizes: [u64; 3],
    pub k0: u64,
    /// The axes that every view gives the kernel, where they are not its own.
    pub axes: Option<[usize; 2]>,
    /// Where its partial sums go: this many strides into their piece.
    pub first_slice: u64,
    pub slice_stride: u64,
    /// Alpha, beta, and the beta of a fused `sum_ab`.
    pub factors: [f32; 3],
    pub post_ops: &'a [PostOp],
    /// Where each gathered operand starts in their piece, in its elements.
    pub gathered: &'a [(Argument, u64)],
    /// That of a main kernel.
    pub pace: Option<Pace>,
}

impl<'a> Work<'a> {
    pub fn new(window: &'a Window) -> Self {
        let sizes = [M, N, K].map(|axis| window.extents[axis]);
        Self {
            window,
            sizes,
            k0: 1,
            axes: None,
            first_slice: 0,
            slice_stride: 0,
            factors: [1.0, 0.0, 0.0],
            post_ops: &[],
            gathered: &[],
            pace: None,
        }
    }
}

impl Stage {
    pub fn new(
        (config, views): (KernelConfig, Vec<View>),
        kernels: &mut Vec<KernelConfig>,
    ) -> Self {
        let shareable = config.shareable();
        let kernel = kernels.iter().position(|known| *known == config).unwrap_or_else(|| {
            kernels.push(config);
            kernels.len() - 1
        });
        Self { kernel, views, shareable }
    }

    pub fn config<'a>(&self, context: &Context<'_, 'a>) -> &'a KernelConfig {
        &context.outline.kernels[self.kernel]
    }

    /// Adds its dispatch. The bindings and the words of `Params` follow `kernels::interface`.
    pub fn launch(&self, context: &mut Context<'_, '_>, work: &Work<'_>) -> Result<()> {
        let (config, window) = (self.config(context), work.window);
        let (mut words, mut buffers) = (Words::new(), Buffers::new());
        for (port, view) in config.ports.iter().zip(&self.views) {
            let offset = match port.binding {
                Binding::Host => continue,
                Binding::Gathered => work
                    .gathered
                    .iter()
                    .find(|(role, _)| *role == view.role)
                    .map_or(0, |(_, at)| *at),
                Binding::Own { element, .. } => {
                    let (slice, offset) = match view.source {
                        // These pieces are laid out for the launch, not for the whole problem.
                        Source::Scratch(key)
                            if key == ScratchKey::Partials || work.axes.is_some() =>
                        {
                            let (slice, offset) = context.piece(key)?;
                            let first = work.first_slice * work.slice_stride;
                            (slice, view.dtype.units_in(offset) + first)
                        }
                        _ => context.bind(view, window, element.bytes())?,
                    };
                    buffers.push((name(port.role), slice));
                    offset
                }
            };
            // A stride past 32 bits is on an axis that the window does not move along.
            let [rows, cols] = work.axes.unwrap_or(view.axes());
            let [s0, s1, s2, s3, ..] = view.strides;
            put(&mut words, &[offset, view.strides[rows], view.strides[cols], s3]);
            if config.deep_batch {
                put(&mut words, &[s2, s1, s0, 0]);
            }
        }
        if config.gathers() {
            buffers.push((GATHERED, context.piece(ScratchKey::Gathered)?.0));
        }

        if config.deep_batch {
            put(&mut words, &[3, 2, 1, 0].map(|axis| window.extents[axis]));
        }
        let bits = |value: f32| u64::from(value.to_bits());
        let post_ops = work.post_ops.iter().filter(|_| config.epilogue.is_some());
        for numbers in post_ops.filter_map(|op| op.parts().1) {
            put(&mut words, &numbers.map(bits));
        }
        let [m, n, k] = work.sizes;
        let (slices, batches) = (k.div_ceil(work.k0).max(1), batches(&window.extents));
        let first_workgroup_word = words.len();
        put(&mut words, &[0, m, n, k, work.k0, slices, batches, work.slice_stride]);
        put(&mut words, &work.factors.map(bits));
        for view in &self.views {
            if let Source::Host(argument) = view.source {
                put(&mut words, &[context.host_word(argument).into()]);
            }
        }
        if let Some(spare) = &context.resources.spare {
            self.share_bindings(config, spare, &mut buffers, &mut words);
        }
        while !words.len().is_multiple_of(4) {
            words.push(0);
        }

        let [tile_m, tile_n, _] = config.tile().map(u64::from);
        let workgroups = m.div_ceil(tile_m) * n.div_ceil(tile_n) * slices * batches;
        context.dispatch(&Request {
            kernel: &context.resources.kernels[self.kernel],
            workgroups,
            buffers: &buffers,
            params: &words,
            first_workgroup_word,
            pace: work.pace,
        })
    }

    /// Merges the bindings that overlap. Their operands' offsets follow, and their hosts end `Params`.
    fn share_bindings<'a>(
        &self,
        config: &KernelConfig,
        spare: &'a wgpu::Buffer,
        buffers: &mut Buffers<'a>,
        words: &mut Words,
    ) {
        let slices = Vec::from_iter(buffers.iter().map(|(_, slice)| *slice));
        let view_words = if config.deep_batch { 8 } else { 4 };
        for (binding, bound) in
            self.shareable.iter().zip(sharing::share(&self.shareable, &slices, spare))
        {
            let with_views = config.ports.iter().filter(|port| port.binding != Binding::Host);
            for (index, port) in
                with_views.enumerate().filter(|(_, port)| port.role == binding.role)
            {
                words[index * view_words] += port.dtype.units_in(bound.shift) as u32;
            }
            buffers[binding.index].1 = bound.slice;
            words.push(bound.host as u32);
        }
    }
}

#[inline]
fn put(words: &mut Words, values: &[u64]) {
    words.extend(values.iter().map(|&value| value as u32));
}
