//! `--attr-scales`, `--attr-zero-points` and `--attr-offsets`.

use wgemm::{Argument, DType, Matrix, Of, Table};

use super::problem::{Parsed, dtype, lacking, malformed, number};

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

/// Bit `i` says that a table varies along axis `i`.
pub fn mask(policy: &str, rank: usize) -> Parsed<u32> {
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
