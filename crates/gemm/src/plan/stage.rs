//! One kernel on one window: the arguments of its launch.

use std::ops::Range;
use std::sync::Arc;

use arrayvec::ArrayVec;
use wgpu::BufferSlice;

use super::context::Context;
use super::coverage::{Coverage, Job};
use super::launch::{Origin, Request};
use super::{Outline, sharing};
use crate::describe::{Argument, ScratchKey};
use crate::error::Result;
use crate::kernels::{
    Arguments, Binding, Configured, Field, GATHERED, KernelConfig, MAX_PORTS, Placement, ReadSize,
    Scalars, Shareable, SizeLimits, StackWindow, names, pack,
};
use crate::problem::{Extents, K, M, Problem, STACK, Scheduler, Source, View, Window};
use crate::select::Pace;

#[derive(Debug)]
pub struct Stage {
    /// Its index among the plan's kernels.
    pub kernel: usize,
    pub coverage: Coverage,
    pub grid: Grid,
    views: Vec<View>,
    fields: Vec<Field>,
    shareable: Vec<Shareable>,
}

/// How many workgroups a stage launches.
#[derive(Debug)]
pub enum Grid {
    /// Those of its coverage.
    Covering,
    /// Those that this stage counts first, on the GPU.
    Counted(Arc<Stage>),
    /// One, which counts those of its coverage.
    Counting,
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
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub window: &'a Window,
    /// Those of the whole call.
    pub extents: &'a Extents,
    /// The elements from one slice's partial sums to the next.
    pub slice_stride: u64,
    /// Alpha, beta, and the beta of a fused `sum_ab`.
    pub factors: [f32; 3],
    pub numbers: &'a [[f32; 2]],
    /// Where each gathered operand starts in their piece, in its elements.
    pub gathered: &'a [(Argument, u64)],
    /// That of a main kernel.
    pub pace: Option<Pace>,
}

impl Grid {
    /// The most that it launches, where its stage's coverage has this many.
    #[inline]
    pub fn workgroups(&self, covering: u64) -> u64 {
        if matches!(self, Self::Counting) { 1 } else { covering }
    }
}

impl<'a> Work<'a> {
    pub fn new(window: &'a Window, extents: &'a Extents) -> Self {
        Self {
            window,
            extents,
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
        (config, views): Configured,
        coverage: Coverage,
        grid: Grid,
        kernels: &mut Vec<KernelConfig>,
    ) -> Arc<Self> {
        let (fields, shareable) = (config.fields(), config.shareable());
        let kernel = kernels.iter().position(|known| *known == config).unwrap_or_else(|| {
            kernels.push(config);
            kernels.len() - 1
        });
        Arc::new(Self { kernel, coverage, grid, views, fields, shareable })
    }

    /// The stage that counts its workgroups, if one does.
    pub fn counter(&self) -> Option<&Arc<Self>> {
        if let Grid::Counted(counter) = &self.grid { Some(counter) } else { None }
    }

    /// Each port whose strides follow the sizes: its view, and the words of `Params` that place it.
    pub fn following(&self) -> impl Iterator<Item = (&View, Range<usize>)> {
        let words = self.fields.iter().scan(0, |next, field| {
            let start = std::mem::replace(next, *next + field.words());
            Some((field, start..*next))
        });
        words.filter_map(|(field, words)| match *field {
            Field::View { port, .. } if self.views[port].packing.is_some() => {
                Some((&self.views[port], words))
            }
            _ => None,
        })
    }

    /// The view behind each of the kernel's ports.
    pub fn views(&self) -> &[View] {
        &self.views
    }

    /// Adds its dispatch, after that of any counter.
    pub fn launch(self: &Arc<Self>, context: &mut Context<'_, '_>, work: &Work<'_>) -> Result<()> {
        if let Some(counter) = self.counter() {
            counter.launch(context, &Work { pace: None, ..*work })?;
        }
        let config = &context.outline.kernels[self.kernel];
        let mut operands = Operands::default();
        self.place_operands(config, context, work, &mut operands)?;
        if let Some(spare) = &context.resources.spare {
            self.share_bindings(config, spare, &mut operands);
        }

        let (covered, [alpha, beta, sums_beta]) =
            (self.coverage.of(&work.window.extents), work.factors);
        let scalars = covered.scalars(Scalars {
            slice_stride: work.slice_stride as u32,
            alpha,
            beta,
            sums_beta,
            ..Scalars::default()
        });
        let limits =
            config.read_sizes.iter().map(|size| size_limits(size, work.window, context.outline));
        let arguments = Arguments {
            scalars,
            stack_window: stack_window(config.scheduler, work.window, &context.outline.product),
            size_limits: &ArrayVec::<_, 4>::from_iter(limits),
            views: &self.views,
            placements: &operands.placements,
            words: &operands.words,
            batch_extents: [3, 2, 1, 0].map(|axis| work.window.extents[axis] as u32),
            numbers: work.numbers,
        };
        let mut params = ArrayVec::new();
        pack(&self.fields, &arguments, &mut params);

        context.dispatch(&Request {
            kernel: &context.resources.kernels[self.kernel],
            origin: Some(Origin {
                config,
                stage: self,
                window: work.window,
                extents: work.extents,
                scalars,
                is_of_sums: context.is_of_sums,
            }),
            workgroups: self.grid.workgroups(covered.workgroups),
            grid: self.counter().and_then(|_| context.resources.constant(Source::Grid)),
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
        let job = &self.coverage.job;
        for (port, view) in config.ports.iter().zip(&self.views) {
            let view = &*view.at(work.extents);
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
                                || job.axes().is_some() =>
                        {
                            let (slice, offset) = context.piece(key)?;
                            let first = match (key, job) {
                                (ScratchKey::Partials, Job::Product(split)) => {
                                    split.slices_in(work.window.start[K]) * work.slice_stride
                                }
                                _ => 0,
                            };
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
            operands.placements.push(placement(view, offset, job));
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

fn size_limits(
    &ReadSize { range, axis, step, .. }: &ReadSize,
    window: &Window,
    outline: &Outline,
) -> SizeLimits {
    let least = outline.ranges[range as usize].as_ref().map_or(0, |range| *range.start());
    let granule = outline.granules[range as usize].min(u32::MAX.into());
    [least, granule, window.start[axis] / step, window.extents[axis] / step]
        .map(|limit| limit as u32)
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
pub fn placement(view: &View, offset: u64, job: &Job) -> Placement {
    let [rows, columns] = job.axes().unwrap_or(view.axes());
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
