//! `--routed`, `--route-weights` and `--grouped`, and the shapes that go with them.
//!
//! A and C may lack the axis of the stack, as they do in benchdnn. Their masks then count two axes.

use wgemm::{Argument, Axis, Matrix, PostOp};

use super::problem::{Parsed, malformed, number};
use crate::case::Case;
use crate::chain::Link;
use crate::grouping::Grouping;

/// `AXIS:COUNT[:SIZES[:HINT]]`, where the axis is 0 for M or 1 for K, and sizes are joined by `+`. Also
/// gives the count.
pub fn grouped(text: &str) -> Parsed<(Grouping, u64)> {
    let parts = Vec::from_iter(text.split(':'));
    let (axis, count) = match parts[..] {
        ["0", count, ..] if parts.len() <= 4 => (Axis::M, number(count)?),
        ["1", count, ..] if parts.len() <= 4 => (Axis::K, number(count)?),
        _ => return malformed("it takes 0 for M or 1 for K, a count and sizes, such as 0:2:3+5"),
    };
    let size = |text| number::<u32>(text).map(u64::from);
    let sizes = parts.get(2).map(|sizes| sizes.split('+').map(size).collect::<Parsed<Vec<_>>>());
    match sizes.transpose()? {
        Some(sizes) if sizes.len() as u64 != count => {
            malformed(format!("it has {count} groups, but {} sizes", sizes.len()))
        }
        sizes => Ok((Grouping::Grouped { axis, sizes }, count)),
    }
}

/// The shapes of A, B and C, and that of the results which the bias and the post-ops see. `count` is that
/// of any groups.
pub fn shapes(
    given: &[Vec<u64>],
    grouping: &Grouping,
    count: Option<u64>,
) -> Parsed<([Vec<u64>; 3], Vec<u64>)> {
    let (a, b) = (&given[0], &given[1]);
    let (&([m, k] | [1, m, k]), &([rows, n] | [_, rows, n])) = (&a[..], &b[..]) else {
        return malformed("A must be one matrix, and B one matrix or a stack");
    };
    if k != rows {
        return malformed(format!("A has {k} columns, but B has {rows} rows"));
    }
    let stack = if b.len() == 3 { b[0] } else { 1 };
    let like_a = |first: u64, rows: u64| [first, rows, n][3 - a.len()..].to_vec();
    let c = given.get(2).cloned().unwrap_or_else(|| match *grouping {
        Grouping::Routed { used, weights: None } => like_a(1, m.saturating_mul(used)),
        Grouping::Grouped { axis: Axis::K, .. } => vec![count.unwrap_or(1), m, n],
        _ => like_a(1, m),
    });
    let (&[c_rows, _] | &[_, c_rows, _]) = &c[..] else {
        return malformed("C must be one matrix or a stack");
    };

    let (results, groups) = match *grouping {
        Grouping::Routed { used, weights: Some(_) } => {
            (like_a(stack, c_rows.saturating_mul(used)), stack)
        }
        Grouping::Grouped { axis: Axis::K, .. } => (c.clone(), if c.len() == 3 { c[0] } else { 1 }),
        _ => (like_a(stack, c_rows), stack),
    };
    if let Some(count) = count.filter(|&count| count != groups) {
        return malformed(format!("it has {groups} matrices for {count} groups"));
    }
    if let Grouping::Grouped { axis, sizes: Some(sizes) } = grouping {
        let (total, length) = (sizes.iter().sum::<u64>(), if *axis == Axis::K { k } else { m });
        if total > length {
            return malformed(format!(
                "its groups add up to {total}, but its {axis:?} is {length}"
            ));
        }
    }
    Ok(([a.clone(), b.clone(), c], results))
}

/// Where masks cannot name the stack, benchdnn gives each matrix its own bias, and its own value for a
/// post-op's operand that has only one.
pub fn add_stack_axis(case: &mut Case) {
    let stack = case.stack();
    let stacked = |matrix: Matrix| Matrix::new(matrix.dtype(), [&[stack], matrix.shape()].concat());
    for (_, table, _) in case.tables.iter_mut().filter(|table| table.0 == Argument::Bias) {
        *table = stacked(table.matrix()).into();
    }
    for op in &mut case.post_ops {
        if let Link::BuiltIn(PostOp::Binary(_, operand)) = op
            && operand.shape() == [1, 1]
        {
            *operand = stacked(*operand);
        }
    }
}
