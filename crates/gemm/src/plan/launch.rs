//! One dispatch of a call as plain values, and where a call's dispatches are collected.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use arrayvec::ArrayVec;
use smallvec::SmallVec;
use wgemm_catalog::Hardware;
use wgemm_kernel::{Arg, Dispatch, Kernel};
use wgpu::BufferSlice;

use super::resize::Resizer;
use super::stage::Stage;
use crate::error::Result;
use crate::kernels::{KernelConfig, MAX_PORTS, PARAMS, Scalars};
use crate::problem::{Extents, Window};
use crate::select::Pace;

/// Most calls are one dispatch.
pub type Dispatches = SmallVec<[Dispatch; 1]>;

/// One dispatch of a [`BoundGemm`](crate::BoundGemm), for tools that inspect or replay it.
#[derive(Clone, Debug)]
pub struct Launch {
    /// Private, because it runs without bounds checks, and is sound only with these arguments.
    kernel: Kernel,
    config: Option<KernelConfig>,
    buffers: Vec<(&'static str, wgpu::Buffer, Range<u64>)>,
    params: Vec<u32>,
    pub(super) workgroups: u64,
    grid: [u32; 3],
    /// Where an earlier launch writes how many of those workgroups are needed.
    counted: Option<wgpu::Buffer>,
    pub(super) pace: Pace,
}

/// The stage that asks for a dispatch, and its window.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    /// What the kernel was composed from.
    pub config: &'a KernelConfig,
    pub stage: &'a Arc<Stage>,
    pub window: &'a Window,
    /// Those of the whole call.
    pub extents: &'a Extents,
    pub scalars: Scalars,
    /// Whether the window is one of `sum_ab`'s own problem.
    pub is_of_sums: bool,
}

/// A dispatch as a stage asks for it.
pub struct Request<'a> {
    pub kernel: &'a Kernel,
    /// `fill` and `copy` have none, and keep their source instead.
    pub origin: Option<Origin<'a>>,
    pub workgroups: u64,
    /// Where an earlier dispatch writes how many of those are needed.
    pub grid: Option<&'a wgpu::Buffer>,
    pub buffers: &'a [(&'static str, BufferSlice<'a>)],
    /// The words of `Params`. The first is `first_workgroup`.
    pub params: &'a [u32],
    /// That of a main kernel. Other stages are paced by the bytes that they bind.
    pub pace: Option<Pace>,
}

/// Where the dispatches of a call go.
pub enum Sink<'a> {
    /// Bound at once, which is all that recording needs.
    Dispatches(&'a mut Dispatches),
    /// Kept as values, to be cut into parts and bound later.
    Launches(&'a mut Vec<Launch>),
    /// The same, each with what changes its sizes.
    Resizable(&'a mut Vec<Launch>, &'a mut Vec<Option<Resizer>>),
}

impl Sink<'_> {
    pub fn reborrow(&mut self) -> Sink<'_> {
        match self {
            Self::Dispatches(dispatches) => Sink::Dispatches(dispatches),
            Self::Launches(launches) => Sink::Launches(launches),
            Self::Resizable(launches, resizers) => Sink::Resizable(launches, resizers),
        }
    }

    #[inline]
    pub fn add(&mut self, request: &Request<'_>, hardware: &Hardware) -> Result<()> {
        match self {
            _ if request.workgroups == 0 => {}
            Self::Dispatches(dispatches) => {
                let Request { kernel, workgroups, grid, buffers, params, .. } = *request;
                dispatches.push(bind(kernel, workgroups, grid, buffers.iter().copied(), params)?);
            }
            Self::Launches(launches) => launches.push(Launch::new(request, hardware)?),
            Self::Resizable(launches, resizers) => {
                launches.push(Launch::new(request, hardware)?);
                resizers.push(request.origin.map(|origin| Resizer::new(&origin, request.params)));
            }
        }
        Ok(())
    }
}

impl Launch {
    fn new(request: &Request<'_>, hardware: &Hardware) -> Result<Self> {
        let Request { kernel, origin, workgroups, grid, buffers, params, pace } = *request;
        let bytes = buffers.iter().map(|(_, slice)| slice.size()).sum();
        let owned = buffers.iter().map(|&(name, slice)| {
            (name, slice.buffer().clone(), slice.offset()..slice.offset() + slice.size())
        });
        Ok(Self {
            kernel: kernel.clone(),
            config: origin.map(|origin| origin.config.clone()),
            buffers: owned.collect(),
            params: params.to_vec(),
            workgroups,
            grid: kernel.grid(workgroups)?,
            counted: grid.cloned(),
            pace: pace.unwrap_or_else(|| Pace::of_copy(hardware, workgroups, bytes)),
        })
    }

    /// The WGSL of its module, without `wgemm_kernel::PRELUDE`.
    pub fn source(&self) -> String {
        match &self.config {
            Some(config) => config.wgsl().expect("it has been composed before"),
            None => self.kernel.binary().source().as_deref().unwrap_or_default().into(),
        }
    }

    /// The name of its entry point.
    pub fn entry_point(&self) -> &str {
        self.kernel.binary().name()
    }

    /// Its workgroups along x, y and z. Where sizes are in buffers, they are the most that it can need.
    pub fn grid(&self) -> [u32; 3] {
        self.grid
    }

    /// What it binds, by the names that the shader has for them.
    pub fn buffers(&self) -> impl Iterator<Item = (&'static str, BufferSlice<'_>)> {
        self.buffers.iter().map(|(name, buffer, range)| (*name, buffer.slice(range.clone())))
    }

    /// The words of the shader's `var<immediate>` struct.
    pub fn params(&self) -> &[u32] {
        &self.params
    }

    /// How long the cost model expects it to take.
    pub fn estimate(&self) -> Duration {
        let seconds = self.pace.time_us(self.workgroups) / 1e6;
        Duration::try_from_secs_f32(seconds).unwrap_or(Duration::MAX)
    }

    pub(super) fn bind(&self) -> Result<Dispatch> {
        bind(&self.kernel, self.workgroups, self.counted.as_ref(), self.buffers(), &self.params)
    }

    /// The same, with all the workgroups that it can need. It then depends on no buffer of the plan's.
    pub(super) fn uncounted(self) -> Self {
        Self { counted: None, ..self }
    }

    pub(super) fn params_mut(&mut self) -> &mut [u32] {
        &mut self.params
    }

    /// Gives `dispatch`, which it was bound as, its params as they are now and this many workgroups.
    #[inline]
    pub(super) fn update(&mut self, dispatch: &mut Dispatch, workgroups: u64) -> Result<()> {
        (self.workgroups, self.grid) = (workgroups, self.kernel.grid(workgroups)?);
        // A counter finds that there is no work as it finds any other size.
        if self.counted.is_none() {
            dispatch.set_workgroups(workgroups)?;
        }
        Ok(dispatch.set_scalars(&[Arg::bytes(PARAMS, &self.params)])?)
    }

    /// Takes off up to `most` of its first workgroups, as a launch of their own.
    pub(super) fn split_front(&mut self, most: u64) -> Result<Self> {
        // A folded grid may overshoot, and would then run some of the rest as well. Its first
        // row never does.
        let taken = self.kernel.grid(most)?[0];
        let front = Self { workgroups: taken.into(), grid: [taken, 1, 1], ..self.clone() };
        self.params[0] += taken;
        self.workgroups -= u64::from(taken);
        self.grid = self.kernel.grid(self.workgroups)?;
        Ok(front)
    }
}

#[inline]
fn bind<'a>(
    kernel: &Kernel,
    workgroups: u64,
    grid: Option<&wgpu::Buffer>,
    buffers: impl Iterator<Item = (&'static str, BufferSlice<'a>)>,
    params: &'a [u32],
) -> Result<Dispatch> {
    let mut args = ArrayVec::<Arg<'_>, { MAX_PORTS + 2 }>::new();
    args.extend(buffers.map(|(name, slice)| Arg::buffer(name, slice)));
    args.push(Arg::bytes(PARAMS, params));
    Ok(match grid {
        Some(grid) => kernel.bind_indirect(grid.slice(..), &args)?,
        None => kernel.bind(workgroups, &args)?.expect("a launch has workgroups"),
    })
}
