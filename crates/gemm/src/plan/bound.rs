//! A call with its buffers bound: whole, or in parts.

use std::collections::VecDeque;
use std::time::Duration;

use super::launch::{Dispatches, Launch};
use crate::error::Result;
use crate::select::Pace;

/// A part never has more dispatches than this. Each holds a bind group, and DX12 and some Vulkan
/// drivers have room for only so many.
const MAX_PART_DISPATCHES: usize = 1024;

/// A call with its buffers bound, to be recorded any number of times. It keeps them alive.
#[derive(Clone, Debug)]
pub struct BoundGemm {
    launches: Vec<Launch>,
    dispatches: Dispatches,
}

/// The parts of one call, from [`Plan::parts`](crate::Plan::parts). Each is bound when it is asked
/// for. Run them all, in order, and each once.
#[derive(Debug)]
#[must_use]
pub struct Parts {
    launches: VecDeque<Launch>,
    part_us: f32,
}

impl BoundGemm {
    pub(super) fn new(launches: Vec<Launch>) -> Result<Self> {
        let dispatches = launches.iter().map(Launch::bind).collect::<Result<_>>()?;
        Ok(Self { launches, dispatches })
    }

    /// Records the call. It replaces the pass's pipeline, its bind group 0 and its immediates.
    pub fn record(&self, pass: &mut wgpu::ComputePass<'_>) {
        record(&self.dispatches, pass);
    }

    /// Records the call in a compute pass of its own.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        encode(&self.dispatches, encoder);
    }

    /// How many dispatches it records.
    pub fn dispatches(&self) -> usize {
        self.dispatches.len()
    }

    /// Those dispatches, in order.
    pub fn launches(&self) -> &[Launch] {
        &self.launches
    }

    /// How long the cost model expects it to take.
    pub fn estimate(&self) -> Duration {
        self.launches.iter().map(Launch::estimate).fold(Duration::ZERO, Duration::saturating_add)
    }
}

impl Parts {
    pub(super) fn new(launches: Vec<Launch>, part_us: f32) -> Self {
        Self { launches: launches.into(), part_us }
    }

    /// Whether all that is left is one part.
    pub(super) fn is_one(&self) -> bool {
        let times = self.launches.iter().map(|launch| launch.pace.time_us(launch.workgroups));
        self.launches.len() <= MAX_PART_DISPATCHES && fits(times.sum(), self.part_us)
    }

    pub(super) fn is_done(&self) -> bool {
        self.launches.is_empty()
    }

    pub(super) fn bind_next(&mut self) -> Result<BoundGemm> {
        let (mut part, mut taken_us) = (Vec::new(), 0.0);
        while part.len() < MAX_PART_DISPATCHES
            && let Some(next) = self.launches.front_mut()
        {
            // The first launch of a part gives up a round whatever that takes, so that parts end.
            let least = if part.is_empty() { next.pace.round() } else { 0 };
            let affordable = next.pace.workgroups_within(self.part_us - taken_us).max(least);
            let whole_us = next.pace.time_us(next.workgroups);
            let launch = match affordable {
                _ if fits(taken_us + whole_us, self.part_us) || affordable >= next.workgroups => {
                    self.launches.pop_front().expect("it is at the front")
                }
                0 => break,
                _ => next.split_front(affordable)?,
            };
            taken_us += launch.pace.time_us(launch.workgroups);
            part.push(launch);
        }
        BoundGemm::new(part)
    }
}

impl Iterator for Parts {
    type Item = Result<BoundGemm>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_done() {
            return None;
        }
        let part = self.bind_next();
        if part.is_err() {
            // The parts after it would read what it never wrote.
            self.launches.clear();
        }
        Some(part)
    }
}

fn fits(time_us: f32, part_us: f32) -> bool {
    time_us <= Pace::MARGIN * part_us
}

pub(super) fn record(dispatches: &Dispatches, pass: &mut wgpu::ComputePass<'_>) {
    for dispatch in dispatches {
        dispatch.record(pass);
    }
}

pub(super) fn encode(dispatches: &Dispatches, encoder: &mut wgpu::CommandEncoder) {
    if !dispatches.is_empty() {
        let descriptor =
            wgpu::ComputePassDescriptor { label: Some("wgemm"), timestamp_writes: None };
        record(dispatches, &mut encoder.begin_compute_pass(&descriptor));
    }
}
