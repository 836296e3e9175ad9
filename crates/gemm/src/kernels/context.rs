//! A configuration as the variables that the templates read.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::Method;
use super::config::{
    Binding, Body, Element, Epilogue, KernelConfig, Loader, PREPARE_LINES, Port, Product,
};
use super::interface::{GATHERED, name};
use crate::describe::{Argument, Of};
use crate::format::DType;

impl KernelConfig {
    /// The template to render, and its variables.
    pub(super) fn context(&self) -> (&'static str, Value) {
        let common = context! {
            bindings => self.bindings(),
            members => self.members(),
            deep_batch => self.deep_batch,
            rounds_f16 => self.rounds_f16,
            compact => self.compact,
            decodes_pairs => self.decodes_pairs(),
        };
        match &self.body {
            Body::Product(product) => {
                let variables = context! {
                    main => main_loop(product),
                    summed => product.summed.map(|of| name(Argument::Matrix(of))),
                    loaders => [Of::A, Of::B].map(|of| self.product_loader(product, of)).to_vec(),
                    integer => product.integer.map(|integer| context! {
                        group => integer.group,
                        exact_run => integer.exact_run,
                        scales => self.scales(true),
                        offsets => self.offsets(),
                    }),
                };
                (
                    "gemm.wgsl",
                    self.gemm(product.threads, product.sum, context! { ..variables, ..common }),
                )
            }
            &Body::Reduce { sum, lanes } => {
                let [rows, cols, _] = self.tile();
                let main = context! { kind => "reduce", rounds => 1, quads => 1, has_slices => self.port(Argument::A).is_some() };
                let variables =
                    context! { main, loaders => Vec::<Value>::new(), integer => false, ..common };
                ("gemm.wgsl", self.gemm(rows * cols / 4 * lanes, sum, variables))
            }
            Body::Prepare { loader, transposing, low_terms } => {
                let terms = low_terms.iter().flatten().map(|&low| if low { "low" } else { "high" });
                let (stage, form) =
                    if low_terms.is_some() { ("split", "f32") } else { ("repack", "words") };
                let variables = context! {
                    stage,
                    lines => PREPARE_LINES,
                    transposing => *transposing,
                    terms => terms.collect::<Vec<_>>(),
                    loaders => vec![self.loader(Of::A, loader, form, &[])],
                    ..common
                };
                ("stages/prepare.wgsl", variables)
            }
        }
    }

    fn gemm(&self, threads: u32, sum: DType, variables: Value) -> Value {
        let output = self.matrix(Of::C);
        let store = match output.binding {
            Binding::Own { element: Element::Run(_), .. } => "quads",
            Binding::Own { element: Element::Half, .. } => "halves",
            Binding::Own { element: Element::Atomic, .. } => "atomic",
            _ => "words",
        };
        let matrices = matches!(&self.body, Body::Product(product) if matches!(product.tiling.method, Method::Matrices { .. }));
        let sides = self
            .ports
            .iter()
            .filter(|port| !matches!(port.role, Argument::Matrix(_) | Argument::Sums));
        let post_ops = self.epilogue.as_ref().map_or(0, |epilogue| epilogue.post_ops.len());
        let short = store != "atomic" && post_ops <= 4 && !self.compact;
        let reads =
            self.epilogue.as_ref().is_some_and(|epilogue| epilogue.beta || epilogue.sums_c())
                || self.epilogue_sides().next().is_some();
        context! {
            threads,
            tile => self.tile().to_vec(),
            sum => if sum == DType::S32 { "i32" } else { "f32" },
            needs_f16 => matrices || store == "halves" || self.decodes_pairs(),
            // Code that runs once is slow to fetch, so only a bare epilogue is unrolled.
            unroll_rounds => short && !reads && post_ops == 0,
            rounds_together => if short && reads { 4 } else { 1 },
            sides => sides.map(side).collect::<Vec<_>>(),
            output => context! { store, type => element_type(output.dtype) },
            epilogue => self.epilogue.as_ref().map(|epilogue| self.epilogue(epilogue, sum)),
            ..variables
        }
    }

    fn epilogue(&self, epilogue @ Epilogue { beta, post_ops }: &Epilogue, sum: DType) -> Value {
        let has = |role| self.port(role).is_some();
        let sums_c = epilogue.sums_c();
        let scaled = self.ports.iter().any(|port| matches!(port.role, Argument::Scale(_)));
        let steps = post_ops.iter().enumerate().map(|(index, step)| {
            context! { name => name(Argument::PostOp(index)), kind => Serde(step.kind), function => &*step.function }
        });
        context! {
            beta => *beta,
            sums_c,
            reads_c => *beta || sums_c,
            sides => self.epilogue_sides().collect::<Vec<_>>(),
            scales => self.scales(false),
            bias => has(Argument::Bias),
            c_scale => has(Argument::Scale(Of::C)),
            c_zero => has(Argument::ZeroPoint(Of::C)),
            post_ops => steps.collect::<Vec<_>>(),
            exact => [sum, self.matrix(Of::C).dtype] == [DType::S32; 2] && !scaled && post_ops.is_empty(),
        }
    }

    fn decodes_pairs(&self) -> bool {
        matches!(self.body, Body::Product(Product { decodes_pairs: true, .. }))
    }

    fn epilogue_sides(&self) -> impl Iterator<Item = &'static str> {
        let in_epilogue = |port: &&Port| match port.role {
            Argument::Matrix(_) | Argument::Sums => false,
            Argument::ZeroPoint(of) => of == Of::C,
            _ => port.groups[2] == 0,
        };
        self.ports.iter().filter(in_epilogue).map(|port| name(port.role))
    }

    fn matrix(&self, of: Of) -> &Port {
        self.port(Argument::Matrix(of)).expect("a kernel has the matrices that its body reads")
    }

    /// The scale of A or B, if it has one that varies along K, or one that does not.
    fn scale(&self, of: Of, along_k: bool) -> Option<&Port> {
        self.port(Argument::Scale(of)).filter(|port| (port.groups[2] != 0) == along_k)
    }

    fn scales(&self, along_k: bool) -> Vec<&'static str> {
        [Of::A, Of::B]
            .into_iter()
            .filter_map(|of| Some(name(self.scale(of, along_k)?.role)))
            .collect()
    }

    /// What packed dot products must make up for: zero points, and u8 being loaded as s8.
    fn offsets(&self) -> Vec<Value> {
        let offsets = [Of::A, Of::B].map(|of| {
            let shift = if self.matrix(of).dtype == DType::U8 { 128 } else { 0 };
            (name(Argument::Matrix(of)), self.port(Argument::ZeroPoint(of)).is_some(), shift)
        });
        let any = offsets.iter().any(|&(_, zero, shift)| zero || shift != 0);
        offsets
            .into_iter()
            .filter(|_| any)
            .map(|(name, zero, shift)| context! { name, zero, shift })
            .collect()
    }

    fn product_loader(&self, product: &Product, of: Of) -> Value {
        let (loader, integer) = (&product.loaders[of as usize], product.integer.is_some());
        let (form, staged) = match product.tiling.method {
            Method::Registers { dot4: true, .. } => ("s8x4", true),
            Method::Registers { .. } => ("f32", true),
            Method::Matrices { .. } => ("f16", true),
            Method::Rows { .. } | Method::Plain => (if integer { "i32" } else { "f32" }, false),
        };
        let zero = self
            .port(Argument::ZeroPoint(of))
            .filter(|_| form != "s8x4")
            .map(|port| ("zero", port));
        let scale = self.scale(of, true).filter(|_| !integer).map(|port| ("scale", port));
        let tables = Vec::from_iter(zero.into_iter().chain(scale));
        let variables = self.loader(of, loader, form, &tables);
        if !staged {
            let one_scale = self.matrix(of).dtype.is_blocks()
                || (scale.is_some() && uniform_tables(of, loader, &tables));
            let streams =
                of == Of::B && matches!(product.tiling.method, Method::Rows { k_major: true, .. });
            return context! { scales_sums => streams && one_scale, ..variables };
        }
        let (outer, step) = (product.tiling.tile[of as usize], product.tiling.tile[2]);
        let (runs, per_line) =
            (outer * step / loader.run, if loader.k_major { step } else { outer } / loader.run);
        // Invocations store 128 bytes together. In an f16 slab, they should cover all of the banks.
        let spread = match (product.tiling.method, per_line) {
            _ if product.threads < 32 => 1,
            (Method::Matrices { passes: 2, .. }, _) if !loader.k_major => 1,
            (Method::Matrices { passes: 2, .. }, 8) => 2,
            (Method::Matrices { .. }, 2 | 4) => 8 / per_line,
            _ => 1,
        };
        context! { staged => context! { runs, per_line, spread, per_thread => runs.div_ceil(product.threads) }, ..variables }
    }

    fn loader(
        &self,
        of: Of,
        loader: &Loader,
        form: &str,
        tables: &[(&'static str, &Port)],
    ) -> Value {
        let dtype = self.matrix(of).dtype;
        context! {
            name => name(Argument::Matrix(of)),
            type => element_type(dtype),
            form,
            k_major => loader.k_major,
            run => loader.run,
            vector => loader.vector,
            pieces => loader.pieces,
            words => (loader.run * dtype.unit_bits() as u32).div_ceil(32),
            tables => tables.iter().map(|(name, _)| *name).collect::<Vec<_>>(),
            uniform_tables => uniform_tables(of, loader, tables),
            scales_sums => false,
        }
    }
}

/// Whether a run lies within one group of each table.
fn uniform_tables(of: Of, loader: &Loader, tables: &[(&str, &Port)]) -> bool {
    let along = if loader.k_major { 2 } else { of as usize };
    tables.iter().all(|(_, port)| port.groups[along].is_multiple_of(loader.run))
}

fn main_loop(product: &Product) -> Value {
    let [m, n, _] = product.tiling.tile;
    match product.tiling.method {
        Method::Registers { sums: [rows, cols], buffers, ahead, .. } => {
            context! {
                kind => "registers", rows, buffers, ahead, passes => 1,
                breaks_only_at_end => true,
                packed_dot => product.packed_dot,
                rounds => rows,
                quads => cols / 4,
            }
        }
        Method::Matrices { side, subgroups: [down, across], span, ahead, passes, .. } => {
            let fragments = [m / side / down, n / side / across];
            context! {
                kind => "matrices", side, span, ahead, passes, buffers => 1,
                // FXC never sees these kernels.
                breaks_only_at_end => false,
                subgroups => vec![down, across],
                fragments => fragments.to_vec(),
                rounds => fragments[0] * fragments[1] / span,
                quads => (down * across * span * side * side / 4).div_ceil(product.threads),
                block_padding => product.tiling.matrix_memory(product.loaders.map(|loader| loader.k_major)).0,
                vector_pointers => product.vector_pointers,
                size_varies => product.subgroup_size_varies,
            }
        }
        Method::Rows { cols, unroll, k_major, .. } => {
            let (batch, depth) =
                (product.tiling.meeting_quads(), if k_major { product.loaders[1].run } else { 4 });
            context! { kind => "rows", cols, unroll, depth, batch, rounds => m * cols / 4 / batch, quads => 1 }
        }
        Method::Plain => context! { kind => "plain", rounds => 1, quads => 1 },
    }
}

fn side(port: &Port) -> Value {
    let axes = [[0, 2], [1, 2], [0, 1]][port.role.owner() as usize];
    let terms = axes.into_iter().zip(["y", "z"]).filter(|&(axis, _)| port.groups[axis] != 0);
    let terms = terms.map(|(axis, stride)| context! { axis => ["x", "y", "z"][axis], group => port.groups[axis], stride });
    let buffer = match port.binding {
        Binding::Own { .. } => Some(name(port.role)),
        Binding::Gathered => Some(GATHERED),
        Binding::Host => None,
    };
    context! { name => name(port.role), type => element_type(port.dtype), buffer, terms => terms.collect::<Vec<_>>() }
}

fn element_type(dtype: DType) -> Value {
    let bits = dtype.unit_bits();
    context! {
        name => dtype.name(),
        bits,
        lanes => 32 / bits,
        mask => format!("{:#X}", (1u64 << bits) - 1),
        integer => dtype.is_integer(),
        signed => dtype.integer_range().is_some_and(|(least, _)| least < 0),
        has_minimums => dtype.has_minimums(),
        block => if dtype.is_blocks() { dtype.block_len() } else { 0 },
    }
}
