//! One kernel on one window: the arguments of its launch.

use smallvec::SmallVec;
use wgemm_kernel::Arg;

use super::context::Context;
use crate::problem::{K, M, N, Source, View, Window, batches};
use crate::shader::{Binding, FACTORS, GATHERED, KernelConfig, SCALARS, name};
use crate::{Argument, PostOp, Result, ScratchKey};

#[derive(Clone, Debug)]
pub struct Stage {
    /// Its index among the plan's kernels.
    pub kernel: usize,
    /// The view behind each of the kernel's ports.
    views: Vec<View>,
}

/// What one launch of a stage covers.
pub struct Launch<'a> {
    pub window: Window,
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

impl Launch<'_> {
    pub fn new(window: Window) -> Self {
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

    /// Adds its dispatch. The arguments follow `shader::interface`, and the kernel crate checks that.
    pub fn launch(&self, context: &mut Context<'_, '_>, launch: &Launch<'_>) -> Result<()> {
        let (config, window) = (self.config(context), &launch.window);
        let post_ops = launch.post_ops.iter().enumerate().filter(|_| config.epilogue.is_some());
        let numbers: Vec<_> = post_ops
            .filter_map(|(index, op)| Some((Argument::PostOp(index), op.parts().1?)))
            .collect();
        let batch_extents = [3, 2, 1, 0].map(|axis| window.extents[axis] as u32);
        let mut places = SmallVec::<[(Argument, [u32; 8]); 8]>::new();
        let mut args = SmallVec::<[Arg<'_>; 24]>::new();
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
                            (
                                slice,
                                offset * 8 / view.dtype.unit_bits()
                                    + launch.first_slice * launch.slice_stride,
                            )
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
            places.push((
                port.role,
                [offset, view.strides[rows], view.strides[cols], s3, s2, s1, s0, 0]
                    .map(|x| x as u32),
            ));
        }
        if config.gathers() {
            args.push(Arg::buffer(GATHERED, context.piece(ScratchKey::Gathered)?.0));
        }

        let words = if config.deep_batch { 8 } else { 4 };
        args.extend(places.iter().map(|(role, place)| Arg::bytes(name(*role), &place[..words])));
        if config.deep_batch {
            args.push(Arg::bytes("batch_extents", &batch_extents));
        }
        args.extend(numbers.iter().map(|(role, numbers)| Arg::bytes(name(*role), numbers)));

        let [m, n, k] = launch.sizes;
        let (slices, batches) = (k.div_ceil(launch.k0).max(1), batches(&window.extents));
        let scalars =
            SCALARS.into_iter().zip([m, n, k, launch.k0, slices, batches, launch.slice_stride]);
        args.extend(scalars.map(|(name, value)| Arg::u32(name, value as u32)));
        args.extend(
            FACTORS.into_iter().zip(launch.factors).map(|(name, value)| Arg::f32(name, value)),
        );
        for (port, view) in config.ports.iter().zip(&self.views) {
            if let Source::Host(argument) = view.source {
                args.push(Arg::u32(name(port.role), context.host_word(argument)));
            }
        }

        let [tile_m, tile_n, _] = config.tile().map(u64::from);
        let workgroups = m.div_ceil(tile_m) * n.div_ceil(tile_n) * slices * batches;
        if let Some(dispatch) = context.resources.kernels[self.kernel].bind(workgroups, &args)? {
            context.dispatches.push(dispatch);
        }
        Ok(())
    }
}
