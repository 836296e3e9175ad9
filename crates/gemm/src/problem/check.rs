//! Is a description sound?

use super::gating::check_gating;
use super::grouping::check_grouping;
use super::overlap::overlaps_itself;
use super::tables::{check_computed_scales, check_table};
use crate::describe::{Argument, Axis, GemmDesc, Link, MAX_POST_OPS, Matrix, Of, PostOp, Table};
use crate::error::{Error, Result, within};
use crate::format::DType;

/// The largest M, N and extent of a batch axis. Kernels count them in 31 bits.
pub const MAX_EXTENT: u64 = (1 << 31) - 1;
/// The longest K.
pub const MAX_K: u64 = 1 << 30;

/// It keeps every count of bits within 64.
const MAX_BYTES: u64 = 1 << 56;

pub const ROWS: usize = 4;
pub const COLS: usize = 5;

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
    for (argument, table) in desc.described_operands() {
        let matrix = table.matrix();
        if let Some(fault) = matrix.fault {
            return Err(Error::Shape { argument, reason: fault.into() });
        }
        check_type(desc, argument, &table)?;
    }
    let [a, b, c] = &desc.matrices;
    match desc.grouping {
        Some(grouping) => check_grouping(desc, grouping)?,
        None => check_product(desc)?,
    }
    check_blocks(Argument::A, a, COLS)?;
    check_blocks(Argument::B, b, ROWS)?;
    for (argument, table) in desc.described_operands().skip(desc.matrices.len()) {
        check_table(desc, argument, &table)?;
        if desc.computes_scales && argument == Argument::Scale(Of::C) {
            check_computed_scales(desc, &table)?;
        }
    }
    for (index, link) in desc.post_ops.iter().enumerate() {
        check_post_op(desc, index, link)?;
    }
    check_gating(desc)?;
    check_ranges(desc)?;

    within("K", a.shape[COLS], MAX_K)?;
    for (name, extent) in ["a batch axis"; 4].into_iter().chain(["M", "N"]).zip(c.shape) {
        within(name, extent, MAX_EXTENT)?;
    }
    for (argument, table) in desc.described_operands() {
        let matrix = table.matrix();
        // No call need have all its sizes at their ends, and each call's buffers are checked.
        let follows_sizes =
            matrix.line_multiple.is_some() && desc.ranges.iter().any(Option::is_some);
        within(
            format_args!("the size of {argument} in bytes"),
            matrix.buffer_size(),
            if follows_sizes { MAX_BYTES } else { max_buffer.min(MAX_BYTES) },
        )?;
        if desc.writes(argument) && overlaps_itself(&matrix) {
            return Err(Error::SelfOverlap { argument });
        }
    }
    Ok(())
}

fn check_type(desc: &GemmDesc, argument: Argument, table: &Table) -> Result<()> {
    let (dtype, is_host) = (table.matrix().dtype(), matches!(table, Table::Host(_)));
    let integers = desc.matrices[..2].iter().all(|matrix| matrix.dtype().is_integer());
    let is_signed_float = dtype.is_float() || dtype.is_minifloat();
    let (allowed, expected) = match argument {
        Argument::A | Argument::B => (
            !matches!(dtype, DType::S32 | DType::E8M0),
            "a signed float, an integer of 8 bits or fewer, or blocks",
        ),
        Argument::C if desc.computes_scales => (
            dtype.is_minifloat() || dtype == DType::S8,
            "s8 or a float of 8 or 4 bits, to have its scales computed",
        ),
        Argument::C | Argument::PostOp(_) if desc.writes(argument) => (
            is_signed_float || (dtype.is_integer() && dtype.unit_bits() >= 8),
            "a signed float, s32, s8 or u8",
        ),
        Argument::Scale(Of::C) if desc.computes_scales => (
            matches!(dtype, DType::E8M0 | DType::F8E4M3 | DType::F32) && !is_host,
            "a buffer of e8m0, f8_e4m3 or f32, to be computed",
        ),
        Argument::Scale(_) => (dtype.has_nan(), "a float of 8 bits or more"),
        Argument::ZeroPoint(_) => (
            dtype.is_integer() || (dtype.is_float() && !is_host),
            "an integer, or a buffer of f32, f16 or bf16",
        ),
        Argument::Offset(_) => (dtype.is_float() && !is_host, "a buffer of f32, f16 or bf16"),
        Argument::RouteWeights => (dtype.is_float(), "f32, f16 or bf16"),
        Argument::Sums if integers => (dtype == DType::S32, "s32, as the product's sums are"),
        Argument::Sums => (dtype == DType::F32, "f32, as the product's sums are"),
        _ => (is_signed_float || dtype.is_integer(), "a signed float or an integer"),
    };
    if allowed { Ok(()) } else { Err(Error::Type { argument, dtype, expected }) }
}

fn check_post_op(desc: &GemmDesc, index: usize, link: &Link) -> Result<()> {
    let (argument, c) = (Argument::PostOp(index), desc.matrices[2].dtype());
    match *link {
        Link::BuiltIn(PostOp::Sum { dtype: Some(dtype), .. })
            if dtype.is_blocks() || dtype.unit_bits() != c.unit_bits() =>
        {
            Err(Error::Type { argument, dtype, expected: "as wide as C" })
        }
        Link::Function(ref function, ref operands)
            if operands.len() != function.operand_types().len() =>
        {
            Err(Error::FunctionOperands {
                index,
                taken: function.operand_types().len(),
                described: operands.len(),
            })
        }
        _ => Ok(()),
    }
}

fn check_product(desc: &GemmDesc) -> Result<()> {
    let [a, b, c] = &desc.matrices;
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
    if [c.shape[ROWS], desc.columns_of_b()] != [m, n] {
        let gating = if desc.columns_of_b() == c.shape[COLS] {
            ""
        } else {
            ", and the gate halves its columns"
        };
        let reason =
            format!("it is {}×{}, but A·B is {m}×{n}{gating}", c.shape[ROWS], c.shape[COLS]);
        return Err(Error::Shape { argument: Argument::C, reason });
    }
    check_broadcast(Argument::A, a, Of::C, c, ROWS)?;
    check_broadcast(Argument::B, b, Of::C, c, ROWS)
}

/// On its first `axes` axes, `matrix` must have extent 1 or the target's.
pub fn check_broadcast(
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

/// Which of its last two axes the blocks of a matrix run along: the one whose neighbours touch.
pub fn block_axis(matrix: &Matrix, k_axis: usize) -> usize {
    let outer = ROWS + COLS - k_axis;
    let is_contiguous = |axis: usize| matrix.strides[axis] == 1 && matrix.shape[axis] > 1;
    if is_contiguous(outer) && !is_contiguous(k_axis) { outer } else { k_axis }
}

fn check_blocks(argument: Argument, matrix: &Matrix, k_axis: usize) -> Result<()> {
    let dtype = matrix.dtype();
    if !dtype.is_blocks() {
        return Ok(());
    }
    let along = block_axis(matrix, k_axis);
    let whole = |count: u64| count.is_multiple_of(dtype.block_len());
    if !whole(matrix.shape[along]) {
        let what = match argument {
            _ if along == k_axis => "K",
            Argument::A => "M, along which it is contiguous,",
            _ => "N, along which it is contiguous (weights stored [N, K] need `.transposed()`),",
        };
        return Err(Error::Blocks { argument, dtype, what });
    }
    if matrix.span() > 0 && matrix.strides[along] != 1 {
        let reason = format!("blocks of {dtype} need a stride of 1 along its rows or its columns");
        return Err(Error::Shape { argument, reason });
    }
    if (0..6).any(|axis| axis != along && matrix.shape[axis] > 1 && !whole(matrix.strides[axis])) {
        return Err(Error::Blocks { argument, dtype, what: "strides" });
    }
    Ok(())
}

fn check_ranges(desc: &GemmDesc) -> Result<()> {
    for (axis, range) in Axis::ALL.into_iter().zip(&desc.ranges) {
        let Some(range) = range else { continue };
        let described = match axis {
            Axis::K => Some(desc.matrices[0].shape[COLS]),
            Axis::M => Some(desc.results().shape[ROWS] / desc.used()),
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
