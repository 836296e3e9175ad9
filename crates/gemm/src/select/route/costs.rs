//! What the catalog's cost model is told of a route.

use wgemm_catalog::{self as catalog, Coefficients, Stages};

use super::{MAX_WINDOWS, Route};
use crate::kernels::mainloop::{Entry, MainLoop, UNSPLIT_K};
use crate::kernels::{Preparation, scheduler_bytes};
use crate::problem::{Extents, K, Prepare, Window, batches};
use crate::select::suitability;

impl catalog::Route<&'static dyn MainLoop> for Route {
    fn problem(&self) -> &catalog::Problem {
        &self.summary
    }

    fn repacks(&self) -> u8 {
        self.staged.repacks
    }

    fn repeats(&self) -> u64 {
        self.windows
    }

    fn stages(&self, slices: u32) -> Option<Stages> {
        let is_allowed = self.summation.is_none_or(|summation| summation.slices == slices);
        // Slices are cut from the whole of K, so most of a group's would be empty.
        let cuts_k = self.staged.problem.scheduler().cuts_k();
        let is_idle = cuts_k && slices > 1 && self.window[K] <= UNSPLIT_K;
        let cut = self.cut(slices).filter(|_| is_allowed && !is_idle)?;
        let windows = if self.windows == 1 && cut.window == self.window {
            1
        } else {
            Window::count(&self.staged.extents, &cut.window, 0..K)
        };
        if windows > MAX_WINDOWS {
            return None;
        }
        let prepares = &self.staged.prepares;
        let pieces = cut.pieces().into_iter().chain(self.prepared_pieces());
        let launches_per_window = u64::from(cut.partial_bytes > 0)
            + u64::from(cut.sorted_bytes > 0)
            + self.gathered.len() as u64;
        Some(Stages {
            launches: (windows * launches_per_window) as u32 + prepares.len() as u32,
            traffic: 2 * windows * (cut.partial_bytes + cut.gathered_bytes),
            streamed: self.streamed,
            scratch: pieces.map(|(_, bytes)| bytes).sum::<u64>().max(self.least_scratch),
        })
    }

    fn model(&self, entry: &Entry) -> Result<Coefficients, &'static str> {
        let extra_bytes = entry.payload.extra_workgroup_bytes(&self.staged.problem)
            + scheduler_bytes(&self.staged.problem, entry.shape.tile[0]);
        match suitability::refusal(entry, &self.staged, self.summation) {
            Some(reason) => Err(reason),
            None if entry.shape.workgroup_bytes + extra_bytes > self.workgroup_bytes => {
                Err("its workgroup memory has no room for what this product adds")
            }
            None => {
                Ok(suitability::adjusted(entry, &self.staged.problem, &self.summary, self.fetches))
            }
        }
    }
}

/// The bytes that memory could move in a preparing stage's time. It reads and writes its bytes at two
/// thirds of that speed, if its workgroups are many and full.
pub fn streamed(prepare: &Prepare, extents: &Extents) -> u64 {
    const WORKGROUPS_TO_FILL: u64 = 256;
    /// A workgroup with less to write takes as long as one with this many bytes.
    const LEAST_BYTES: u64 = 1400;

    let extents = Prepare::sizes(&prepare.source, extents);
    let [lines, length] = prepare.axes.map(|axis| extents[axis]);
    let lines_at_once = u64::from(Preparation::lines(prepare, length));
    let groups_of_lines = batches(&extents).saturating_mul(lines.div_ceil(lines_at_once));
    let line_bytes = prepare.target.dtype.bytes(prepare.target.strides[prepare.axes[0]]);
    let group_bytes = (lines_at_once * line_bytes).max(LEAST_BYTES);
    // One workgroup narrows its lines from end to end, so few of them take as long as many.
    let least_groups = if prepare.takes_whole_lines() { WORKGROUPS_TO_FILL } else { 0 };
    groups_of_lines.max(least_groups).saturating_mul(3 * group_bytes)
}
