//! The epilogue: a list of nodes that take a quad from its accumulators to the bits of C.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::binding::Element;
use super::compose::Source;
use super::config::KernelConfig;
use super::format::compose_format;
use super::role::names;
use crate::describe::{Argument, BinaryOp, Of, PostOp};
use crate::format::DType;
use crate::problem::{Problem, View};

/// One step on `x`, the value so far. Its numbers are not in it: they reach the shader as data.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Node {
    /// Starts `x` as the accumulator times these scales, of which there are at most two, and times alpha.
    Scale(Vec<Argument>),
    /// `op(x, table)`, from `epilogue/binary.wgsl`.
    Binary(BinaryOp, Argument),
    /// The second table where the first is zero, and else `x`.
    Select([Argument; 2]),
    /// A function of `epilogue/activations.wgsl`, and the post-op whose numbers it takes, if any.
    Unary { function: Cow<'static, str>, post_op: Option<usize> },
    /// Adds beta times the old C.
    AddBeta,
    /// The sum post-op, which reads the old C as `dtype`.
    AddOld { post_op: usize, dtype: DType },
    /// Adds up `x` over this many rows, which are one token's. The nodes that follow take that sum.
    SumRows(u32),
    /// The last node.
    Store(Encoding),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Encoding {
    /// `x`, rounded to C's type.
    Rounded,
    /// The same, but from the integer accumulator where that keeps more digits.
    Exact,
    /// `x` as it is, for `epilogue/computed_scales.wgsl` to scale and round.
    Unscaled,
    /// The accumulator as it is. The reduction that follows has the other nodes.
    PartialSum,
}

/// The nodes of a kernel that finishes C.
pub fn nodes(problem: &Problem) -> Vec<Node> {
    let c = problem.matrix(Of::C).dtype;
    let has = |role: &Argument| problem.table(*role).is_some_and(|view| !view.in_main_loop());
    let binary = |op, role| has(&role).then_some(Node::Binary(op, role));
    let post_op = |(post_op, op): (usize, &PostOp)| match *op {
        PostOp::Binary(op, _) => Node::Binary(op, Argument::PostOp(post_op)),
        PostOp::Select { .. } => {
            Node::Select([Argument::Condition(post_op), Argument::PostOp(post_op)])
        }
        PostOp::Sum { dtype, .. } => Node::AddOld { post_op, dtype: dtype.unwrap_or(c) },
        _ => Node::Unary { function: op.name().into(), post_op: op.numbers().map(|_| post_op) },
    };
    let is_inexact = |view: &View| match view.role {
        Argument::ZeroPoint(_) => !view.dtype.is_integer(),
        role => matches!(role, Argument::Scale(_) | Argument::RouteWeights),
    };
    let is_exact = [problem.accumulator_type(), c] == [DType::S32; 2]
        && !problem.tables().iter().any(is_inexact)
        && problem.post_ops.is_empty();

    // The caller's A comes first, so that exchanging A and B does not change the rounding.
    let mut scales = Vec::from_iter([Of::A, Of::B].map(Argument::Scale).into_iter().filter(has));
    scales.sort_by_key(|&role| problem.table(role).and_then(View::argument));

    let mut nodes = vec![Node::Scale(scales)];
    nodes.extend(binary(BinaryOp::Add, Argument::Bias));
    let (beta, post_ops) =
        (problem.beta.then_some(Node::AddBeta), problem.post_ops.iter().enumerate().map(post_op));
    match binary(BinaryOp::Mul, Argument::RouteWeights) {
        Some(weight) => {
            nodes
                .extend(post_ops.chain([weight, Node::SumRows(problem.used() as u32)]).chain(beta));
        }
        None => nodes.extend(beta.into_iter().chain(post_ops)),
    }
    if problem.computes_scales {
        nodes.push(Node::Store(Encoding::Unscaled));
        return nodes;
    }
    nodes.extend(binary(BinaryOp::Div, Argument::Scale(Of::C)));
    nodes.extend(binary(BinaryOp::Add, Argument::ZeroPoint(Of::C)));
    nodes.push(Node::Store(if is_exact { Encoding::Exact } else { Encoding::Rounded }));
    nodes
}

impl Node {
    /// The post-op whose numbers it needs in `Params`.
    pub fn numbers(&self) -> Option<usize> {
        match *self {
            Self::Unary { post_op, .. } => post_op,
            Self::AddOld { post_op, .. } => Some(post_op),
            _ => None,
        }
    }

    /// The tables that it reads.
    fn tables(&self) -> &[Argument] {
        match self {
            Self::Scale(tables) => tables,
            Self::Select(tables) => tables,
            Self::Binary(_, table) => std::slice::from_ref(table),
            Self::Unary { .. }
            | Self::AddBeta
            | Self::AddOld { .. }
            | Self::SumRows(_)
            | Self::Store(_) => &[],
        }
    }

    fn is_post_op(&self) -> bool {
        matches!(
            self,
            Self::Unary { .. }
                | Self::Select(_)
                | Self::AddOld { .. }
                | Self::Binary(_, Argument::PostOp(_))
        )
    }

    /// Its statement in `apply_nodes`.
    fn wgsl(&self) -> String {
        let values =
            |table: Argument| format!("vec4f({0}_values(inputs.{0}))", names(table).operand);
        let post = |index: usize| names(Argument::PostOp(index)).operand;
        match self {
            Self::Scale(tables) => {
                let scaled = match Vec::from_iter(tables.iter().copied().map(values)).as_slice() {
                    [] => "vec4f(sum)".into(),
                    [scale] => format!("product_first(vec4f(sum), {scale})"),
                    both => format!("times_scales(vec4f(sum), {})", both.join(", ")),
                };
                format!("var x = times_alpha({scaled});")
            }
            Self::Binary(op, table) => format!("x = op_{}(x, {});", op.name(), values(*table)),
            Self::Select([condition, otherwise]) => {
                format!("x = op_select(x, {}, {});", values(*otherwise), values(*condition))
            }
            Self::Unary { function, post_op: None } => format!("x = op_{function}(x);"),
            Self::Unary { function, post_op: Some(index) } => {
                format!("x = op_{function}(x, params.{0}.x, params.{0}.y);", post(*index))
            }
            Self::AddBeta => "x = add_beta_times(x, c_decode_old(inputs.old_c));".into(),
            Self::AddOld { post_op, .. } => {
                format!(
                    "x = add_scaled(x, {0}_decode_old(inputs.old_c), params.{0});",
                    post(*post_op)
                )
            }
            Self::Store(Encoding::Rounded) => "return c_encode(x);".into(),
            Self::Store(Encoding::Exact) => "return encode_exactly(x, sum, inputs);".into(),
            Self::Store(Encoding::Unscaled) | Self::SumRows(_) => {
                "return bitcast<vec4u>(x);".into()
            }
            Self::Store(Encoding::PartialSum) => "return bitcast<vec4u>(sum);".into(),
        }
    }
}

impl KernelConfig {
    /// How many rows of the product it sums into one of C, or zero.
    pub fn rows_summed(&self) -> u32 {
        let rows = |node: &Node| if let Node::SumRows(rows) = *node { Some(rows) } else { None };
        self.epilogue.iter().find_map(rows).unwrap_or(0)
    }

    pub(super) fn compose_epilogue(&self, source: &mut Source) {
        let (nodes, c) = (&self.epilogue, self.matrix(Of::C));
        let tables =
            Vec::from_iter(nodes.iter().flat_map(Node::tables).map(|&it| names(it).operand));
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
            .declare(&declare_inputs(&tables))
            .declare(&declare_apply_nodes(nodes))
            .include("epilogue/activations.wgsl")
            .include("epilogue/binary.wgsl")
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
            if let &Node::AddOld { post_op, dtype } = node {
                let mut scope = source.namespace(names(Argument::PostOp(post_op)).operand);
                compose_format(&mut scope, dtype);
                scope.include("epilogue/old.wgsl");
            }
        }
        source
            .namespace(names(Argument::C).operand)
            .constant("IS_PARTIAL_SUMS", nodes.contains(&Node::Store(Encoding::PartialSum)))
            .include("epilogue/old.wgsl")
            .include("epilogue/stores/strided.wgsl")
            .include(match c.element() {
                Some(Element::Vector(_)) => "epilogue/stores/vector.wgsl",
                Some(Element::Atomic) => "epilogue/stores/atomic.wgsl",
                _ => "epilogue/stores/scalar.wgsl",
            });
    }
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
