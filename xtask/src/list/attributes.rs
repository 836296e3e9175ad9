//! `--attr-scales`, `--attr-zero-points` and `--attr-post-ops`.

use wgemm::{Argument, BinaryOp, DType, Matrix, Of, PostOp, Table};

use super::problem::{Parsed, dtype, lacking, malformed, number, tagged};

/// `ARG:common:VALUE[:TYPE]`, `ARG:host_scalar:VALUE[:TYPE]` or `ARG:POLICY[:TYPE[:GROUPS]]`, joined by `+`.
pub fn tables(
    text: &str,
    shapes: &[Vec<u64>; 3],
    scales: bool,
) -> Parsed<Vec<(Argument, Table, Option<f64>)>> {
    let table = |entry: &str| {
        let mut parts = entry.split(':').peekable();
        let of = match parts.next() {
            Some("src" | "src0") => Of::A,
            Some("wei") => Of::B,
            Some("dst") => Of::C,
            _ => return malformed(format!("`{entry}` does not start with src, wei or dst")),
        };
        let (policy, shape) = (parts.next().unwrap_or_default(), &shapes[of as usize]);
        let single = ["common", "host_scalar"].contains(&policy);
        let value = parts
            .next_if(|part| number::<f64>(part).is_ok())
            .map(number)
            .transpose()?
            .filter(|_| single);
        let dtype = parts.next().map_or(Ok(if scales { DType::F32 } else { DType::S32 }), dtype)?;
        let mut entries = masked(shape, if single { 0 } else { mask(policy, shape.len())? });
        if let Some(groups) = parts.next() {
            let [rows, cols] = Vec::from_iter(groups.split('x'))[..] else {
                return malformed(format!("`{groups}` is not two group sizes, such as 128x1"));
            };
            for (entries, group) in entries
                .iter_mut()
                .rev()
                .zip([number::<u64>(cols)?, number(rows)?])
                .filter(|(entries, _)| **entries > 1)
            {
                if !entries.is_multiple_of(group) {
                    return lacking(format!("partial groups: {group} does not divide {entries}"));
                }
                *entries /= group;
            }
        }
        let table = if policy == "host_scalar" {
            Table::Host(dtype)
        } else {
            Matrix::new(dtype, entries).into()
        };
        Ok((if scales { Argument::Scale(of) } else { Argument::ZeroPoint(of) }, table, value))
    };
    text.split('+').map(table).collect()
}

/// `sum[:SCALE[:ZERO[:TYPE]]]`, `ELTWISE[:A[:B]]`, `BINARY:TYPE[:MASK[:TAG]]` or `prelu[:MASK]`, joined by `+`.
pub fn post_ops(text: &str, c: &[u64]) -> Parsed<Vec<PostOp>> {
    let post_op = |entry: &str| {
        let parts = Vec::from_iter(entry.split(':'));
        let part = |i: usize, default: &'static str| parts.get(i).copied().unwrap_or(default);
        let operand = |dtype, i| {
            tagged(dtype, &masked(c, mask(part(i, "common"), c.len())?), part(i + 1, "any"))
        };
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
            None if parts[0] == "select" => lacking("select post-op"),
            None if parts.len() > 3 && number::<f32>(parts[3])? != 1.0 => {
                lacking("scale on an element-wise post-op")
            }
            None => element_wise(
                parts[0].trim_end_matches("_dst"),
                number(part(1, "0"))?,
                number(part(2, "0"))?,
            ),
        }
    };
    text.split('+').map(post_op).collect()
}

fn element_wise(name: &str, a: f32, b: f32) -> Parsed<PostOp> {
    Ok(match name {
        "relu" if a == 0.0 => PostOp::Relu,
        "relu" => PostOp::LeakyRelu(a),
        "elu" => PostOp::Elu(a),
        "gelu_erf" => PostOp::Gelu,
        "gelu_tanh" => PostOp::GeluTanh,
        "swish" => PostOp::Swish(a),
        "mish" => PostOp::Mish,
        "logistic" => PostOp::Logistic,
        "hardsigmoid" => PostOp::HardSigmoid(a, b),
        "hardswish" => PostOp::HardSwish(a, b),
        "soft_relu" => PostOp::SoftRelu(a),
        "linear" => PostOp::Linear(a, b),
        "clip" | "clip_v2" => PostOp::Clip(a, b),
        "pow" => PostOp::Pow(a, b),
        "tanh" => PostOp::Tanh,
        "exp" => PostOp::Exp,
        "log" => PostOp::Log,
        "sqrt" => PostOp::Sqrt,
        "square" => PostOp::Square,
        "abs" => PostOp::Abs,
        "round" => PostOp::Round,
        _ => return malformed(format!("`{name}` is not a post-op")),
    })
}

/// Bit `i` says that a table varies along axis `i`.
fn mask(policy: &str, rank: usize) -> Parsed<u32> {
    Ok(match policy {
        "common" => 0,
        "per_oc" => 1 << (rank - 1),
        "per_ocic" => 3 << (rank - 2),
        "per_tensor" => u32::MAX,
        "per_dim_0" => 1,
        "per_dim_1" => 2,
        "per_dim_01" => 3,
        "per_dim_2" => 4,
        "per_dim_3" => 8,
        "mx" | "dynamic_fp" => return lacking(format!("{policy} scales")),
        _ => policy
            .parse()
            .or_else(|_| malformed(format!("`{policy}` is not a policy or a mask")))?,
    })
}

pub fn masked(shape: &[u64], mask: u32) -> Vec<u64> {
    shape
        .iter()
        .enumerate()
        .map(|(axis, &extent)| if mask >> axis & 1 == 1 { extent } else { 1 })
        .collect()
}
