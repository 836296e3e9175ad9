//! From a problem and an entry to the configurations of its kernels.

use wgemm_catalog::Entry;
use wgpu::{Backend, Features};

use super::Method;
use super::Tiling;
use super::config::{
    Access, Binding, Body, Element, Epilogue, Integer, KernelConfig, Loader, Port, Product, Step,
    StepKind,
};
use crate::capabilities::Capabilities;
use crate::describe::{Argument, Of, PostOp};
use crate::format::DType;
use crate::problem::{
    BATCH_AXES, Extents, K, M, N, Prepare, Problem, Source, View, power_of_two_in,
};

/// A kernel's configuration, and the view behind each of its ports.
pub type Configured = (KernelConfig, Vec<View>);

/// Configures the kernels that run a problem in windows of one size.
pub struct Configurator<'a> {
    pub capabilities: &'a Capabilities,
    pub problem: &'a Problem,
    pub extents: &'a Extents,
    pub window: &'a Extents,
    /// Indices of the views that are gathered.
    pub gathered: &'a [usize],
}

impl Configurator<'_> {
    /// The main kernel. It writes C and any `sums`, or else `partials`.
    pub fn product(
        &self,
        entry: &Entry<Tiling>,
        partials: Option<View>,
        sums: Option<View>,
    ) -> Configured {
        let (problem, tiling) = (self.problem, entry.payload);
        let loaders = self.loaders(&tiling, entry.shape.threads);
        let matrices = matches!(tiling.method, Method::Matrices { .. });
        let dot4 = matches!(tiling.method, Method::Registers { dot4: true, .. });
        let integer = problem.is_integer().then(|| Integer {
            group: problem.k_group(dot4).unwrap_or(0) as u32,
            exact_run: if matrices { problem.exact_run_in_f32() as u32 } else { 0 },
        });
        let [least, most] = self.capabilities.subgroup_sizes;
        let body = Body::Product(Product {
            tiling,
            threads: entry.shape.threads,
            loaders,
            sum: problem.sum_type(),
            integer,
            summed: sums.map(|view| view.role.owner()),
            vector_pointers: matrices && self.capabilities.backend == Backend::Vulkan,
            subgroup_size_varies: matrices && least != most,
            decodes_pairs: self.decodes_pairs(tiling.method),
            packed_dot: dot4 && self.capabilities.has_packed_dot(),
        });

        let inputs = [Of::A, Of::B].map(|of| self.input(problem.matrix(of), loaders[of as usize]));
        let output =
            partials.map_or_else(|| self.output(), |view| self.own(&view, Element::Run(4), true));
        let sides = self.sides(|view| view.in_main_loop() || partials.is_none());

        let sums = sums.map(|view| as_role(Argument::Sums, self.own(&view, Element::Word, true)));
        let ports = Vec::from_iter(inputs.into_iter().chain([output]).chain(sides).chain(sums));

        // NVIDIA's compiler moves read-only loads towards their use, even past barriers, which undoes
        // prefetching. It leaves those of a writable binding where they are. Any inputs may share a
        // buffer, and wgpu lets a dispatch use a buffer in one way only, so all are pinned or none.
        // Large tiles that fold groups have no registers to spare for it.
        let folds = integer.is_some_and(|integer| integer.group != 0);
        let pin = matrices && !(folds && tiling.tile[0] > 16);
        self.finish(body, ports.into_iter().map(|port| pinned(pin, port)), partials.is_none())
    }

    /// The reduction of `slices` slices of `partials`, or with none, the product for K = 0.
    pub fn reduce(&self, partials: Option<(View, u64)>, slices: u64) -> Configured {
        // Few quads with many slices would leave the device idle with one invocation each.
        let shared =
            partials.is_some_and(|(_, length)| slices > 1024 || (slices > 8 && length < 1 << 18));
        let body =
            Body::Reduce { sum: self.problem.sum_type(), lanes: if shared { 16 } else { 1 } };
        let input =
            partials.map(|(view, _)| as_role(Argument::A, self.own(&view, Element::Run(4), false)));
        let ports =
            input.into_iter().chain([self.output()]).chain(self.sides(|view| !view.in_main_loop()));
        self.finish(body, ports, true)
    }

    pub fn prepare(&self, prepare: &Prepare) -> Configured {
        let Prepare { source, target, axes: [line, along], .. } = prepare;
        let loader = match prepare.split {
            Some(_) => Loader { k_major: true, ..self.loader(source, *along, 4) },
            None => Loader {
                k_major: true,
                run: source.dtype.widest_run() as u32,
                vector: false,
                pieces: 1,
            },
        };
        let body = Body::Prepare {
            loader,
            transposing: source.strides[*line] < source.strides[*along],
            low_terms: prepare.split.as_ref().map(|(terms, _)| terms.clone()),
        };
        let scales = prepare
            .split
            .as_ref()
            .map(|(_, view)| as_role(Argument::Scale(Of::C), self.own(view, Element::Word, true)));
        let ports = [
            as_role(Argument::A, self.input(source, loader)),
            as_role(Argument::C, self.own(target, Element::Run(4), true)),
        ];
        self.finish(body, ports.into_iter().chain(scales), false)
    }

    fn finish(
        &self,
        body: Body,
        ports: impl Iterator<Item = (Port, View)>,
        epilogue: bool,
    ) -> Configured {
        let (mut ports, views): (Vec<Port>, Vec<View>) = ports.unzip();
        if !self.capabilities.writable_bindings_may_overlap() {
            make_shareable(&mut ports, &views);
        }
        let step = |op: &PostOp| {
            let (kind, function) = match (op, op.parts()) {
                (PostOp::Sum { dtype, .. }, _) => {
                    (StepKind::Sum, dtype.unwrap_or(self.problem.matrix(Of::C).dtype).name())
                }
                (PostOp::Binary(..), (name, _)) => (StepKind::Binary, name),
                (_, (name, Some(_))) => (StepKind::Parametric, name),
                (_, (name, None)) => (StepKind::Unary, name),
            };
            Step { kind, function: function.into() }
        };
        let epilogue = epilogue.then(|| Epilogue {
            beta: self.problem.beta,
            post_ops: self.problem.post_ops.iter().map(step).collect(),
        });
        let deep_batch = self.problem.extents[..BATCH_AXES - 1].iter().any(|&extent| extent > 1);
        (
            KernelConfig {
                body,
                ports,
                epilogue,
                deep_batch,
                rounds_f16: self.capabilities.rounds_f16(),
                compact: self.capabilities.wants_compact_kernels(),
            },
            views,
        )
    }

    /// f16 is exact for codes less zero points of up to 8 bits. Matrices gain only where B's
    /// scales are f16 too, so that its elements never pass through f32.
    fn decodes_pairs(&self, method: Method) -> bool {
        let (problem, b) = (self.problem, self.problem.matrix(Of::B).dtype);
        let tables = || [Of::A, Of::B].into_iter().flat_map(|of| problem.loop_tables(of));
        let is_scale = |view: &&View| matches!(view.role, Argument::Scale(_));
        let pays = match method {
            Method::Rows { .. } => true,
            Method::Matrices { .. } => {
                b.block_len() <= 32
                    && tables().filter(is_scale).all(|view| view.dtype == DType::F16)
            }
            Method::Registers { .. } | Method::Plain => false,
        };
        pays && self.capabilities.features.contains(Features::SHADER_F16)
            && !problem.is_integer()
            && !b.is_float()
            && tables().all(|view| is_scale(&view) || view.dtype.unit_bits() <= 8)
    }

    fn loaders(&self, tiling: &Tiling, threads: u32) -> [Loader; 2] {
        let [a, b] = [Of::A, Of::B].map(|of| self.problem.matrix(of));
        let [rows, _, step] = tiling.tile.map(u64::from);
        match tiling.method {
            Method::Plain => [Loader { k_major: true, run: 4, vector: false, pieces: 1 }; 2],
            Method::Rows { k_major: false, cols, .. } => {
                [self.loader(a, K, 4), self.loader(b, N, cols.into())]
            }
            Method::Rows { .. } => {
                // The depth of a patch is B's run. It bounds the code's size, and lies in one group.
                let group = self.problem.k_group(false);
                let elements = if self.capabilities.wants_compact_kernels() { 32 } else { 64 };
                let most = (elements / rows).max(8).min(group.map_or(u64::MAX, power_of_two_in));
                let pieces = Some(b.dtype.shared_runs())
                    .filter(|&pieces| 16 * pieces <= most && step.is_multiple_of(32 * pieces))
                    .unwrap_or(1);
                let piece = self.loader(b, K, if pieces > 1 { 16 } else { most });
                let b = Loader { run: piece.run * pieces as u32, pieces: pieces as u32, ..piece };
                [self.loader(a, K, piece.run.into()), b]
            }
            Method::Registers { .. } | Method::Matrices { .. } => {
                [(a, 0), (b, 1)].map(|(view, side)| {
                    let outer = u64::from(tiling.tile[side]);
                    let k_major = view.is_k_major()
                        || matches!(tiling.method, Method::Registers { dot4: true, .. });
                    // Register tiles store a quad in 16 bytes, and neighbours' stores should touch.
                    let in_quads = !k_major && matches!(tiling.method, Method::Registers { .. });
                    let share = if in_quads {
                        4
                    } else {
                        1 << (outer * step / u64::from(threads)).max(1).ilog2()
                    };
                    let run = (32 / view.dtype.unit_bits())
                        .max(share)
                        .min(power_of_two_in(if k_major { step } else { outer }));
                    self.loader(view, view.axes()[usize::from(k_major)], run)
                })
            }
        }
    }

    /// The longest run up to `most` that one load covers. It keeps within one group where it can,
    /// so that a run needs one scale and one zero point.
    fn loader(&self, view: &View, axis: usize, most: u64) -> Loader {
        let groups =
            self.problem.loop_tables(view.role.owner()).filter_map(|table| table.group(axis));
        let word = (32 / view.dtype.unit_bits()).max(4);
        let in_groups =
            groups.map(power_of_two_in).filter(|&run| run >= word && !view.dtype.is_blocks());
        let most = in_groups.fold(most.min(view.dtype.widest_run()), u64::min).max(4);
        if view.dtype.is_blocks() {
            // A wide load may reach past a block, but not past an operand that ends on its boundary.
            let whole =
                view.bytes(&self.problem.extents).is_multiple_of(view.dtype.block_load_bytes());
            let vector = most >= 16 && view.aligned && whole;
            return Loader { k_major: true, run: most as u32, vector, pieces: 1 };
        }
        let aligned = most.min(self.problem.aligned_run(view, axis, self.extents, self.window));
        let vector = aligned >= word;
        let run = if vector { aligned } else { most.min(8) };
        Loader { k_major: axis == K, run: run as u32, vector, pieces: 1 }
    }

    fn input(&self, view: &View, loader: Loader) -> (Port, View) {
        let dtype = view.dtype;
        let words = if dtype.is_blocks() {
            dtype.block_load_bytes()
        } else {
            dtype.bytes(loader.run.into())
        } as u32
            / 4;
        self.own(view, if loader.vector { Element::Run(words) } else { Element::Word }, false)
    }

    fn output(&self) -> (Port, View) {
        let view = self.problem.matrix(Of::C);
        let bits = view.dtype.unit_bits() as u32;
        let quads = self.problem.ranged[N].is_none()
            && self.problem.aligned_run(view, N, self.extents, self.window) >= 4;
        let element = match view.dtype {
            _ if quads => Element::Run(bits / 8),
            _ if bits == 32 => Element::Word,
            DType::F16 if self.capabilities.features.contains(Features::SHADER_F16) => {
                Element::Half
            }
            _ => Element::Atomic,
        };
        self.own(view, element, true)
    }

    fn sides(&self, wanted: impl Fn(&View) -> bool) -> impl Iterator<Item = (Port, View)> {
        let sides =
            self.problem.views.iter().enumerate().skip(3).filter(move |(_, view)| wanted(view));
        sides.map(|(index, view)| {
            let (mut port, view) = self.own(view, Element::Word, false);
            port.groups = [M, N, K].map(|axis| view.group(axis).unwrap_or(0) as u32);
            if self.gathered.contains(&index) {
                port.binding = Binding::Gathered;
            } else if let Source::Host(_) = view.source {
                port.binding = Binding::Host;
                port.dtype = if view.dtype.is_float() { DType::F32 } else { DType::S32 };
            }
            (port, view)
        })
    }

    /// wgpu refuses a read-only binding of a buffer that the dispatch writes anywhere.
    fn own(&self, view: &View, element: Element, written: bool) -> (Port, View) {
        let access = match view.source {
            _ if written => Access::Output,
            Source::Scratch(_) => Access::WritableInput,
            _ if self.problem.aliased => Access::WritableInput,
            _ => Access::Read,
        };
        (
            Port {
                role: view.role,
                dtype: view.dtype,
                binding: Binding::Own { element, access, shareable: false },
                groups: [0; 3],
            },
            *view,
        )
    }
}

/// The same view, under another name in the kernel.
fn as_role(role: Argument, (port, view): (Port, View)) -> (Port, View) {
    (Port { role, ..port }, view)
}

fn pinned(pin: bool, (mut port, view): (Port, View)) -> (Port, View) {
    if pin && let Binding::Own { access: access @ Access::Read, .. } = &mut port.binding {
        *access = Access::WritableInput;
    }
    (port, view)
}

/// Marks the ports whose bindings could overlap in a call: the writable ones in the caller's
/// buffers, if there are two or more. Pieces of scratch are whole blocks, and overlap nothing.
fn make_shareable(ports: &mut [Port], views: &[View]) {
    let could_overlap = |(port, view): &(&mut Port, &View)| {
        matches!(view.source, Source::Buffer(_))
            && matches!(port.binding, Binding::Own { access, .. } if access != Access::Read)
    };
    let ports: Vec<_> = ports.iter_mut().zip(views).filter(could_overlap).collect();
    if ports.len() < 2 {
        return;
    }
    for (port, _) in ports {
        if let Binding::Own { element, shareable, .. } = &mut port.binding {
            *shareable = true;
            // A shared binding holds words, so halves are stored as on a device without f16.
            if *element == Element::Half {
                *element = Element::Atomic;
            }
        }
    }
}
