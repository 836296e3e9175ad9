//! Do the operands beside A, B and C have shapes that suit those?

use super::check::{COLS, ROWS, check_broadcast};
use crate::describe::{Argument, Axis, GemmDesc, MAX_COMPUTED_GROUP, Matrix, Of, Sums, Table};
use crate::error::{Error, Result};

pub fn check_table(desc: &GemmDesc, argument: Argument, table: &Table) -> Result<()> {
    let (of, matrix) = (argument.owner(), &table.matrix());
    let owner = &desc.matrices[of as usize];
    let refusal = match argument {
        Argument::Sums => return check_sums(desc, matrix),
        Argument::Permutation if owner.dtype().is_blocks() => "it cannot take A's blocks apart",
        Argument::Permutation if desc.ranges[Axis::K as usize].is_some() => "K has a range",
        Argument::Offset(Of::C) => "C takes none, but it takes a bias",
        Argument::ZeroPoint(Of::C) if desc.computes_scales => "computed scales have no zero points",
        Argument::ZeroPoint(_) | Argument::Offset(_) if owner.dtype().is_blocks() => {
            "blocks carry their own zero points and offsets"
        }
        _ if argument.is_grouped() => return check_groups(argument, table, owner),
        Argument::Permutation => return Ok(()),
        Argument::PostOp(_) if desc.writes(argument) => {
            return check_stored(desc, argument, matrix);
        }
        Argument::Bias => {
            let mut sums = desc.results();
            sums.shape[COLS] = desc.columns_of_b();
            return check_broadcast(argument, matrix, of, &sums, 6);
        }
        _ => return check_broadcast(argument, matrix, of, &desc.results(), 6),
    };
    Err(Error::Shape { argument, reason: refusal.into() })
}

pub fn check_computed_scales(desc: &GemmDesc, table: &Table) -> Result<()> {
    let (c, group) = (&desc.matrices[2], table.computed_group(&desc.matrices[2]));
    let reason = if table.matrix().shape[..COLS] != c.shape[..COLS] {
        format!("to be computed, it needs a row for each row of C's {:?}", c.shape())
    } else if !group.is_power_of_two() || !(4..=MAX_COMPUTED_GROUP).contains(&group) {
        format!("a computed scale serves 4, 8, 16 or 32 columns, not {group}")
    } else {
        return Ok(());
    };
    Err(Error::Shape { argument: Argument::Scale(Of::C), reason })
}

/// The output of a post-op has an element for each result. Rows that pick their matrices need no axis for those.
fn check_stored(desc: &GemmDesc, argument: Argument, output: &Matrix) -> Result<()> {
    let results = desc.results();
    let expected = if desc.picks_matrices() {
        Matrix::new(results.dtype(), &results.shape[ROWS..])
    } else {
        results
    };
    if output.shape == expected.shape {
        return Ok(());
    }
    let reason = format!(
        "it is {:?}, but the values that it stores are {:?}",
        output.shape(),
        expected.shape()
    );
    Err(Error::Shape { argument, reason })
}

fn check_sums(desc: &GemmDesc, output: &Matrix) -> Result<()> {
    let sums_rows = matches!(desc.sums, Some((Sums::RowsOfA, _)));
    let (input, k_axis) = if sums_rows { (0, COLS) } else { (1, ROWS) };
    let mut expected = desc.matrices[input].shape;
    expected[k_axis] = 1;
    if output.shape == expected {
        return Ok(());
    }
    let expected = &expected[6 - desc.matrices[input].shape().len().max(2)..];
    let reason = format!("it is {:?}, but the sums are {expected:?}", output.shape());
    Err(Error::Shape { argument: Argument::Sums, reason })
}

fn check_groups(argument: Argument, table: &Table, owner: &Matrix) -> Result<()> {
    let (of, matrix) = (argument.owner(), table.matrix());
    check_broadcast(argument, &matrix, of, owner, ROWS)?;
    let names = [[Axis::M, Axis::K], [Axis::K, Axis::N], [Axis::M, Axis::N]][of as usize];
    for (index, axis) in names.into_iter().enumerate() {
        let (entries, extent) = (matrix.shape[ROWS + index], owner.shape[ROWS + index]);
        let reason = match table {
            _ if owner.dtype().is_blocks() && axis == Axis::K && entries > 1 => {
                "blocks carry their own scales, and take no more along K".into()
            }
            Table::Groups(_, sizes) => match sizes[index] {
                0 => format!("its groups have a size of zero along {axis:?}"),
                size if extent.div_ceil(size) == entries => continue,
                size => format!(
                    "it has {entries} entries along {axis:?}, where {extent} elements make {} groups of {size}",
                    extent.div_ceil(size)
                ),
            },
            _ if extent.is_multiple_of(entries) => continue,
            _ => return Err(Error::Group { argument, axis, entries, extent }),
        };
        return Err(Error::Shape { argument, reason });
    }
    Ok(())
}
