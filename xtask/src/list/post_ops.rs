//! `--attr-post-ops`.

use wgemm::{Activation, BinaryOp, DType, Matrix, PostOp};

use super::attributes::{mask, masked};
use super::problem::{Parsed, dtype, lacking, malformed, number, tagged};
use crate::chain::{FUNCTIONS, Link};

/// Post-ops joined by `+`, on results of the shape `c`. One that stores them has the shape `stored`.
pub fn chain(text: &str, c: &[u64], stored: &[u64]) -> Parsed<Vec<Link>> {
    let link = |entry: &str| match Vec::from_iter(entry.split(':'))[..] {
        ["wgsl", name, ref operands @ ..] => {
            let operands = operands.iter().map(|it| dotted(it, c, DType::F32, "common"));
            Ok(Link::Function(function(name)?, operands.collect::<Parsed<_>>()?))
        }
        ["gradient", operand, ref parts @ ..] => Ok(Link::BuiltIn(PostOp::Gradient(
            activation(parts)?,
            dotted(operand, c, DType::F32, "per_tensor")?,
        ))),
        ["store", ref parts @ ..] => {
            let (dtype, tag) =
                (dtype(parts.first().unwrap_or(&"f32"))?, parts.get(1).unwrap_or(&"any"));
            Ok(Link::BuiltIn(PostOp::Store(tagged(dtype, stored, tag)?)))
        }
        ref parts => of_benchdnn(parts, c).map(Link::BuiltIn),
    };
    text.split('+').map(link).collect()
}

/// `NAME[:A[:B]]`. Swish is SiLU and ELU has a factor of 1, unless they have a number.
pub fn activation(parts: &[&str]) -> Parsed<Activation> {
    let name = parts.first().copied().unwrap_or_default();
    let usual = if ["swish", "silu", "elu", "soft_relu"].contains(&name) { "1" } else { "0" };
    let (a, b) = (number(parts.get(1).unwrap_or(&usual))?, number(parts.get(2).unwrap_or(&"0"))?);
    Ok(match name.trim_start_matches("eltwise_").trim_end_matches("_dst") {
        "relu" if a == 0.0 => Activation::Relu,
        "relu" => Activation::LeakyRelu(a),
        "elu" => Activation::Elu(a),
        "gelu_erf" | "gelu" => Activation::Gelu,
        "gelu_tanh" => Activation::GeluTanh,
        "swish" | "silu" => Activation::Swish(a),
        "mish" => Activation::Mish,
        "logistic" => Activation::Logistic,
        "hardsigmoid" => Activation::HardSigmoid(a, b),
        "hardswish" => Activation::HardSwish(a, b),
        "soft_relu" => Activation::SoftRelu(a),
        "clip" | "clip_v2" => Activation::Clip(a, b),
        "tanh" => Activation::Tanh,
        _ => return malformed(format!("`{name}` is not a post-op or an activation")),
    })
}

/// One that the reference knows, by its name or by its text in hexadecimal.
fn function(name: &str) -> Parsed<usize> {
    let hexadecimal =
        |text: &str| String::from_iter(text.bytes().map(|byte| format!("{byte:02x}")));
    match FUNCTIONS.iter().position(|it| it.name == name || hexadecimal(it.wgsl) == name) {
        Some(index) => Ok(index),
        None => lacking("reference for this function"),
    }
}

/// `sum[:SCALE[:ZERO[:TYPE]]]`, `ELTWISE[:A[:B]]`, `BINARY:TYPE[:MASK[:TAG]]`, `prelu[:MASK]` or
/// `select:TYPE[.MASK[.TAG]][:[TYPE.]MASK[.TAG]]`.
fn of_benchdnn(parts: &[&str], c: &[u64]) -> Parsed<PostOp> {
    let part = |i: usize, default: &'static str| parts.get(i).copied().unwrap_or(default);
    let operand =
        |dtype, i| tagged(dtype, &masked(c, mask(part(i, "common"), c.len())?), part(i + 1, "any"));
    match BinaryOp::ALL.iter().find(|op| op.name() == parts[0]) {
        Some(BinaryOp::Prelu) => Ok(PostOp::Binary(BinaryOp::Prelu, operand(DType::F32, 1)?)),
        Some(&op) => Ok(PostOp::Binary(op, operand(dtype(part(1, "f32"))?, 2)?)),
        None if parts[0] == "sum" => {
            let dtype = parts
                .get(3)
                .filter(|name| **name != "undef")
                .map(|name| dtype(name))
                .transpose()?;
            Ok(PostOp::Sum {
                scale: number(part(1, "1"))?,
                zero_point: number(part(2, "0"))?,
                dtype,
            })
        }
        None if parts[0] == "select" => Ok(PostOp::Select {
            otherwise: dotted(part(1, "f32"), c, DType::F32, "common")?,
            condition: dotted(part(2, "s8"), c, DType::S8, "per_tensor")?,
        }),
        None if parts.len() > 3 && number::<f32>(parts[3])? != 1.0 => {
            lacking("scale on an element-wise post-op")
        }
        None => element_wise(parts[0], part(1, "0"), part(2, "0")),
    }
}

/// An operand as `[TYPE.][MASK[.TAG]]`, with this type and policy where it names none.
fn dotted(text: &str, c: &[u64], usual: DType, policy: &str) -> Parsed<Matrix> {
    let mut parts = text.split('.').peekable();
    let dtype = parts.next_if(|part| mask(part, c.len()).is_err()).map_or(Ok(usual), dtype)?;
    let shape = masked(c, mask(parts.next().unwrap_or(policy), c.len())?);
    tagged(dtype, &shape, parts.next().unwrap_or("any"))
}

fn element_wise(name: &str, a: &str, b: &str) -> Parsed<PostOp> {
    Ok(match name.trim_start_matches("eltwise_").trim_end_matches("_dst") {
        "linear" => PostOp::Linear(number(a)?, number(b)?),
        "pow" => PostOp::Pow(number(a)?, number(b)?),
        "exp" => PostOp::Exp,
        "log" => PostOp::Log,
        "sqrt" => PostOp::Sqrt,
        "square" => PostOp::Square,
        "abs" => PostOp::Abs,
        "round" => PostOp::Round,
        "silu" => PostOp::Swish(1.0),
        _ => activation(&[name, a, b])?.into(),
    })
}
