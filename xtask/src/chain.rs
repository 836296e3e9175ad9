//! A case's post-ops, and the caller's functions that the reference knows.

use wgemm::{Argument, GemmDesc, Matrix, PostOp, PostOpFunction};

/// One place in the chain of post-ops.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "nearly all are built in")]
pub enum Link {
    BuiltIn(PostOp),
    /// An index into [`FUNCTIONS`], and its operands.
    Function(usize, Vec<Matrix>),
}

pub struct Function {
    pub name: &'static str,
    pub wgsl: &'static str,
    /// Of the value, its row, column and matrix, and its operands. It must not turn as the value grows.
    pub reference: fn(f64, [f64; 3], &[f64]) -> f64,
}

pub const FUNCTIONS: [Function; 3] = [
    Function {
        name: "softsign",
        wgsl: "fn softsign(x: f32) -> f32 { let near = clamp(x, -1e9, 1e9); return select(near / (1.0 + abs(near)), x, (bitcast<u32>(x) << 1u) > 0xFF000000u); }",
        reference: |x, _, _| x.clamp(-1e9, 1e9) / (1.0 + x.clamp(-1e9, 1e9).abs()),
    },
    Function {
        name: "causal",
        wgsl: "fn causal(x: f32, at: vec3u, earlier: i32) -> f32 {
    if i32(at.y) > i32(at.x) + earlier { return -8.0; }
    return x;
}",
        reference: |x, [row, column, _], operands| {
            if column > row + operands[0].trunc() { -8.0 } else { x }
        },
    },
    Function {
        name: "stripes",
        wgsl: "fn stripes(x: f32, at: vec3u, divisor: i32, shift: f32) -> f32 {
    var places = vec3i(at) / divisor;
    places.z *= 5;
    return x + f32(dot(places, vec3i(1, 3, 1)) % 7) + shift;
}",
        reference: |x, at, operands| {
            let divisor = Some(operands[0].trunc()).filter(|&it| it != 0.0).unwrap_or(1.0);
            let [row, column, matrix] = at.map(|index| (index / divisor).trunc());
            x + (row + 3.0 * column + 5.0 * matrix) % 7.0 + operands[1]
        },
    },
];

impl Link {
    pub fn describe(&self, desc: GemmDesc) -> GemmDesc {
        match self {
            Self::BuiltIn(op) => desc.post_op(*op),
            Self::Function(index, operands) => {
                let function = PostOpFunction::new(FUNCTIONS[*index].wgsl).expect("it is allowed");
                desc.function(&function, operands.iter().copied())
            }
        }
    }

    /// The view of one of its operands.
    pub fn operand_mut(&mut self, argument: Argument) -> Option<&mut Matrix> {
        match (self, argument) {
            (Self::Function(_, operands), Argument::FunctionOperand(_, index)) => {
                operands.get_mut(index)
            }
            (Self::BuiltIn(PostOp::Select { condition, .. }), Argument::Condition(_)) => {
                Some(condition)
            }
            (
                Self::BuiltIn(
                    PostOp::Binary(_, operand)
                    | PostOp::Gradient(_, operand)
                    | PostOp::Store(operand)
                    | PostOp::Select { otherwise: operand, .. },
                ),
                _,
            ) => Some(operand),
            _ => None,
        }
    }
}
