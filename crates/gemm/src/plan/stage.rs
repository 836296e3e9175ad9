//! One kernel on one window: the arguments of its launch.

use arrayvec::ArrayVec;
use wgemm_kernel::Arg;

use super::MAX_OPERANDS;
use super::context::Context;
use crate::problem::{K, M, N, Source, View, Window, batches};
use crate::shader::{Binding, GATHERED, KernelConfig, PARAMS, name};
use crate::{Argument, PostOp, Result, ScratchKey};

/// `Params` has at most 8 words for each operand or post-op, and 16 more.
const MAX_WORDS: usize = 8 * MAX_OPERANDS + 16;

#[derive(Clone, Debug)]
pub struct Stage {
    /// Its index among the plan's kernels.
    pub kernel: usize,
    /// The view behind each of the kernel's ports.
    views: Vec<View>,
}

/// What one launch of a stage covers.
pub struct Launch<'a> {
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
}

impl<'a> Launch<'a> {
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
        }
    }
}

impl Stage {
    pub fn new(
        (config, views): (KernelConfig, Vec<View>),
        kernels: &mut Vec<KernelConfig>,
    ) -> Self {
        let kernel = kernels.iter().position(|known| *known == config).unwrap_or_else(|| {
            kernels.push(config);
            kernels.len() - 1
        });
        Self { kernel, views }
    }

    pub fn config<'a>(&self, context: &Context<'_, 'a>) -> &'a KernelConfig {
        &context.outline.kernels[self.kernel]
    }

    /// Adds its dispatch. The bindings and the words of `Params` follow `shader::interface`.
    pub fn launch(&self, context: &mut Context<'_, '_>, launch: &Launch<'_>) -> Result<()> {
        let (config, window) = (self.config(context), launch.window);
        let mut words = ArrayVec::<u32, MAX_WORDS>::new();
        let mut args = ArrayVec::<Arg<'_>, { MAX_OPERANDS + 2 }>::new();
        let mut put = |values: &[u64]| values.iter().for_each(|&value| words.push(value as u32));
        for (port, view) in config.ports.iter().zip(&self.views) {
            let offset = match port.binding {
                Binding::Host => continue,
                Binding::Gathered => launch
                    .gathered
                    .iter()
                    .find(|(role, _)| *role == view.role)
                    .map_or(0, |(_, at)| *at),
                Binding::Own { element, .. } => {
                    let (slice, offset) = match view.source {
                        // These pieces are laid out for the launch, not for the whole problem.
                        Source::Scratch(key)
                            if key == ScratchKey::Partials || launch.axes.is_some() =>
                        {
                            let (slice, offset) = context.piece(key)?;
                            let first = launch.first_slice * launch.slice_stride;
                            (slice, view.dtype.units_in(offset) + first)
                        }
                        _ => context.bind(view, window, element.bytes())?,
                    };
                    args.push(Arg::buffer(name(port.role), slice));
                    offset
                }
            };
            // A stride past 32 bits is on an axis that the window does not move along.
            let [rows, cols] = launch.axes.unwrap_or(view.axes());
            let [s0, s1, s2, s3, ..] = view.strides;
            put(&[offset, view.strides[rows], view.strides[cols], s3]);
            if config.deep_batch {
                put(&[s2, s1, s0, 0]);
            }
        }
        if config.gathers() {
            args.push(Arg::buffer(GATHERED, context.piece(ScratchKey::Gathered)?.0));
        }

        if config.deep_batch {
            put(&[3, 2, 1, 0].map(|axis| window.extents[axis]));
        }
        let bits = |value: f32| u64::from(value.to_bits());
        let post_ops = launch.post_ops.iter().filter(|_| config.epilogue.is_some());
        for numbers in post_ops.filter_map(|op| op.parts().1) {
            put(&numbers.map(bits));
        }
        let [m, n, k] = launch.sizes;
        let (slices, batches) = (k.div_ceil(launch.k0).max(1), batches(&window.extents));
        put(&[m, n, k, launch.k0, slices, batches, launch.slice_stride]);
        put(&launch.factors.map(bits));
        for view in &self.views {
            if let Source::Host(argument) = view.source {
                put(&[context.host_word(argument).into()]);
            }
        }
        while !words.len().is_multiple_of(4) {
            words.push(0);
        }
        args.push(Arg::bytes(PARAMS, &words));

        let [tile_m, tile_n, _] = config.tile().map(u64::from);
        let workgroups = m.div_ceil(tile_m) * n.div_ceil(tile_n) * slices * batches;
        if let Some(dispatch) = context.resources.kernels[self.kernel].bind(workgroups, &args)? {
            context.dispatches.push(dispatch);
        }
        Ok(())
    }
}
