//! Sizes that a kernel reads from buffers, and the stage that counts its workgroups by them.

use serde::{Deserialize, Serialize};

use super::compose::Source;
use super::config::{Body, KernelConfig};
use super::role::names;
use crate::describe::{Argument, Axis};
use crate::problem::{BATCH_AXES, Problem};

/// One such size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ReadSize {
    /// As the caller names it.
    pub range: Axis,
    /// The problem's axis that it sets, and what one more of it adds there.
    pub axis: usize,
    pub step: u64,
    /// Which of the kernel's batches, `m`, `n` and `k` that is.
    place: usize,
}

/// Writes the grid that a dense kernel needs for the sizes that it will read.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Count {
    /// These three are that kernel's.
    pub tile: [u32; 3],
    pub tiles_per_workgroup: u32,
    pub keeps_slices: bool,
    /// The device's most workgroups along one axis of a grid.
    pub limit: u32,
}

impl ReadSize {
    /// Those of a kernel whose `m`, `n` and `k` are these axes of `problem`.
    pub fn all(problem: &Problem, axes: [Option<usize>; 3]) -> Vec<Self> {
        let size = |axis: usize| {
            let range = problem.ranged[axis].filter(|&it| problem.reads_size(it))?;
            let place = if axis < BATCH_AXES {
                0
            } else {
                1 + axes.iter().position(|&it| it == Some(axis))?
            };
            Some(Self { range, axis, step: problem.step(axis), place })
        };
        (0..7).filter_map(size).collect()
    }
}

impl KernelConfig {
    pub(super) fn reads_k(&self) -> bool {
        self.read_sizes.iter().any(|size| size.place == 3)
    }

    /// Whether a smaller K has as many slices, each shorter. A reduction adds them all, and does not know K.
    pub(super) fn keeps_slices(&self) -> bool {
        match &self.body {
            Body::Count(count) => count.keeps_slices,
            body => matches!(body, Body::Product(_)),
        }
    }

    pub(super) fn compose_sizes(&self, source: &mut Source) {
        let mut sizes = ["batches", "m", "n", "k"].map(|size| format!("params.{size}"));
        for &ReadSize { range, place, .. } in &self.read_sizes {
            let name = names(Argument::Size(range)).operand;
            source.namespace(name).include("schedulers/read_size.wgsl");
            sizes[place] = format!("{name}_cut({}, params.{name}_limits)", sizes[place]);
        }
        source
            .global()
            .constant("READS_SIZES", !self.read_sizes.is_empty())
            .constant("READS_K", self.reads_k())
            .constant("KEEPS_SLICES", self.keeps_slices())
            .declare(&format!("fn read_sizes() -> vec4u {{ return vec4u({}); }}", sizes.join(", ")))
            .include("schedulers/sizes.wgsl");
    }
}

impl Count {
    pub(super) fn compose(&self, source: &mut Source) {
        source
            .global()
            .constant("TILES_PER_WORKGROUP", self.tiles_per_workgroup)
            .constant("GRID_LIMIT", self.limit)
            .include("stages/count.wgsl");
    }
}
