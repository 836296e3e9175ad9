//! A call with its buffers bound.

use std::time::Duration;

use super::launch::{Dispatches, Launch};
use super::resize::{Capacity, Resizer};
use super::{Plan, call};
use crate::describe::Axis;
use crate::error::{Error, Result};

/// A call with its buffers bound, to be recorded any number of times. It keeps them alive.
#[derive(Clone, Debug)]
pub struct BoundGemm {
    /// There is one, unless it is resizable. Then there is one for each span of its plan's ranges, and last an empty one.
    spans: Vec<Span>,
    current: usize,
    resizing: Option<Resizing>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Span {
    launches: Vec<Launch>,
    dispatches: Dispatches,
    /// A launch that has none is the same for all of the span's sizes.
    resizers: Vec<Option<Resizer>>,
}

#[derive(Clone, Debug)]
struct Resizing {
    plan: Plan,
    sizes: [u64; 4],
    capacities: Vec<Capacity>,
}

impl Span {
    pub fn new(launches: Vec<Launch>, resizers: Vec<Option<Resizer>>) -> Result<Self> {
        let dispatches = launches.iter().map(Launch::bind).collect::<Result<_>>()?;
        Ok(Self { launches, dispatches, resizers })
    }
}

impl BoundGemm {
    pub(super) fn new(launches: Vec<Launch>) -> Result<Self> {
        Ok(Self { spans: vec![Span::new(launches, Vec::new())?], current: 0, resizing: None })
    }

    pub(super) fn resizable(
        plan: Plan,
        mut spans: Vec<Span>,
        capacities: Vec<Capacity>,
        sizes: [u64; 4],
    ) -> Result<Self> {
        spans.push(Span::default());
        let mut call =
            Self { spans, current: 0, resizing: Some(Resizing { plan, sizes, capacities }) };
        call.resize([])?;
        Ok(call)
    }

    /// Changes some sizes of a call from [`Plan::bind_resizable`], and keeps the others. What was recorded before
    /// keeps the sizes that it had. A size that is refused changes nothing. If the device fails it instead, as when
    /// memory runs out, the call records nothing until a resize succeeds.
    pub fn resize(&mut self, changes: impl IntoIterator<Item = (Axis, u64)>) -> Result<()> {
        let Some(Resizing { plan, sizes: kept, capacities }) = &mut self.resizing else {
            return Err(Error::NotResizable);
        };
        let (outline, mut sizes) = (plan.outline(), *kept);
        for (axis, size) in changes {
            sizes[axis as usize] = call::check_size(outline, axis, size)?;
        }
        let both = [
            outline.product.sized(sizes),
            outline.sums.as_ref().map_or([0; 7], |sums| sums.sized(sizes)),
        ];
        capacities.iter().try_for_each(|capacity| capacity.check(&both))?;

        // Dispatches that are resized only in part could pass the ends of the operands.
        self.current = self.spans.len() - 1;
        let next = outline.case_index(sizes);
        let Span { launches, dispatches, resizers } = &mut self.spans[next];
        for ((launch, dispatch), resizer) in launches.iter_mut().zip(dispatches).zip(resizers) {
            if let Some(resizer) = resizer {
                let workgroups = resizer.resize(launch.params_mut(), &both);
                launch.update(dispatch, workgroups)?;
            }
        }
        (self.current, *kept) = (next, sizes);
        Ok(())
    }

    /// Records the call. It replaces the pass's pipeline, its bind group 0 and its immediates.
    pub fn record(&self, pass: &mut wgpu::ComputePass<'_>) {
        record(&self.spans[self.current].dispatches, pass);
    }

    /// Records the call in a compute pass of its own.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        encode(&self.spans[self.current].dispatches, encoder);
    }

    /// How many dispatches it records.
    pub fn dispatches(&self) -> usize {
        self.spans[self.current].dispatches.len()
    }

    /// Those dispatches, in order.
    pub fn launches(&self) -> &[Launch] {
        &self.spans[self.current].launches
    }

    /// How long the cost model expects it to take.
    pub fn estimate(&self) -> Duration {
        self.launches().iter().map(Launch::estimate).fold(Duration::ZERO, Duration::saturating_add)
    }
}

pub(super) fn record(dispatches: &Dispatches, pass: &mut wgpu::ComputePass<'_>) {
    for dispatch in dispatches {
        dispatch.record(pass);
    }
}

pub(super) fn encode(dispatches: &Dispatches, encoder: &mut wgpu::CommandEncoder) {
    if !dispatches.is_empty() {
        record(dispatches, &mut begin_pass(encoder));
    }
}

pub(super) fn begin_pass(encoder: &mut wgpu::CommandEncoder) -> wgpu::ComputePass<'_> {
    encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
        label: Some("wgemm"),
        timestamp_writes: None,
    })
}
