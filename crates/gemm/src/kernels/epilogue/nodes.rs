//! The epilogue's nodes: which a problem needs, and the statement that each is.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::describe::{Argument, Axis, BinaryOp, Gate, Link, Of, PostOp, PostOpFunction};
use crate::format::DType;
use crate::kernels::role::names;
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
    /// A function of `epilogue/activations.wgsl`.
    Unary(Call),
    /// `x` times a function of `epilogue/gradients.wgsl`, of this table.
    Gradient(Call, Argument),
    /// Makes one value of each pair of columns, with this activation.
    Gate(Call),
    /// The same in gpt-oss's form, with these numbers.
    ClampedGate(usize),
    /// The caller's function, at this place in the chain.
    Function {
        post_op: usize,
        /// It is from [`PostOpFunction::wgsl`]. One that is read from a file runs only if it equals such a one.
        wgsl: String,
        /// The tables of the coordinates if it takes them, and then of its operands.
        tables: Vec<Argument>,
        operand_types: Vec<String>,
    },
    /// Keeps `x` for the output of the post-op at this place.
    Keep(usize),
    /// Adds beta times the old C.
    AddBeta,
    /// The sum post-op, which reads the old C as `dtype`.
    AddOld { post_op: usize, dtype: DType },
    /// Adds up `x` over this many rows, which are one token's. The nodes that follow take that sum.
    SumRows(u32),
    /// The last node.
    Store(Encoding),
}

/// An activation's name, and which of the launch's pairs of numbers it takes, if any.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    name: Cow<'static, str>,
    numbers: Option<usize>,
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
    let is_inexact = |view: &View| match view.role {
        Argument::ZeroPoint(_) => !view.dtype.is_integer(),
        role => matches!(role, Argument::Scale(_) | Argument::RouteWeights),
    };
    let is_exact = [problem.accumulator_type(), c] == [DType::S32; 2]
        && !problem.tables().iter().any(is_inexact)
        && problem.post_ops.is_empty()
        && problem.gate.is_none();

    // The caller's A comes first, so that exchanging A and B does not change the rounding.
    let mut scales = Vec::from_iter([Of::A, Of::B].map(Argument::Scale).into_iter().filter(has));
    scales.sort_by_key(|&role| problem.table(role).and_then(View::argument));

    let mut nodes = vec![Node::Scale(scales)];
    nodes.extend(binary(BinaryOp::Add, Argument::Bias));
    nodes.extend(problem.gate.map(|gate| Node::of_gate(gate, problem.post_ops.len())));
    let beta = problem.beta.then_some(Node::AddBeta);
    let post_ops =
        problem.post_ops.iter().enumerate().map(|(index, link)| Node::of_post_op(link, index, c));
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

impl Call {
    fn new(op: PostOp, numbers: usize) -> Self {
        Self { name: op.name().into(), numbers: op.numbers().map(|_| numbers) }
    }

    fn wgsl(&self, prefix: &str, argument: &str) -> String {
        let numbers = self.numbers.map(|index| format!(", {}", numbers(index)));
        format!("{prefix}_{}({argument}{})", self.name, numbers.unwrap_or_default())
    }
}

impl Node {
    fn of_gate(gate: Gate, numbers: usize) -> Self {
        match gate {
            Gate::Plain(activation) => Self::Gate(Call::new(activation.into(), numbers)),
            Gate::Clamped { .. } => Self::ClampedGate(numbers),
        }
    }

    /// `c` is the type of C.
    fn of_post_op(link: &Link, post_op: usize, c: DType) -> Self {
        let operand = Argument::PostOp(post_op);
        match *link {
            Link::BuiltIn(PostOp::Binary(op, _)) => Self::Binary(op, operand),
            Link::BuiltIn(op @ PostOp::Gradient(..)) => {
                Self::Gradient(Call::new(op, post_op), operand)
            }
            Link::BuiltIn(PostOp::Store(_)) => Self::Keep(post_op),
            Link::BuiltIn(PostOp::Select { .. }) => {
                Self::Select([Argument::Condition(post_op), operand])
            }
            Link::BuiltIn(PostOp::Sum { dtype, .. }) => {
                Self::AddOld { post_op, dtype: dtype.unwrap_or(c) }
            }
            Link::BuiltIn(op) => Self::Unary(Call::new(op, post_op)),
            Link::Function(ref function, _) => Self::of_function(function, post_op),
        }
    }

    fn of_function(function: &PostOpFunction, post_op: usize) -> Self {
        let coordinates = [Axis::M, Axis::N, Axis::Batch].map(Argument::Coordinate);
        let coordinates = coordinates.into_iter().filter(|_| function.takes_position());
        let operand_types = function.operand_types().to_vec();
        let operands =
            (0..operand_types.len()).map(|operand| Argument::FunctionOperand(post_op, operand));
        Self::Function {
            post_op,
            wgsl: function.wgsl().into(),
            tables: coordinates.chain(operands).collect(),
            operand_types,
        }
    }

    /// Which of the launch's pairs of numbers it needs in `Params`.
    pub fn numbers(&self) -> Option<usize> {
        match self {
            Self::Unary(call) | Self::Gradient(call, _) | Self::Gate(call) => call.numbers,
            Self::AddOld { post_op: index, .. } | Self::ClampedGate(index) => Some(*index),
            _ => None,
        }
    }

    /// The tables that it reads.
    pub(super) fn tables(&self) -> &[Argument] {
        match self {
            Self::Scale(tables) | Self::Function { tables, .. } => tables,
            Self::Select(tables) => tables,
            Self::Binary(_, table) | Self::Gradient(_, table) => std::slice::from_ref(table),
            _ => &[],
        }
    }

    pub(super) fn is_gate(&self) -> bool {
        matches!(self, Self::Gate(_) | Self::ClampedGate(_))
    }

    pub(super) fn is_post_op(&self) -> bool {
        match self {
            Self::Binary(_, table) => matches!(table, Argument::PostOp(_)),
            Self::Scale(_) | Self::AddBeta | Self::SumRows(_) | Self::Store(_) => false,
            // A gate has half as much to store, which makes up for its code.
            Self::Gate(_) | Self::ClampedGate(_) => false,
            _ => true,
        }
    }

    /// Its statement in `apply_nodes`.
    pub(super) fn wgsl(&self) -> String {
        let values = |table: Argument| format!("vec4f({})", entries(table));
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
            Self::Unary(call) => format!("x = {};", call.wgsl("op", "x")),
            Self::Gradient(call, table) => format!("x *= {};", call.wgsl("slope", &values(*table))),
            Self::Gate(call) => format!("x = gate(x, {});", call.wgsl("op", "x")),
            Self::ClampedGate(index) => format!("x = clamped_gate(x, {});", numbers(*index)),
            Self::Function { post_op, tables, operand_types, .. } => {
                let lane = |lane| {
                    format!(
                        "function_{post_op}({})",
                        function_arguments(tables, operand_types, lane)
                    )
                };
                format!("x = vec4f({});", [0, 1, 2, 3].map(lane).join(", "))
            }
            Self::Keep(post_op) => format!("{}_keep(x);", post(*post_op)),
            Self::AddBeta => "x = add_beta_times(x, c_decode_old(inputs.old_c));".into(),
            Self::AddOld { post_op, .. } => {
                format!(
                    "x = add_scaled(x, {0}_decode_old(inputs.old_c), params.numbers_{post_op});",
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

/// The arguments of the caller's function for one lane of a quad.
fn function_arguments(tables: &[Argument], operand_types: &[String], lane: u32) -> String {
    let (coordinates, operands) = tables.split_at(tables.len().saturating_sub(operand_types.len()));
    let converted = |table: &Argument, ty: &str| format!("{ty}({}[{lane}])", entries(*table));
    let position = Vec::from_iter(coordinates.iter().map(|table| converted(table, "u32")));
    let position = (!position.is_empty()).then(|| format!("vec3u({})", position.join(", ")));
    let operands = operands.iter().zip(operand_types).map(|(table, ty)| converted(table, ty));
    Vec::from_iter([format!("x[{lane}]")].into_iter().chain(position).chain(operands)).join(", ")
}

/// A table's values for a quad, as f32 or i32.
fn entries(table: Argument) -> String {
    format!("{0}_values(inputs.{0})", names(table).operand)
}

fn numbers(index: usize) -> String {
    format!("params.numbers_{index}.x, params.numbers_{index}.y")
}
