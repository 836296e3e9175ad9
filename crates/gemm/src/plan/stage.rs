//! One kernel on one window: the arguments of its launch.

use arrayvec::ArrayVec;
use wgpu::BufferSlice;

use super::context::Context;
use super::launch::Request;
use super::sharing;
use crate::describe::{Argument, ScratchKey};
use crate::error::Result;
use crate::kernels::{
    Arguments, Binding, Field, GATHERED, KernelConfig, MAX_PORTS, Placement, Scalars, Shareable,
    StackWindow, names, pack,
};
use crate::problem::{K, M, N, Problem, STACK, Scheduler, Source, View, Window, batches};
use crate::select::Pace;

#[derive(Clone, Debug)]
pub struct Stage {
    /// Its index among the plan's kernels.
    pub kernel: usize,
    pub tile: [u32; 3],
    tiles_per_workgroup: u64,
    /// More than one only where a token's rows are summed.
    rows_in_a_slot: u64,
    views: Vec<View>,
    fields: Vec<Field>,
    shareable: Vec<Shareable>,
}

/// What a launch gives its kernel for the ports.
#[derive(Default)]
struct Operands<'a> {
    buffers: ArrayVec<(&'static str, BufferSlice<'a>), { MAX_PORTS + 1 }>,
    /// These two are those of [`Arguments`].
    placements: ArrayVec<Placement, MAX_PORTS>,
    words: ArrayVec<u32, MAX_PORTS>,
}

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
    pub numbers: &'a [[f32; 2]],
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
            numbers: &[],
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
        let (tile, fields, shareable) = (config.tile(), config.fields(), config.shareable());
        let tiles_per_workgroup = config.tiles_per_workgroup().into();
        let rows_in_a_slot = config.rows_summed().max(1).into();
        let kernel = kernels.iter().position(|known| *known == config).unwrap_or_else(|| {
            kernels.push(config);
            kernels.len() - 1
        });
        Self { kernel, tile, tiles_per_workgroup, rows_in_a_slot, views, fields, shareable }
    }

    /// The view behind each of the kernel's ports.
    pub fn views(&self) -> &[View] {
        &self.views
    }

    /// Adds its dispatch.
    pub fn launch(&self, context: &mut Context<'_, '_>, work: &Work<'_>) -> Result<()> {
        let config = &context.outline.kernels[self.kernel];
        let mut operands = Operands::default();
        self.place_operands(config, context, work, &mut operands)?;
        if let Some(spare) = &context.resources.spare {
            self.share_bindings(config, spare, &mut operands);
        }

        let ([m, n, k], [alpha, beta, sums_beta]) = (work.sizes, work.factors);
        let (slices, batches) = (k.div_ceil(work.k0).max(1), batches(&work.window.extents));
        let scalars = Scalars {
            first_workgroup: 0,
            m: m as u32,
            n: n as u32,
            k: k as u32,
            k0: work.k0 as u32,
            slices: slices as u32,
            batches: batches as u32,
            slice_stride: work.slice_stride as u32,
            alpha,
            beta,
            sums_beta,
        };
        let arguments = Arguments {
            scalars,
            stack_window: stack_window(config.scheduler, work.window, &context.outline.product),
            placements: &operands.placements,
            words: &operands.words,
            batch_extents: [3, 2, 1, 0].map(|axis| work.window.extents[axis] as u32),
            numbers: work.numbers,
        };
        let mut params = ArrayVec::new();
        pack(&self.fields, &arguments, &mut params);

        let [tile_m, tile_n, _] = self.tile.map(u64::from);
        let slots = config.scheduler.slots(m / self.rows_in_a_slot, tile_m, batches);
        let tiles = slots * n.div_ceil(tile_n) * slices;
        context.dispatch(&Request {
            kernel: &context.resources.kernels[self.kernel],
            config: Some(config),
            workgroups: tiles.div_ceil(self.tiles_per_workgroup),
            buffers: &operands.buffers,
            params: &params,
            pace: work.pace,
        })
    }

    #[inline]
    fn place_operands<'a>(
        &self,
        config: &KernelConfig,
        context: &Context<'_, 'a>,
        work: &Work<'_>,
        operands: &mut Operands<'a>,
    ) -> Result<()> {
        for (port, view) in config.ports.iter().zip(&self.views) {
            let offset = match port.binding {
                Binding::Immediate => 0,
                Binding::Place => view.offset(&work.window.start),
                Binding::Gathered => {
                    let found = work.gathered.iter().find(|(role, _)| *role == view.role);
                    // Where rows pick their matrices, it was gathered for the whole stack.
                    let skipped = if config.scheduler.picks_matrices() {
                        work.window.start[STACK]
                    } else {
                        0
                    };
                    found.map_or(0, |(_, offset)| *offset) + view.reach(STACK, skipped)
                }
                Binding::Own { element, .. } => {
                    let (slice, offset) = match view.source {
                        // These pieces are laid out for the launch, not for the whole problem.
                        Source::Scratch(key)
                            if matches!(key, ScratchKey::Partials | ScratchKey::Sorted)
                                || work.axes.is_some() =>
                        {
                            let (slice, offset) = context.piece(key)?;
                            let first_slice =
                                if key == ScratchKey::Partials { work.first_slice } else { 0 };
                            let first = first_slice * work.slice_stride;
                            (slice, view.dtype.units_in(offset) + first)
                        }
                        _ if view.role == Argument::GroupEnds => {
                            let all = Window::whole(context.outline.product.extents);
                            context.bind(view, &all, element.bytes())?
                        }
                        _ => context.bind(view, work.window, element.bytes())?,
                    };
                    operands.buffers.push((names(port.role).binding, slice));
                    offset
                }
            };
            operands.placements.push(placement(view, offset, work.axes.unwrap_or(view.axes())));
            operands.words.push(match view.source {
                Source::Host(argument) => context.host_word(argument),
                _ => 0,
            });
        }
        if config.gathers() {
            operands.buffers.push((GATHERED.binding, context.piece(ScratchKey::Gathered)?.0));
        }
        Ok(())
    }

    /// Merges the bindings that overlap, and tells their operands where they now lie.
    fn share_bindings<'a>(
        &self,
        config: &KernelConfig,
        spare: &'a wgpu::Buffer,
        operands: &mut Operands<'a>,
    ) {
        let slices = Vec::from_iter(operands.buffers.iter().map(|(_, slice)| *slice));
        let bounds = sharing::share(&self.shareable, &slices, spare);
        for (&Shareable { index, port }, bound) in self.shareable.iter().zip(bounds) {
            operands.buffers[index].1 = bound.slice;
            operands.placements[port].offset +=
                config.ports[port].dtype.units_in(bound.shift) as u32;
            operands.words[port] = bound.host as u32;
        }
    }
}

#[inline]
fn stack_window(scheduler: Scheduler, window: &Window, problem: &Problem) -> StackWindow {
    let window_start = match scheduler {
        Scheduler::GroupedRows { sorted: false } => window.start[M],
        Scheduler::GroupedK { .. } => window.start[K],
        // The sort sees only its window's rows.
        Scheduler::Dense | Scheduler::Routed | Scheduler::GroupedRows { sorted: true } => 0,
    };
    StackWindow {
        first_matrix: window.start[STACK] as u32,
        matrices: problem.extents[STACK] as u32,
        window_start: window_start as u32,
    }
}

#[inline]
fn placement(view: &View, offset: u64, [rows, columns]: [usize; 2]) -> Placement {
    // A stride past 32 bits is on an axis that the window does not move along.
    let stride = |axis: usize| view.strides[axis] as u32;
    Placement {
        offset: offset as u32,
        row_stride: stride(rows),
        column_stride: stride(columns),
        batch_stride: stride(3),
        batch_stride_1: stride(2),
        batch_stride_2: stride(1),
        batch_stride_3: stride(0),
        padding: 0,
    }
}
