//! The epilogue: a list of nodes that take a quad from its accumulators to the bits of C.

mod nodes;

pub use self::nodes::{Encoding, Node, nodes};
use super::binding::{Element, Port};
use super::compose::Source;
use super::config::KernelConfig;
use super::format::compose_format;
use super::role::names;
use crate::describe::{Argument, Of};
use crate::format::DType;

impl KernelConfig {
    /// How many rows of the product it sums into one of C, or zero.
    pub fn rows_summed(&self) -> u32 {
        let rows = |node: &Node| if let Node::SumRows(rows) = *node { Some(rows) } else { None };
        self.epilogue.iter().find_map(rows).unwrap_or(0)
    }

    pub(super) fn compose_epilogue(&self, source: &mut Source) {
        let (nodes, c) = (&self.epilogue, self.matrix(Of::C));
        let mut tables = Vec::new();
        for name in nodes.iter().flat_map(Node::tables).map(|&table| names(table).operand) {
            // Several functions may take the coordinates.
            if !tables.contains(&name) {
                tables.push(name);
            }
        }
        let kept = Vec::from_iter(nodes.iter().filter_map(|node| match *node {
            Node::Keep(post_op) => self.port(Argument::PostOp(post_op)),
            _ => None,
        }));
        let always_reads_c = nodes.iter().any(|node| matches!(node, Node::AddOld { .. }));
        let reads_c = always_reads_c || nodes.contains(&Node::AddBeta);

        // Code that runs once is slow to fetch, so only a bare epilogue is unrolled. A short one that
        // reads memory takes several rounds together, so that their waits overlap.
        let post_ops = nodes.iter().filter(|node| node.is_post_op()).count();
        let is_short =
            c.element() != Some(Element::Atomic) && post_ops <= 4 && !self.target.compact;
        let bias = self.port(Argument::Bias);
        let computes_scales = nodes.contains(&Node::Store(Encoding::Unscaled));
        let reads_memory = reads_c || !tables.is_empty();
        source
            .global()
            .constant("UNROLLS_ROUNDS", is_short && !reads_memory && post_ops == 0)
            .constant("MOST_ROUNDS_TOGETHER", if is_short && reads_memory { 4 } else { 1 })
            .constant("READS_C", reads_c)
            .constant("ALWAYS_READS_C", always_reads_c)
            .constant("INPUTS_MAY_BE_C", reads_c || (self.aliased && !tables.is_empty()))
            .constant("HAS_BIAS", bias.is_some())
            .constant("HAS_FLOAT_BIAS", bias.is_some_and(|port| !port.dtype.is_integer()))
            .constant("HAS_C_ZERO_POINT", self.port(Argument::ZeroPoint(Of::C)).is_some())
            .constant("COMPUTES_SCALES", computes_scales)
            .constant("KEEPS_VALUES", !kept.is_empty())
            .constant("LANES_SHARING", if self.is_gated() { 2 } else { 1 })
            .declare(&declare_inputs(&tables))
            .declare(&declare_store_kept(&kept))
            .declare(&declare_apply_nodes(nodes))
            .include("epilogue/activations.wgsl")
            .include("epilogue/binary.wgsl")
            .include("epilogue/gradients.wgsl")
            .include("epilogue/gate.wgsl")
            .include("epilogue/exact.wgsl")
            .include("epilogue/summed_rows.wgsl")
            .include("epilogue/epilogue.wgsl");
        if let Some(scales) = self.port(Argument::Scale(Of::C)).filter(|_| computes_scales) {
            source
                .global()
                .constant("SCALES_ARE_POWERS_OF_TWO", scales.dtype == DType::E8M0)
                .include("epilogue/computed_scales.wgsl");
        }

        for node in nodes {
            match *node {
                Node::AddOld { post_op, dtype } => {
                    let mut scope = source.namespace(names(Argument::PostOp(post_op)).operand);
                    compose_format(&mut scope, dtype);
                    scope.include("epilogue/old.wgsl");
                }
                Node::Function { post_op, ref wgsl, .. } => {
                    source.global().declare(&format!("fn function_{post_op}{wgsl}"));
                }
                _ => {}
            }
        }
        for output in [c].into_iter().chain(kept) {
            self.compose_stores(output, source);
        }
    }

    fn is_gated(&self) -> bool {
        self.epilogue.iter().any(Node::is_gate)
    }

    fn compose_stores(&self, output: &Port, source: &mut Source) {
        source
            .namespace(names(output.role).operand)
            .constant("IS_PARTIAL_SUMS", self.epilogue.contains(&Node::Store(Encoding::PartialSum)))
            .include("epilogue/old.wgsl")
            .include("epilogue/kept.wgsl")
            .include("epilogue/stores/strided.wgsl")
            .include(match output.element() {
                Some(Element::Vector(_)) if self.is_gated() => "epilogue/stores/pair.wgsl",
                Some(Element::Vector(_)) => "epilogue/stores/vector.wgsl",
                Some(Element::Atomic) => "epilogue/stores/atomic.wgsl",
                _ => "epilogue/stores/scalar.wgsl",
            });
    }
}

fn declare_store_kept(outputs: &[&Port]) -> String {
    let store = |output: &&Port| {
        format!("{0}_store_quad(tile, at, {0}_kept); ", names(output.role).operand)
    };
    format!(
        "fn store_kept(tile: Tile, at: vec2u) {{ {}}}",
        String::from_iter(outputs.iter().map(store))
    )
}

fn declare_inputs(tables: &[&str]) -> String {
    let members = String::from_iter(tables.iter().map(|name| format!(", {name}: array<vec2u, 4>")));
    let fetches =
        String::from_iter(tables.iter().map(|name| format!(", {name}_fetch_quad(tile, at, 0u)")));
    format!(
        "struct Inputs {{ old_c: vec4u{members} }}
fn fetch_inputs(tile: Tile, at: vec2u) -> Inputs {{ return Inputs(fetch_old_c(tile, at){fetches}); }}"
    )
}

fn declare_apply_nodes(nodes: &[Node]) -> String {
    const HEADS: [&str; 2] = [
        "fn apply_nodes(sum: vec4<Accumulator>, inputs: Inputs) -> vec4u {",
        "fn apply_final_nodes(total: vec4f, inputs: Inputs) -> vec4u {\n    var x = total;",
    ];
    let function = |(head, nodes): (&str, &[Node])| {
        let statements = String::from_iter(nodes.iter().map(|it| format!("    {}\n", it.wgsl())));
        format!("{head}\n{statements}}}\n")
    };
    let parts = nodes.split_inclusive(|node| matches!(node, Node::SumRows(_)));
    HEADS.into_iter().zip(parts).map(function).collect()
}
