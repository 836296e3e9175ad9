//! The ways from a problem to a main kernel, with what each costs beside it.

use std::iter::once;

use wgemm_catalog::{self as catalog, Coefficients, Entry, Layouts, Sizes, Stages, Types};

use super::entries::UNSPLIT_K;
use super::staging::Staged;
use super::{Method, Tiling};
use crate::error::within;
use crate::problem::{Extents, K, M, N, Problem, Source, View, Window, batches};
use crate::{Argument, Capabilities, DType, Error, Of, Result, ScratchKey};

/// Partial sums never take more scratch than this.
const MAX_PARTIALS: u64 = 32 << 20;
/// The most slices of K that the reduction's loop may walk.
const MAX_SLICES: u64 = 1 << 17;
/// The most windows that one product may be cut into.
const MAX_WINDOWS: u64 = 1 << 16;

#[derive(Clone, Debug)]
pub struct Route {
    pub staged: Staged,
    /// The largest window that fits the bindings.
    window: Extents,
    /// The views that reach the epilogue through one binding of scratch, by index.
    pub gathered: Vec<usize>,
    summary: catalog::Problem,
    /// Whether A and B must be read an element at a time.
    gathers: [bool; 2],
    room: u64,
    align: u64,
    /// The scratch that `sum_ab` needs, which shares ours.
    least_scratch: u64,
}

/// How a route runs with one split of K.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub window: Extents,
    /// The slices of one element of C, over all windows along K.
    pub slices: u64,
    pub partial_bytes: u64,
    pub gathered_bytes: u64,
}

impl Route {
    /// The direct route, then those through repacks that fit the device.
    pub fn all(
        problem: &Problem,
        extents: &Extents,
        capabilities: &Capabilities,
        least_scratch: u64,
    ) -> Result<Vec<Self>> {
        let new = |staged| Self::new(staged, capabilities, least_scratch);
        let mut routes = vec![new(Staged::direct(problem, extents))?];
        if extents[K] > 0
            && capabilities
                .limits
                .max_compute_invocations_per_workgroup
                .min(capabilities.limits.max_compute_workgroup_size_x)
                >= 256
        {
            let room = capabilities.binding_room();
            let fits = |staged: &Staged| {
                staged
                    .prepares
                    .iter()
                    .all(|prepare| prepare.bytes[0].max(prepare.source.bytes(extents)) <= room)
            };
            let repacked = (1..4).map(|repacks| Staged::repacked(problem, extents, repacks));
            let staged = repacked.chain(once(Staged::split_math(problem, extents))).flatten();
            routes.extend(staged.filter(fits).filter_map(|staged| new(staged).ok()));
        }
        Ok(routes)
    }

    fn new(staged: Staged, capabilities: &Capabilities, least_scratch: u64) -> Result<Self> {
        let Staged { problem, extents, .. } = &staged;
        let room = capabilities.binding_room();
        let gathered = gathered(problem, extents, capabilities.bindings())?;
        let window = problem.fit(extents, room, &gathered)?;
        let windows = Window::count(extents, &window, 0..7);
        within("the number of dispatches that this device's bindings force", windows, MAX_WINDOWS)?;

        let runs = [Of::A, Of::B].map(|of| {
            let view = problem.matrix(of);
            problem.aligned_run(view, view.axes()[usize::from(view.is_k_major())], extents, &window)
        });
        let operands = [Of::A, Of::B].map(|of| {
            let view = problem.matrix(of);
            catalog::Operand {
                ty: type_set(view.dtype),
                layout: if view.is_k_major() { Layouts::K_MAJOR } else { Layouts::MN_MAJOR },
                alignment: view.dtype.bytes(runs[of as usize]) as u32,
                element_bytes: view.dtype.element_bytes(),
            }
        });
        let arithmetic = match (problem.is_integer(), problem.narrows_to_f16()) {
            (true, _) => Types::INT8,
            (false, true) => Types::F32 | Types::F16,
            (false, false) => Types::F32,
        };
        let summary = catalog::Problem {
            sizes: Sizes { batch: batches(&window), m: window[M], n: window[N], k: window[K] },
            beta: f32::from(problem.reads_c()),
            arithmetic,
            operands,
            output_bytes: problem.matrix(Of::C).dtype.element_bytes(),
        };
        let gathers =
            [Of::A, Of::B].map(|of| runs[of as usize] < 4 && !problem.matrix(of).dtype.is_blocks());
        Ok(Self {
            staged,
            window,
            gathered,
            summary,
            gathers,
            room,
            align: capabilities.piece_align(),
            least_scratch,
        })
    }

    /// With each window along K split into `slices`. Where the device forces a split, windows
    /// shrink until the partial sums fit; a split that is only for speed gives way instead.
    pub fn cut(&self, slices: u32) -> Option<Cut> {
        let Staged { problem, extents, .. } = &self.staged;
        let k_windows = Window::count(extents, &self.window, K..7).max(1);
        let slices = Some(k_windows * u64::from(slices)).filter(|&slices| slices <= MAX_SLICES)?;
        let mut window = self.window;
        let partial_bytes = |window: &Extents| match slices {
            1 => 0,
            _ => partials(problem, window).1.saturating_mul(4 * slices),
        };
        while partial_bytes(&window) > MAX_PARTIALS.min(self.room) {
            let axis = (0..K)
                .max_by_key(|&axis| window[axis])
                .filter(|_| k_windows > 1 || window[K] > UNSPLIT_K)?;
            window[axis] = problem.shorter(axis, window[axis])?;
            if Window::count(extents, &window, 0..7) > MAX_WINDOWS {
                return None;
            }
        }
        let gathered_bytes = problem.gathered_bytes(&window, &self.gathered);
        let [partial_bytes, gathered_bytes] =
            [partial_bytes(&window), gathered_bytes].map(|bytes| self.piece(bytes));
        Some(Cut { window, slices, partial_bytes, gathered_bytes })
    }

    /// The size of a scratch piece that holds `bytes`.
    pub fn piece(&self, bytes: u64) -> u64 {
        bytes.next_multiple_of(self.align)
    }

    /// One slice of the partial sums of a window, and its length.
    pub fn partials(&self, window: &Extents) -> (View, u64) {
        partials(&self.staged.problem, window)
    }

    fn refusal(&self, tiling: &Tiling) -> Option<&'static str> {
        let (problem, step) = (&self.staged.problem, u64::from(tiling.tile[2]));
        let group = |zero_points| problem.k_group(zero_points).filter(|_| problem.is_integer());
        let straddles =
            |zero_points, step| group(zero_points).is_some_and(|group| !group.is_multiple_of(step));
        let straddling = "its step along K would straddle two groups";
        match tiling.method {
            Method::Matrices { .. } | Method::Registers { .. } if self.staged.extents[K] == 0 => {
                Some("K is zero")
            }
            Method::Registers { .. } if straddles(true, step) => Some(straddling),
            Method::Registers { sums: [rows, cols], .. }
                if group(true).is_some() && rows * cols > 64 =>
            {
                Some("it has no registers left for the totals of groups")
            }
            Method::Matrices { .. } if straddles(false, step) => Some(straddling),
            Method::Matrices { integer: true, .. } if problem.exact_run_in_f32() < step => {
                Some("the zero points are too wide to be exact in f16")
            }
            Method::Rows { .. } if straddles(false, 4) => Some(straddling),
            Method::Matrices { .. } => None,
            _ if self.staged.prepares.iter().any(|prepare| prepare.split.is_some()) => {
                Some("split math is for matrix units")
            }
            _ => None,
        }
    }
}

impl catalog::Route<Tiling> for Route {
    fn problem(&self) -> &catalog::Problem {
        &self.summary
    }

    fn repacks(&self) -> u8 {
        self.staged.repacks
    }

    fn repeats(&self) -> u64 {
        Window::count(&self.staged.extents, &self.window, 0..7).max(1)
    }

    fn stages(&self, slices: u32) -> Option<Stages> {
        let cut = self.cut(slices)?;
        let windows = if cut.window == self.staged.extents {
            1
        } else {
            Window::count(&self.staged.extents, &cut.window, 0..K)
        };
        let mut stages = Stages {
            launches: (windows * (u64::from(cut.slices > 1) + self.gathered.len() as u64)) as u32,
            traffic: 2 * windows * (cut.partial_bytes + cut.gathered_bytes),
            scratch: cut.partial_bytes + cut.gathered_bytes,
        };
        for prepare in &self.staged.prepares {
            stages.launches += 1;
            // Unlike partial sums, this comes from memory and goes back there.
            stages.traffic += 3 * prepare.bytes[0];
            stages.scratch += self.piece(prepare.bytes[0]) + self.piece(prepare.bytes[1]);
        }
        Some(Stages { scratch: stages.scratch.max(self.least_scratch), ..stages })
    }

    /// Entries are measured on aligned operands that need no decoding. These factors are the rest.
    fn model(&self, entry: &Entry<Tiling>) -> Result<Coefficients, &'static str> {
        if let Some(reason) = self.refusal(&entry.payload) {
            return Err(reason);
        }
        let (problem, mut model) = (&self.staged.problem, entry.model);
        let mut slowdown = 1.0;
        for (i, operand) in self.summary.operands.iter().enumerate() {
            let (gathers, across) = (self.gathers[i], operand.layout != Layouts::K_MAJOR);
            // The smaller the tile's other side, the more of a step goes into loading this operand.
            let share = 64.0 / entry.shape.tile[1 - i] as f32;
            slowdown += match entry.payload.method {
                Method::Registers { dot4: true, .. } if gathers || across => 1.5 * share,
                Method::Registers { .. } if gathers => 0.3 * share + 0.05,
                // Calibration mixes the two layouts of B.
                Method::Registers { dot4: false, .. } if i == 1 => {
                    if across {
                        -0.05
                    } else {
                        0.05
                    }
                }
                Method::Matrices { .. } if gathers => 2.0 * share,
                Method::Rows { .. } if i == 1 && gathers => 1.5,
                Method::Rows { .. } if i == 0 && (gathers || across) => {
                    0.1 * entry.shape.tile[0] as f32
                }
                _ => 0.0,
            };
        }
        model.step_us *= slowdown;
        model.step_latency_us *= slowdown.sqrt();
        if let Method::Rows { wide: false, k_major: true, .. } = entry.payload.method {
            // A load of narrower elements reaches further along K.
            model.step_latency_us *= (self.summary.operands[1].element_bytes / 2.0).max(0.5);
        }
        if let (Method::Matrices { integer: true, .. }, Some(group)) =
            (entry.payload.method, problem.k_group(false))
        {
            model.step_us *= 1.0 + 64.0 / group as f32;
        }
        Ok(model)
    }
}

fn partials(problem: &Problem, window: &Extents) -> (View, u64) {
    View::packed(Argument::C, ScratchKey::Partials, problem.sum_type(), window, &[N, M], 4)
}

/// The smallest of the epilogue's operands, as many as must share a binding.
fn gathered(problem: &Problem, extents: &Extents, bindings: usize) -> Result<Vec<usize>> {
    let bound = || {
        (0..problem.views.len()).filter(|&i| !matches!(problem.views[i].source, Source::Host(_)))
    };
    let needed = bound().count();
    if needed <= bindings {
        return Ok(Vec::new());
    }
    let mut movable: Vec<usize> =
        bound().filter(|&i| i >= 3 && !problem.views[i].in_main_loop()).collect();
    if movable.len() <= needed - bindings {
        let value = (needed - movable.len() + usize::from(!movable.is_empty())) as u64;
        return Err(Error::Limit {
            what: "the number of storage buffers to bind".into(),
            value,
            limit: bindings as u64,
        });
    }
    movable.sort_by_key(|&i| problem.views[i].bytes(extents));
    movable.truncate(needed - bindings + 1);
    Ok(movable)
}

fn type_set(dtype: DType) -> Types {
    match dtype {
        DType::F32 => Types::F32,
        DType::F16 => Types::F16,
        DType::BF16 => Types::BF16,
        DType::S32 | DType::S8 | DType::U8 => Types::INT8,
        DType::S4 | DType::U4 => Types::INT4,
        _ => Types::BLOCKS,
    }
}
