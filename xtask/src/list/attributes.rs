//! `--attr-scales`, `--attr-zero-points`, `--attr-offsets` and `--attr-post-ops`.

use wgemm::{Argument, BinaryOp, DType, Matrix, Of, PostOp, Table};

use super::problem::{Parsed, dtype, lacking, malformed, number, tagged};

/// The policies with which C's scales are an output.
const COMPUTED: [&str; 2] = ["mx", "dynamic_fp"];

/// Whether a list of scales has those of C computed.
pub fn computes_scales(text: &str) -> bool {
    text.split([':', '+']).any(|part| COMPUTED.contains(&part))
}

/// `ARG:common:VALUE[:TYPE]`, `ARG:host_scalar:VALUE[:TYPE]` or `ARG:POLICY[:TYPE[:GROUPS]]`, joined by `+`.
pub fn tables(
    text: &str,
    shapes: &[Vec<u64>; 3],
    kind: fn(Of) -> Argument,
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
        let usual = if kind(of) == Argument::ZeroPoint(of) { DType::S32 } else { DType::F32 };
        let dtype = parts.next().map_or(Ok(usual), dtype)?;
        let mask = match policy {
            _ if single => 0,
            _ if !COMPUTED.contains(&policy) => mask(policy, shape.len())?,
            _ if kind(of) != Argument::Scale(Of::C) => {
                return lacking(format!("{policy} for {}", kind(of)));
            }
            _ if (policy == "mx") != (dtype == DType::E8M0) => {
                return lacking(format!("{policy} scales in {dtype}"));
            }
            _ => u32::MAX,
        };
        let table = grouped(dtype, shape, mask, parts.next().unwrap_or("1x1"))?;
        Ok((kind(of), if policy == "host_scalar" { Table::Host(dtype) } else { table }, value))
    };
    text.split('+').map(table).collect()
}

/// A dense table with an entry for each of `groups` along the axes of `mask`.
fn grouped(dtype: DType, shape: &[u64], mask: u32, groups: &str) -> Parsed<Table> {
    let sizes = groups.split('x').map(number).collect::<Parsed<Vec<u64>>>()?;
    let [rows @ (1..), columns @ (1..)] = sizes[..] else {
        return malformed(format!("`{groups}` is not two group sizes, such as 128x1"));
    };
    let (mut entries, mut sizes, mut ends_short) = (masked(shape, mask), [rows, columns], false);
    for (axis, size) in (shape.len() - 2..).zip(&mut sizes) {
        if mask >> axis & 1 == 0 {
            *size = shape[axis].max(1);
        }
        ends_short |= !shape[axis].is_multiple_of(*size);
        entries[axis] = entries[axis].div_ceil(*size);
    }
    let matrix = Matrix::new(dtype, entries);
    Ok(if ends_short { Table::Groups(matrix, sizes) } else { matrix.into() })
}

/// `sum[:SCALE[:ZERO[:TYPE]]]`, `ELTWISE[:A[:B]]`, `BINARY:TYPE[:MASK[:TAG]]`, `prelu[:MASK]` or
/// `select:TYPE[.MASK[.TAG]][:[TYPE.]MASK[.TAG]]`, joined by `+`.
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
            None if parts[0] == "select" => Ok(PostOp::Select {
                otherwise: dotted(part(1, "f32"), c, DType::F32, "common")?,
                condition: dotted(part(2, "s8"), c, DType::S8, "per_tensor")?,
            }),
            None if parts.len() > 3 && number::<f32>(parts[3])? != 1.0 => {
                lacking("scale on an element-wise post-op")
            }
            None => element_wise(
                parts[0].trim_start_matches("eltwise_").trim_end_matches("_dst"),
                number(part(1, "0"))?,
                number(part(2, "0"))?,
            ),
        }
    };
    text.split('+').map(post_op).collect()
}

/// An operand as `[TYPE.][MASK[.TAG]]`, with this type and policy where it names none.
fn dotted(text: &str, c: &[u64], usual: DType, policy: &str) -> Parsed<Matrix> {
    let mut parts = text.split('.').peekable();
    let dtype = parts.next_if(|part| mask(part, c.len()).is_err()).map_or(Ok(usual), dtype)?;
    let shape = masked(c, mask(parts.next().unwrap_or(policy), c.len())?);
    tagged(dtype, &shape, parts.next().unwrap_or("any"))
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
