//! Is a description sound?

use super::overlap::overlaps_itself;
use crate::describe::{Argument, Axis, GemmDesc, MAX_POST_OPS, Matrix, Of, PostOp, Sums};
use crate::error::{Error, Result, within};
use crate::format::DType;

/// The largest M, N and extent of a batch axis. Kernels count them in 31 bits.
pub const MAX_EXTENT: u64 = (1 << 31) - 1;
/// The longest K.
pub const MAX_K: u64 = 1 << 30;

const ROWS: usize = 4;
const COLS: usize = 5;

/// Which of a matrix's six axes C's `axis` is.
pub fn axis_in_c(desc: &GemmDesc, axis: Axis) -> Option<usize> {
    let rank = desc.matrices[2].shape().len();
    match axis {
        Axis::Batch => (rank > 2).then_some(6 - rank),
        Axis::M => Some(ROWS),
        Axis::N => Some(COLS),
        Axis::K => None,
    }
}

pub fn check(desc: &GemmDesc, max_buffer: u64) -> Result<()> {
    within("the number of post-ops", desc.post_ops.len() as u64, MAX_POST_OPS as u64)?;
    for (argument, table) in desc.operands() {
        let matrix = table.matrix();
        if let Some(fault) = matrix.fault {
            return Err(Error::Shape { argument, reason: fault.into() });
        }
        check_type(desc, argument, matrix.dtype())?;
    }
    let [a, b, c] = &desc.matrices;
    check_product(a, b, c)?;
    check_blocks(Argument::A, a, COLS)?;
    check_blocks(Argument::B, b, ROWS)?;
    for (argument, table) in desc.operands().skip(desc.matrices.len()) {
        check_table(desc, argument, &table.matrix())?;
    }
    for (i, op) in desc.post_ops.iter().enumerate() {
        if let PostOp::Sum { dtype: Some(dtype), .. } = *op
            && (dtype.is_blocks() || dtype.unit_bits() != c.dtype().unit_bits())
        {
            return Err(Error::Type {
                argument: Argument::PostOp(i),
                dtype,
                expected: "as wide as C",
            });
        }
    }
    check_ranges(desc)?;

    within("K", a.shape[COLS], MAX_K)?;
    for (name, extent) in ["a batch axis"; 4].into_iter().chain(["M", "N"]).zip(c.shape) {
        within(name, extent, MAX_EXTENT)?;
    }
    for (argument, table) in desc.operands() {
        let matrix = table.matrix();
        within(
            format_args!("the size of {argument} in bytes"),
            matrix.buffer_size(),
            max_buffer.min(1 << 56),
        )?;
        if matches!(argument, Argument::C | Argument::Sums) && overlaps_itself(&matrix) {
            return Err(Error::SelfOverlap { argument });
        }
    }
    Ok(())
}

fn check_type(desc: &GemmDesc, argument: Argument, dtype: DType) -> Result<()> {
    let integers = desc.matrices[..2].iter().all(|matrix| matrix.dtype().is_integer());
    let (allowed, expected) = match argument {
        Argument::A | Argument::B => (dtype != DType::S32, "a float, a narrower integer or blocks"),
        Argument::C => {
            (!dtype.is_blocks() && dtype.unit_bits() >= 8, "f32, f16, bf16, s32, s8 or u8")
        }
        Argument::Scale(_) => (dtype.is_float(), "f32, f16 or bf16"),
        Argument::ZeroPoint(_) => (dtype.is_integer(), "an integer"),
        Argument::Sums if integers => (dtype == DType::S32, "s32, as the product's sums are"),
        Argument::Sums => (dtype == DType::F32, "f32, as the product's sums are"),
        _ => (!dtype.is_blocks(), "a float or an integer"),
    };
    if allowed { Ok(()) } else { Err(Error::Type { argument, dtype, expected }) }
}

fn check_product(a: &Matrix, b: &Matrix, c: &Matrix) -> Result<()> {
    let ([.., m, k], [.., b_rows, n]) = (a.shape, b.shape);
    if b_rows != k {
        let reason = match b.shape() {
            [length] => {
                format!("[{length}] is one row, but A has {k} columns: write a column as [{k}, 1]")
            }
            _ if b_rows == 1 => format!("it has one row, but A has {k} columns"),
            _ => format!("it has {b_rows} rows, but A has {k} columns"),
        };
        return Err(Error::Shape { argument: Argument::B, reason });
    }
    if c.shape[ROWS..] != [m, n] {
        let reason = format!("it is {}×{}, but A·B is {m}×{n}", c.shape[ROWS], c.shape[COLS]);
        return Err(Error::Shape { argument: Argument::C, reason });
    }
    check_broadcast(Argument::A, a, Of::C, c, ROWS)?;
    check_broadcast(Argument::B, b, Of::C, c, ROWS)
}

/// On its first `axes` axes, `matrix` must have extent 1 or the target's.
fn check_broadcast(
    argument: Argument,
    matrix: &Matrix,
    of: Of,
    target: &Matrix,
    axes: usize,
) -> Result<()> {
    if (0..axes).all(|axis| [1, target.shape[axis]].contains(&matrix.shape[axis])) {
        return Ok(());
    }
    let part = if axes == ROWS { "the batch axes of " } else { "" };
    let reason =
        format!("{part}{:?} must broadcast to {of:?}'s {:?}", matrix.shape(), target.shape());
    Err(Error::Shape { argument, reason })
}

fn check_blocks(argument: Argument, matrix: &Matrix, k_axis: usize) -> Result<()> {
    let dtype = matrix.dtype();
    if !dtype.is_blocks() {
        return Ok(());
    }
    let whole = |count: u64| count.is_multiple_of(dtype.block_len());
    if !whole(matrix.shape[k_axis]) {
        return Err(Error::Blocks { argument, dtype, what: "K" });
    }
    if matrix.span() > 0 && matrix.strides[k_axis] != 1 {
        let advice = match argument {
            Argument::B => {
                "describe weights that are stored as [N, K] as `Matrix::new(dtype, [N, K]).transposed()`"
            }
            _ => "it must be row-major",
        };
        let reason =
            format!("blocks of {dtype} run along K, so its stride along K must be 1: {advice}");
        return Err(Error::Shape { argument, reason });
    }
    if (0..6).any(|axis| axis != k_axis && matrix.shape[axis] > 1 && !whole(matrix.strides[axis])) {
        return Err(Error::Blocks { argument, dtype, what: "strides" });
    }
    Ok(())
}

fn check_table(desc: &GemmDesc, argument: Argument, table: &Matrix) -> Result<()> {
    let of = argument.owner();
    let owner = &desc.matrices[of as usize];
    if let (Argument::Sums, Some((sums, _))) = (argument, desc.sums) {
        let (input, k_axis) = if sums == Sums::RowsOfA { (0, COLS) } else { (1, ROWS) };
        let mut expected = desc.matrices[input].shape;
        expected[k_axis] = 1;
        let expected_here = &expected[6 - desc.matrices[input].shape().len().max(2)..];
        let reason = || format!("it is {:?}, but the sums are {expected_here:?}", table.shape());
        return if table.shape == expected {
            Ok(())
        } else {
            Err(Error::Shape { argument, reason: reason() })
        };
    }
    if !matches!(argument, Argument::Scale(_) | Argument::ZeroPoint(_)) {
        return check_broadcast(argument, table, of, owner, 6);
    }
    check_broadcast(argument, table, of, owner, ROWS)?;
    let names = [[Axis::M, Axis::K], [Axis::K, Axis::N], [Axis::M, Axis::N]][of as usize];
    for (index, axis) in [ROWS, COLS].into_iter().zip(names) {
        let (entries, extent) = (table.shape[index], owner.shape[index]);
        if !extent.is_multiple_of(entries) {
            return Err(Error::Group { argument, axis, entries, extent });
        }
        if owner.dtype().is_blocks()
            && (argument == Argument::ZeroPoint(of) || (axis == Axis::K && entries > 1))
        {
            let reason = "blocks carry their own zero points, and their own scales along K".into();
            return Err(Error::Shape { argument, reason });
        }
    }
    Ok(())
}

fn check_ranges(desc: &GemmDesc) -> Result<()> {
    for (axis, range) in Axis::ALL.into_iter().zip(&desc.ranges) {
        let Some(range) = range else { continue };
        let described = match axis {
            Axis::K => Some(desc.matrices[0].shape[COLS]),
            _ => axis_in_c(desc, axis).map(|index| desc.matrices[2].shape[index]),
        };
        let reason = match described {
            None => "needs C to have a batch axis".into(),
            Some(_) if range.is_empty() => "is empty".into(),
            Some(size) if size != *range.end() => format!(
                "ends at {0}, but the matrices are described at {size}: describe them at {0}",
                range.end()
            ),
            Some(_) => continue,
        };
        return Err(Error::Range { axis, reason });
    }
    Ok(())
}
