//! From a problem and an entry to the configurations of its kernels.

use wgpu::Features;

use super::binding::{Access, Binding, Element, Port};
use super::config::{Body, KernelConfig, Product, Target};
use super::epilogue::{self, Encoding, Node};
use super::guard::Guard;
use super::loader::{Fetch, Loader};
use super::mainloop::Entry;
use super::role::Role;
use super::sizes::{Count, ReadSize};
use super::stages::{Preparation, Reduction};
use crate::capabilities::Capabilities;
use crate::describe::{Argument, Of, ScratchKey};
use crate::format::DType;
use crate::problem::{
    BATCH_AXES, Extents, K, M, N, Prepare, Problem, Rewrite, Scheduler, Source, View,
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
    pub fn product(&self, entry: &Entry, partials: Option<View>, sums: Option<View>) -> Configured {
        let (problem, main_loop) = (self.problem, entry.payload);
        let product = Product {
            entry: entry.id,
            threads: entry.shape.threads,
            loaders: main_loop.loaders(self, entry.shape.threads),
            accumulator: problem.accumulator_type(),
            folding: problem.is_integer().then(|| main_loop.folding(problem)),
            summed: sums.map(|view| view.role.owner()),
            guard: Guard::of(problem).filter(|_| main_loop.uses_matrices()),
            invariant: problem.invariant,
        };

        let inputs = problem.inputs().iter().zip(product.loaders);
        let mut ports = Vec::from_iter(
            inputs.map(|(view, loader)| self.input(view, loader.element(view.dtype))),
        );
        ports.push(partials.map_or_else(|| self.c(), |view| output(&view, Element::Vector(4))));
        ports.extend(self.tables(|view| view.in_main_loop() || partials.is_none()));
        let up = problem.table(Argument::Up);
        ports.extend(up.map(|view| self.input(view, product.loaders[1].element(view.dtype))));
        if problem.sorts_rows {
            ports.retain(|(_, view)| view.role != Argument::Routes);
            ports.push(self.input(&sorted_rows(Argument::GroupEnds), Element::Word));
        }
        ports.extend(sums.map(|view| as_role(Argument::Sums, output(&view, Element::Word))));
        for original in problem.originals.iter().flatten() {
            let of = original.view.role.owner();
            let element = self.loader(&original.view, K, 4).element(original.view.dtype);
            ports.push(as_role(Role::Wide(of), self.input(&original.view, element)));
            ports.push(as_role(Role::Ranges(of), self.input(&original.ranges, Element::Vector(4))));
        }

        let sizes = self.read_sizes([M, N, K].map(Some), &mut ports);

        // Any inputs may share a buffer, and wgpu lets a dispatch use a buffer in one way only, so
        // all are pinned or none.
        if main_loop.pins_loads(&product) {
            for (port, _) in &mut ports {
                if let Binding::Own { access, .. } = &mut port.binding {
                    *access = Access::ReadWrite;
                }
            }
        }
        for view in problem.inputs() {
            if let Some(codebook) = view.dtype.codebook() {
                let in_halves = !problem.has_quantized_copy
                    && codebook.pays_in_halves(main_loop.uses_matrices());
                let dtype = if in_halves { DType::F16 } else { DType::U8 };
                let table =
                    View::scalar(view.role, Source::Codebook { codebook, in_halves }, dtype);
                let port =
                    bound(&table, Element::Vector(codebook.entry_words(in_halves)), Access::Read);
                ports.push(as_role(Role::Codebook(view.role.owner()), port));
            }
        }
        let epilogue = match partials {
            Some(_) => vec![Node::Store(Encoding::PartialSum)],
            None => epilogue::nodes(problem),
        };
        self.finish(Body::Product(product), problem.scheduler(), sizes, ports, epilogue)
    }

    /// The reduction of `slices` slices of `partials`, or with none, the product for K = 0.
    pub fn reduce(&self, partials: Option<(View, u64)>, slices: u64) -> Configured {
        let (slices, length) = partials.map_or((0, 0), |(_, length)| (slices, length));
        // How the slices are added up must not depend on the size of an invariant C.
        let length = if self.problem.invariant { u64::MAX } else { length };
        // Partial sums lie in the order of C, so their reduction needs no sort, and no part of K.
        let scheduler = match self.problem.scheduler() {
            _ if self.problem.is_routed() => Scheduler::Routed,
            Scheduler::GroupedK { .. } => Scheduler::Dense,
            scheduler => scheduler,
        };
        let reduction = Reduction::new(self.problem, slices, length, scheduler);
        let input =
            partials.map(|(view, _)| as_role(Argument::A, self.input(&view, Element::Vector(4))));
        let mut ports = Vec::from_iter(input);
        ports.push(self.c());
        ports.extend(self.tables(|view| {
            !view.in_main_loop() || (view.role.is_indices() && scheduler != Scheduler::Dense)
        }));
        let sizes = self.read_sizes([Some(M), Some(N), None], &mut ports);
        self.finish(Body::Reduce(reduction), scheduler, sizes, ports, epilogue::nodes(self.problem))
    }

    pub fn sort(&self) -> Configured {
        let mut ports = Vec::from_iter(self.tables(|view| view.role == Argument::Routes));
        ports.push(output(&sorted_rows(Argument::C), Element::Word));
        let sizes = self.read_sizes([Some(M), None, None], &mut ports);
        self.finish(Body::Sort, Scheduler::Dense, sizes, ports, Vec::new())
    }

    /// The stage that writes the grid of a dense kernel that reads sizes.
    pub fn count(&self, counted: &KernelConfig) -> Configured {
        let count = Count {
            tile: counted.tile(),
            tiles_per_workgroup: counted.tiles_per_workgroup(),
            keeps_slices: counted.keeps_slices(),
            limit: self.capabilities.limits.max_compute_workgroups_per_dimension,
        };
        let mut ports =
            vec![output(&View::scalar(Argument::C, Source::Grid, DType::S32), Element::Word)];
        ports.extend(counted.read_sizes.iter().filter_map(|size| self.size_port(size)));
        self.finish(
            Body::Count(count),
            Scheduler::Dense,
            counted.read_sizes.clone(),
            ports,
            Vec::new(),
        )
    }

    pub fn prepare(&self, prepare: &Prepare) -> Configured {
        let Prepare { source, target, axes: [lines, along], rewrite, .. } = prepare;
        let loader = match rewrite {
            Rewrite::Narrow(_) | Rewrite::Quantize(_) => self.loader(source, *along, 8),
            Rewrite::Repack => Loader {
                fetch: Fetch::without_alignment(source, *along),
                ..Loader::strided(source.dtype.widest_vector() as u32)
            },
        };
        let preparation = Preparation::new(loader, prepare, self.problem.extents[*along]);
        let mut ports = vec![
            as_role(Argument::A, self.input(source, loader.element(source.dtype))),
            as_role(Argument::C, output(target, Element::Vector(4))),
        ];
        ports.extend(prepare.permutation.map(|view| self.input(&view, Element::Word)));
        ports.extend(match rewrite {
            Rewrite::Repack => None,
            Rewrite::Narrow(original) => {
                Some(as_role(Role::Ranges(Of::C), output(&original.ranges, Element::Vector(4))))
            }
            Rewrite::Quantize(scales) => {
                Some(as_role(Argument::Scale(Of::C), output(scales, Element::Word)))
            }
        });
        let sizes = self.read_sizes([Some(*lines), None, Some(*along)], &mut ports);
        self.finish(Body::Prepare(preparation), Scheduler::Dense, sizes, ports, Vec::new())
    }

    pub fn target(&self) -> Target {
        Target::of(self.capabilities)
    }

    fn finish(
        &self,
        body: Body,
        scheduler: Scheduler,
        read_sizes: Vec<ReadSize>,
        ports: Vec<(Port, View)>,
        epilogue: Vec<Node>,
    ) -> Configured {
        let (mut ports, views): (Vec<Port>, Vec<View>) = ports.into_iter().unzip();
        // Other kernels take matrices as they come, and stay the same whatever those share.
        for (port, view) in ports.iter_mut().zip(&views) {
            if scheduler != Scheduler::Dense || view.role.is_table() || view.dtype.is_blocks() {
                port.groups =
                    [M, N, K].map(|axis| view.group(axis).unwrap_or(0).min(u32::MAX.into()) as u32);
            }
        }
        if !self.capabilities.writable_bindings_may_overlap() {
            make_shareable(&mut ports, &views);
        }
        let deep_batch = self.problem.extents[..BATCH_AXES - 1].iter().any(|&extent| extent > 1);
        let (aliased, target) = (self.problem.aliased, self.target());
        (
            KernelConfig {
                body,
                scheduler,
                read_sizes,
                ports,
                epilogue,
                deep_batch,
                aliased,
                target,
            },
            views,
        )
    }

    /// The sizes that a kernel reads, whose `m`, `n` and `k` are these axes. Their ports join `ports`.
    fn read_sizes(&self, axes: [Option<usize>; 3], ports: &mut Vec<(Port, View)>) -> Vec<ReadSize> {
        let sizes = ReadSize::all(self.problem, axes);
        ports.extend(sizes.iter().filter_map(|size| self.size_port(size)));
        sizes
    }

    fn size_port(&self, size: &ReadSize) -> Option<(Port, View)> {
        Some(self.input(self.problem.table(Argument::Size(size.range))?, Element::Word))
    }

    fn c(&self) -> (Port, View) {
        self.results(self.problem.matrix(Of::C))
    }

    /// An output that the epilogue stores a quad at a time.
    fn results(&self, view: &View) -> (Port, View) {
        let bits = view.dtype.unit_bits() as u32;
        let quad_bits = bits * if self.problem.gate.is_some() { 2 } else { 4 };
        let has_aligned_quads = quad_bits >= 32
            && self.problem.ranged[N].is_none()
            && self.problem.aligned_width(view, N, self.extents, self.window) >= 4;
        let element = match view.dtype {
            _ if has_aligned_quads => Element::Vector(quad_bits / 32),
            _ if bits == 32 => Element::Word,
            DType::F16 if self.target().has_f16 => Element::Half,
            _ if bits == 16 && self.capabilities.features.contains(Features::SHADER_I16) => {
                Element::Short
            }
            _ => Element::Atomic,
        };
        output(view, element)
    }

    fn tables(&self, wanted: impl Fn(&View) -> bool) -> impl Iterator<Item = (Port, View)> {
        let tables = (Problem::FIRST_TABLE..).zip(self.problem.tables());
        let is_table = |view: &View| !matches!(view.role, Argument::Up | Argument::Size(_));
        tables.filter(move |(_, view)| is_table(view) && wanted(view)).map(|(index, view)| {
            let (mut port, view) = match view.role {
                role if !self.problem.writes(role) => self.input(view, Element::Word),
                Argument::Scale(_) => output(view, Element::Atomic),
                _ => self.results(view),
            };
            if self.gathered.contains(&index) {
                port.binding = Binding::Gathered;
            } else if view.source == Source::Place {
                port.binding = Binding::Place;
            } else if view.is_from_host() {
                port.binding = Binding::Immediate;
                port.dtype = if view.dtype.is_integer() { DType::S32 } else { DType::F32 };
            }
            (port, view)
        })
    }

    /// wgpu refuses a read-only binding of a buffer that the dispatch writes anywhere.
    fn input(&self, view: &View, element: Element) -> (Port, View) {
        let may_be_written = self.problem.aliased || matches!(view.source, Source::Scratch(_));
        bound(view, element, if may_be_written { Access::ReadWrite } else { Access::Read })
    }
}

/// The piece of scratch that `stages/sort.wgsl` writes.
fn sorted_rows(role: Argument) -> View {
    View::scalar(role, Source::Scratch(ScratchKey::Sorted), DType::S32)
}

fn output(view: &View, element: Element) -> (Port, View) {
    bound(view, element, Access::ReadWrite)
}

fn bound(view: &View, element: Element, access: Access) -> (Port, View) {
    let port = Port {
        role: view.role.into(),
        dtype: view.dtype,
        binding: Binding::Own { element, access, shareable: false },
        groups: [0; 3],
        is_permuted: view.is_permuted,
        twin: view.twin.kind(),
        in_main_loop: view.in_main_loop(),
    };
    (port, *view)
}

/// The same view, under another name in the kernel.
fn as_role(role: impl Into<Role>, (port, view): (Port, View)) -> (Port, View) {
    (Port { role: role.into(), ..port }, view)
}

/// Marks the ports whose bindings could overlap in a call: the writable ones in the caller's
/// buffers, if there are two or more. Pieces of scratch are whole blocks, and overlap nothing.
fn make_shareable(ports: &mut [Port], views: &[View]) {
    let could_overlap = |(port, view): &(&mut Port, &View)| {
        matches!(view.source, Source::Buffer(_)) && port.is_writable()
    };
    let ports: Vec<_> = ports.iter_mut().zip(views).filter(could_overlap).collect();
    if ports.len() < 2 {
        return;
    }
    for (port, _) in ports {
        if let Binding::Own { element, shareable, .. } = &mut port.binding {
            *shareable = true;
            // A shared binding holds words, so halves are stored as on a device without f16.
            if matches!(element, Element::Half | Element::Short) {
                *element = Element::Atomic;
            }
        }
    }
}
