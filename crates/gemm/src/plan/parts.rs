//! A call that is bound and submitted in parts.

use std::collections::VecDeque;

use super::{BoundGemm, Launch};
use crate::error::Result;
use crate::select::Pace;

/// A part never has more dispatches than this. Each holds a bind group, and DX12 and some Vulkan
/// drivers have room for only so many.
const MAX_PART_DISPATCHES: usize = 1024;

/// The parts of one call, from [`Plan::parts`](crate::Plan::parts). Each is bound when it is asked
/// for. Run them all, in order, and each once.
#[derive(Debug)]
#[must_use]
pub struct Parts {
    launches: VecDeque<Launch>,
    part_us: f32,
}

impl Parts {
    pub(super) fn new(launches: Vec<Launch>, part_us: f32) -> Self {
        // Another call of the plan may run between a counter and its kernel.
        Self { launches: launches.into_iter().map(Launch::uncounted).collect(), part_us }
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
