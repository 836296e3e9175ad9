//! The ways from a problem to a main kernel, and how each is cut to fit the device.

mod costs;

use wgemm_catalog::{self as catalog, Layouts, Sizes, Types};

use self::costs::streamed;
use super::invariance::Summation;
use crate::capabilities::Capabilities;
use crate::describe::{Argument, Of, ScratchKey};
use crate::error::{Error, Result, within};
use crate::kernels::mainloop::{MainLoop, UNSPLIT_K};
use crate::kernels::{Fetch, LEVELS_BYTES, PREPARE_THREADS, has_levels};
use crate::problem::{
    BATCH_AXES, Extents, K, M, N, Prepare, Problem, STACK, Staged, View, Window, batches,
    longest_line,
};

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
    /// The elements in one slice of that window's partial sums, and the windows along K.
    slice_length: u64,
    k_windows: u64,
    /// All the windows.
    windows: u64,
    /// The views that reach the epilogue through one binding of scratch, by index.
    pub gathered: Vec<usize>,
    summary: catalog::Problem,
    /// How A and B can be loaded, at best.
    fetches: [Fetch; 2],
    /// The bytes that memory could move while the preparing stages run.
    streamed: u64,
    room: u64,
    align: u64,
    /// The workgroup memory that a main loop may take.
    workgroup_bytes: u32,
    /// The scratch that `sum_ab` needs, which shares ours.
    least_scratch: u64,
    /// How an invariant product must be added up.
    pub summation: Option<Summation>,
}

/// How a route runs with one split of K.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub window: Extents,
    /// The slices of one element of C, over all windows along K.
    pub slices: u64,
    pub partial_bytes: u64,
    pub gathered_bytes: u64,
    pub sorted_bytes: u64,
}

impl Route {
    /// The direct route, then those through repacks and narrower copies that fit the device.
    pub fn all(
        problem: &Problem,
        extents: &Extents,
        capabilities: &Capabilities,
        least_scratch: u64,
    ) -> Result<Vec<Self>> {
        let new = |staged| Self::new(staged, capabilities, least_scratch);
        if problem.needs_simple_epilogue() && !problem.defers_epilogue {
            // One thread sums all of a token's experts, so it must see them, and its loops must stay short.
            let has_whole_tokens = |route: &Self| {
                route.window[STACK] == extents[STACK] && problem.used() * extents[K] <= UNSPLIT_K
            };
            let fused = new(Staged::direct(problem, extents)).ok();
            let fused = fused.filter(|route| !problem.sums_rows() || has_whole_tokens(route));
            let deferring = Problem {
                defers_epilogue: true,
                must_defer_epilogue: fused.is_none(),
                ..problem.clone()
            };
            let others = Self::all(&deferring, extents, capabilities, least_scratch);
            return match fused {
                Some(fused) => {
                    Ok([fused].into_iter().chain(others.into_iter().flatten()).collect())
                }
                None => others,
            };
        }
        let (mut routes, refusal) = match new(Staged::direct(problem, extents)) {
            Ok(direct) => (vec![direct], None),
            // A repack applies the permutation, which spares the product its binding.
            Err(error) if problem.inputs().iter().any(|input| input.is_permuted) => {
                (Vec::new(), Some(error))
            }
            Err(error) => return Err(error),
        };
        if extents[K] > 0 && capabilities.threads() >= PREPARE_THREADS {
            let room = capabilities.binding_room(1);
            let fits = |staged: &Staged| {
                staged
                    .prepares
                    .iter()
                    .all(|prepare| prepare.bytes[0].max(prepare.source.bytes(extents)) <= room)
            };
            let repacked = (1..4).filter_map(|repacks| Staged::repacked(problem, extents, repacks));
            routes.extend(repacked.filter(fits).filter_map(|staged| new(staged).ok()));

            let has_matrices = capabilities.has_matrices(8) || capabilities.has_matrices(16);
            if let Some(terms) = problem.terms_to_copy().filter(|_| has_matrices) {
                let narrowed = routes.iter().filter_map(|route| route.staged.narrowed(terms));
                let narrowed = narrowed.filter(fits).filter_map(|staged| new(staged).ok());
                routes.extend(Vec::from_iter(narrowed));
            }
            if problem.may_quantize_a() && capabilities.has_packed_dot() {
                let quantized = Some(Staged::quantized(problem, extents));
                routes.extend(quantized.filter(fits).and_then(|staged| new(staged).ok()));
            }
            if problem.is_routed() {
                let sorted = routes.iter().filter_map(|route| new(route.staged.sorted()).ok());
                routes.extend(Vec::from_iter(
                    sorted.filter(|it| sorted_bytes(&it.staged.problem, &it.window) <= room),
                ));
            }
        }
        refusal.filter(|_| routes.is_empty()).map_or(Ok(routes), Err)
    }

    fn new(mut staged: Staged, capabilities: &Capabilities, least_scratch: u64) -> Result<Self> {
        staged.problem.part_halves(capabilities.binding_room(staged.problem.writable_operands()));
        let Staged { problem, extents, .. } = &staged;
        let room = capabilities.binding_room(problem.writable_operands());
        let bindings = capabilities.bindings().saturating_sub(bindings_beside_views(problem));
        for codebook in problem.inputs().iter().filter_map(|view| view.dtype.codebook()) {
            within("the size of a codebook in bytes", codebook.most_bytes(), room)?;
        }
        let gathered = gathered(problem, extents, bindings)?;
        let window = problem.fit(extents, room, &gathered)?;

        let widths = [Of::A, Of::B].map(|of| {
            let view = problem.matrix(of);
            problem.aligned_width(view, view.major_axis(), extents, &window)
        });
        let operands = [Of::A, Of::B].map(|of| {
            let view = problem.matrix(of);
            catalog::Operand {
                ty: view.dtype.class(),
                layout: if view.is_k_major() { Layouts::K_MAJOR } else { Layouts::MN_MAJOR },
                alignment: view.dtype.bytes(widths[of as usize]) as u32,
                element_bytes: view.dtype.element_bytes(),
            }
        });
        let arithmetic = match (problem.is_integer(), problem.narrows_as_it_is()) {
            _ if problem.has_quantized_copy => Types::INT8,
            (true, _) => Types::INT8,
            (false, true) if problem.has_copies() => Types::F16,
            (false, true) => Types::F32 | Types::F16,
            (false, false) => Types::F32,
        };
        let [batch, m] = match problem.scheduler().picks_matrices() {
            true => problem.typical_batch_and_rows(&window),
            false => [batches(&window), window[M]],
        };
        let summary = catalog::Problem {
            sizes: Sizes { batch, m, n: window[N], k: window[K] },
            beta: f32::from(problem.reads_c()),
            arithmetic,
            operands,
            output_bytes: problem.matrix(Of::C).dtype.element_bytes(),
        };
        let fetches = problem.inputs().each_ref().map(|view| {
            match widths[view.role.owner() as usize] >= 4 || view.dtype.is_blocks() {
                true => Fetch::Contiguous,
                false => Fetch::without_alignment(view, view.major_axis()),
            }
        });
        let has_levels = problem.inputs().iter().any(|view| has_levels(view.dtype));
        let workgroup_bytes = capabilities
            .limits
            .max_compute_workgroup_storage_size
            .saturating_sub(if has_levels { LEVELS_BYTES } else { 0 });
        let route = Self {
            slice_length: partials(problem, &window).1,
            k_windows: Window::count(extents, &window, K..7).max(1),
            windows: Window::count(extents, &window, 0..7).max(1),
            streamed: staged.prepares.iter().map(|prepare| streamed(prepare, extents)).sum(),
            staged,
            window,
            gathered,
            summary,
            fetches,
            room,
            align: capabilities.piece_align(),
            workgroup_bytes,
            least_scratch,
            summation: None,
        };
        // Staging the partial sums of a long K makes windows smaller still.
        let windows = route
            .cut(window[K].div_ceil(UNSPLIT_K).max(1) as u32)
            .map_or(u64::MAX, |cut| Window::count(&route.staged.extents, &cut.window, 0..7));
        within(
            "the number of pieces that this device's bindings cut the product into",
            windows,
            MAX_WINDOWS,
        )?;
        Ok(route)
    }

    /// With each window along K split into `slices`. Where the device forces a split, windows
    /// shrink until the partial sums fit; a split that is only for speed gives way instead.
    pub fn cut(&self, slices: u32) -> Option<Cut> {
        let (problem, k_windows) = (&self.staged.problem, self.k_windows);
        let slices = Some(k_windows * u64::from(slices)).filter(|&slices| slices <= MAX_SLICES)?;
        let (mut window, mut length) = (self.window, self.slice_length);
        let is_forced = k_windows > 1 || window[K] > UNSPLIT_K || problem.defers_epilogue;
        let has_partials = slices > 1 || problem.defers_epilogue;
        let partial_bytes =
            |length: u64| if has_partials { length.saturating_mul(4 * slices) } else { 0 };
        while partial_bytes(length) > MAX_PARTIALS.min(self.room) {
            let axes = if problem.scheduler().picks_matrices() { M..K } else { 0..K };
            let longest = problem.cuts(&window, axes).max_by_key(|&(axis, _)| window[axis]);
            let (axis, shorter) = longest.filter(|_| is_forced)?;
            window[axis] = shorter;
            length = partials(problem, &window).1;
        }
        let gathered_bytes = problem.gathered_bytes(&window, &self.gathered);
        let [partial_bytes, gathered_bytes, sorted_bytes] =
            [partial_bytes(length), gathered_bytes, sorted_bytes(problem, &window)]
                .map(|bytes| self.piece(bytes));
        Some(Cut { window, slices, partial_bytes, gathered_bytes, sorted_bytes })
    }

    /// The view of `sum_ab`, if `main_loop` with K in `slices` can write it beside C: one workgroup
    /// must see each whole line, as it is stored, exactly once.
    pub fn fusible_sums(
        &self,
        main_loop: &dyn MainLoop,
        slices: u32,
        bindings: usize,
    ) -> Option<View> {
        let Staged { problem, extents, .. } = &self.staged;
        let sums = problem.sums?;
        let (of, dtype) = (sums.role.owner(), problem.matrix(sums.role.owner()).dtype);
        let as_stored = main_loop.sums_lines(dtype) && !problem.has_copies();
        let whole = slices == 1
            && !problem.invariant
            && self.cut(slices).is_some_and(|cut| cut.window == *extents)
            && problem.ranged == [None; 7];
        let once = (0..BATCH_AXES)
            .chain([sums.axes()[0]])
            .all(|axis| extents[axis] == 1 || sums.strides[axis] != 0);
        let fits = problem.views.len() + bindings_beside_views(problem) < bindings
            && sums.bytes(extents) <= self.room;
        (as_stored && problem.loop_tables(of).next().is_none() && whole && once && fits)
            .then_some(sums)
    }

    /// The pieces of scratch that the preparing stages book, and their bytes.
    pub fn prepared_pieces(&self) -> impl Iterator<Item = (ScratchKey, u64)> {
        let pieces = self.staged.prepares.iter().flat_map(Prepare::pieces);
        pieces.map(|(key, bytes)| (key, self.piece(bytes)))
    }

    /// The most bytes that a line along K may span before windows cut K.
    pub fn longest_line(&self) -> u64 {
        longest_line(self.room)
    }

    /// The size of a scratch piece that holds `bytes`.
    fn piece(&self, bytes: u64) -> u64 {
        bytes.next_multiple_of(self.align)
    }

    /// One slice of the partial sums of a window, and its length.
    pub fn partials(&self, window: &Extents) -> (View, u64) {
        partials(&self.staged.problem, window)
    }
}

impl Cut {
    /// The pieces of scratch that the product books, and their bytes.
    pub fn pieces(&self) -> [(ScratchKey, u64); 3] {
        [
            (ScratchKey::Partials, self.partial_bytes),
            (ScratchKey::Gathered, self.gathered_bytes),
            (ScratchKey::Sorted, self.sorted_bytes),
        ]
    }
}

fn partials(problem: &Problem, window: &Extents) -> (View, u64) {
    let mut window = *window;
    if problem.scheduler().picks_matrices() {
        window[STACK] = 1;
    }
    View::packed(Argument::C, ScratchKey::Partials, problem.accumulator_type(), &window, &[N, M], 4)
}

/// The sort writes a word for each matrix of the stack, and for each row of a window.
fn sorted_bytes(problem: &Problem, window: &Extents) -> u64 {
    u64::from(problem.sorts_rows) * 4 * (problem.extents[STACK] + window[M])
}

/// A copied input is bound as it was too, and with its lines' ranges. Some formats bind a codebook.
fn bindings_beside_views(problem: &Problem) -> usize {
    let codebooks = problem.inputs().iter().filter_map(|view| view.dtype.codebook());
    2 * problem.originals.iter().flatten().count() + codebooks.count()
}

/// The smallest of the epilogue's operands, as many as must share a binding.
fn gathered(problem: &Problem, extents: &Extents, bindings: usize) -> Result<Vec<usize>> {
    let bound = || (0..problem.views.len()).filter(|&i| problem.views[i].is_bound());
    let needed = bound().count();
    if needed <= bindings {
        return Ok(Vec::new());
    }
    // A copy is laid out for one set of strides.
    let is_movable =
        |view: &View| !view.in_main_loop() && !problem.writes(view.role) && view.packing.is_none();
    let mut movable: Vec<usize> = bound().filter(|&i| is_movable(&problem.views[i])).collect();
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
