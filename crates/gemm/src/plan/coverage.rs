//! What a stage's kernel is told of the window that it runs on, and how many workgroups that takes.

use wgemm_catalog::Shape;

use crate::kernels::{KernelConfig, Scalars};
use crate::problem::{Extents, K, M, N, Prepare, Scheduler, View, batches};

/// A stage's way of cutting a window into workgroups.
#[derive(Clone, Debug)]
pub struct Coverage {
    pub job: Job,
    scheduler: Scheduler,
    tile: [u64; 3],
    tiles_per_workgroup: u64,
    /// More than one only where a token's rows are summed.
    rows_in_a_slot: u64,
}

#[derive(Clone, Copy, Debug)]
#[expect(clippy::large_enum_variant, reason = "a plan has few, and they are copied")]
pub enum Job {
    /// Its `m` and `k` are these axes of its source.
    Prepare {
        source: View,
        axes: [usize; 2],
        takes_whole_lines: bool,
    },
    Sort,
    Product(Split),
    /// Its `k` counts slices.
    Reduce(Split),
}

/// How K is cut: into windows, and each of those into slices.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub shape: Shape,
    pub window: u64,
    pub slices: u32,
}

/// A kernel's sizes on one window.
#[derive(Clone, Copy)]
pub struct Covered {
    sizes: [u64; 3],
    k0: u64,
    slices: u64,
    batches: u64,
    pub workgroups: u64,
}

impl Split {
    /// The length of a slice, in a window of this length.
    pub fn k0(&self, k: u64) -> u64 {
        self.shape.k0(k, self.slices)
    }

    /// How many slices the windows of the first `k` have.
    #[inline]
    pub fn slices_in(&self, k: u64) -> u64 {
        let in_one = |k: u64| if k == 0 { 0 } else { k.div_ceil(self.k0(k)) };
        if k <= self.window {
            in_one(k)
        } else {
            k / self.window * in_one(self.window) + in_one(k % self.window)
        }
    }
}

impl Job {
    pub fn of(prepare: &Prepare) -> Self {
        Self::Prepare {
            source: prepare.source,
            axes: prepare.axes,
            takes_whole_lines: prepare.takes_whole_lines(),
        }
    }

    /// The axes that every view gives the kernel, where they are not its own.
    pub fn axes(&self) -> Option<[usize; 2]> {
        if let Self::Prepare { axes, .. } = *self { Some(axes) } else { None }
    }
}

impl Coverage {
    pub fn new(job: Job, config: &KernelConfig) -> Self {
        Self {
            job,
            scheduler: config.scheduler,
            tile: config.tile().map(u64::from),
            tiles_per_workgroup: config.tiles_per_workgroup().into(),
            rows_in_a_slot: config.rows_summed().max(1).into(),
        }
    }

    #[inline]
    pub fn of(&self, window: &Extents) -> Covered {
        let ([m, n, k], [tile_m, tile_n, tile_k]) = ([M, N, K].map(|axis| window[axis]), self.tile);
        let (sizes @ [m, n, k], k0) = match &self.job {
            Job::Prepare { source, axes, takes_whole_lines } => {
                let [lines, length] = axes.map(|axis| Prepare::sizes(source, window)[axis]);
                ([lines, 1, length], if *takes_whole_lines { length.max(1) } else { tile_k })
            }
            Job::Sort => ([m, 1, 1], 1),
            Job::Product(split) => ([m, n, k], split.k0(k)),
            Job::Reduce(split) => ([m, n, split.slices_in(k)], split.slices_in(k).max(1)),
        };
        let (slices, batches) = (k.div_ceil(k0).max(1), batches(window));
        let slots = self.scheduler.slots(m / self.rows_in_a_slot, tile_m, batches);
        let workgroups = (slots * n.div_ceil(tile_n) * slices).div_ceil(self.tiles_per_workgroup);
        Covered { sizes, k0, slices, batches, workgroups }
    }
}

impl Covered {
    /// `others`, with these sizes.
    #[inline]
    pub fn scalars(&self, others: Scalars) -> Scalars {
        let [m, n, k] = self.sizes.map(|size| size as u32);
        Scalars {
            m,
            n,
            k,
            k0: self.k0 as u32,
            slices: self.slices as u32,
            batches: self.batches as u32,
            ..others
        }
    }
}
