//! One dispatch of a call as plain values, and where a call's dispatches are collected.

use std::ops::Range;
use std::time::Duration;

use arrayvec::ArrayVec;
use smallvec::SmallVec;
use wgemm_catalog::Hardware;
use wgemm_kernel::{Arg, Dispatch, Kernel};
use wgpu::BufferSlice;

use crate::error::Result;
use crate::kernels::{KernelConfig, MAX_PORTS, PARAMS};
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
    pub(super) pace: Pace,
}

/// A dispatch as a stage asks for it.
pub struct Request<'a> {
    pub kernel: &'a Kernel,
    /// What the kernel was composed from. `fill` and `copy` keep their source instead.
    pub config: Option<&'a KernelConfig>,
    pub workgroups: u64,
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
}

impl Sink<'_> {
    pub fn reborrow(&mut self) -> Sink<'_> {
        match self {
            Self::Dispatches(dispatches) => Sink::Dispatches(dispatches),
            Self::Launches(launches) => Sink::Launches(launches),
        }
    }

    #[inline]
    pub fn add(&mut self, request: &Request<'_>, hardware: &Hardware) -> Result<()> {
        match self {
            _ if request.workgroups == 0 => {}
            Self::Dispatches(dispatches) => {
                let Request { kernel, workgroups, buffers, params, .. } = *request;
                dispatches.push(bind(kernel, workgroups, buffers.iter().copied(), params)?);
            }
            Self::Launches(launches) => launches.push(Launch::new(request, hardware)?),
        }
        Ok(())
    }
}

impl Launch {
    fn new(request: &Request<'_>, hardware: &Hardware) -> Result<Self> {
        let Request { kernel, config, workgroups, buffers, params, pace } = *request;
        let bytes = buffers.iter().map(|(_, slice)| slice.size()).sum();
        let owned = buffers.iter().map(|&(name, slice)| {
            (name, slice.buffer().clone(), slice.offset()..slice.offset() + slice.size())
        });
        Ok(Self {
            kernel: kernel.clone(),
            config: config.cloned(),
            buffers: owned.collect(),
            params: params.to_vec(),
            workgroups,
            grid: kernel.grid(workgroups)?,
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

    /// Its workgroups along x, y and z.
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
        bind(&self.kernel, self.workgroups, self.buffers(), &self.params)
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
    buffers: impl Iterator<Item = (&'static str, BufferSlice<'a>)>,
    params: &'a [u32],
) -> Result<Dispatch> {
    let mut args = ArrayVec::<Arg<'_>, { MAX_PORTS + 2 }>::new();
    args.extend(buffers.map(|(name, slice)| Arg::buffer(name, slice)));
    args.push(Arg::bytes(PARAMS, params));
    Ok(kernel.bind(workgroups, &args)?.expect("a launch has workgroups"))
}
