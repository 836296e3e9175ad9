//! Is a call sound? Kernels run without bounds checks, so everything here guards memory.

use std::ops::Range;

use arrayvec::ArrayVec;
use wgpu::{BufferSlice, BufferUsages};

use super::Outline;
use crate::describe::{Argument, Axis, GemmArgs, Given, Location, MAX_OPERANDS};
use crate::error::{Error, Result};
use crate::format::DType;
use crate::problem::{Extents, Problem, Source, View, is_empty};

/// In bytes.
pub const WIDEST_LOAD: u64 = 16;

/// The bits of a buffer that an operand spans.
struct Span<'a> {
    argument: Argument,
    buffer: &'a wgpu::Buffer,
    bits: Range<u64>,
    /// How its elements lie there; the scratch has none.
    elements: Option<(&'a View, &'a Extents)>,
}

/// `sum_ab` may list an input and the sizes again.
type Spans<'a> = ArrayVec<Span<'a>, { MAX_OPERANDS + 5 }>;

/// What a call's buffers must cover.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// These sizes of its ranged axes.
    Sizes([u64; 4]),
    /// The end of each range. An operand whose strides follow the sizes takes all of its slice instead.
    Ranges,
}

pub fn check(
    outline: &Outline,
    args: &GemmArgs<'_>,
    scratch: Option<BufferSlice<'_>>,
    reach: Reach,
) -> Result<()> {
    let product = &outline.product;
    if args.beta != 0.0 && !product.beta {
        return Err(Error::Undeclared { cause: format!("beta is {}", args.beta), option: "beta" });
    }
    let sized = |problem: &Problem| {
        if let Reach::Sizes(sizes) = reach { problem.sized(sizes) } else { problem.extents }
    };
    let extents = sized(product);
    let product = &*product.at(&extents);
    let sums = outline.sums.as_ref().map(|sums| (sums.at(&sized(sums)), sized(sums)));
    let views = || {
        let of_sums = sums.iter().flat_map(|(sums, its_extents)| {
            // `sum_ab` reads its input and any sizes even where the product is empty and reads nothing.
            let is_new = |view: &&View| {
                view.role == Argument::C
                    || (is_empty(&extents) && matches!(view.source, Source::Buffer(_)))
            };
            sums.views.iter().filter(is_new).map(move |view| (view, its_extents))
        });
        product.views.iter().map(|view| (view, &extents)).chain(of_sums)
    };

    for &(argument, _) in &args.others {
        if !views().any(|(view, _)| {
            [Source::Buffer(argument), Source::Host(argument)].contains(&view.source)
        }) {
            return Err(unexpected(product, argument));
        }
    }
    let mut spans = Spans::new();
    for (view, extents) in views() {
        check_operand(view, extents, args, reach, &mut spans)?;
    }
    if let Some(slice) = scratch {
        let bits = 8 * slice.offset()..8 * (slice.offset() + slice.size());
        spans.push(Span {
            argument: Argument::Scratch,
            buffer: slice.buffer(),
            bits,
            elements: None,
        });
    }

    for (i, span) in spans.iter().enumerate() {
        if !span.buffer.usage().contains(BufferUsages::STORAGE) {
            return Err(Error::Usage { argument: span.argument });
        }
        for other in spans[..i].iter().filter(|other| other.buffer == span.buffer) {
            check_neighbours(product, span, other)?;
        }
    }
    Ok(())
}

fn unexpected(product: &Problem, argument: Argument) -> Error {
    let has_operand = |&index: &usize| product.table(Argument::PostOp(index)).is_some();
    let operands = Vec::from_iter((0..product.post_ops.len()).filter(has_operand));
    match argument {
        Argument::PostOp(given) if !operands.is_empty() => Error::PostOpIndex { given, operands },
        _ => Error::Unexpected { argument, other_kind: false },
    }
}

/// The distance from the start of its buffer to an operand, in the units of its type. Saturating.
pub fn first_unit(location: &Location<'_>, dtype: DType) -> u64 {
    let offset = (location.offset >> dtype.block_len().ilog2()).saturating_mul(dtype.block_units());
    offset.saturating_add(dtype.units_in(location.slice.offset()))
}

/// Where the bytes of a slice end that a load of any width may reach.
pub fn usable_end(slice: BufferSlice<'_>) -> u64 {
    (slice.offset() + slice.size()) / WIDEST_LOAD * WIDEST_LOAD
}

/// The sizes of a call's ranged axes. One that is in a buffer counts as the end of its range.
pub fn sizes(outline: &Outline, args: &GemmArgs<'_>) -> Result<[u64; 4]> {
    let mut sizes = [0; 4];
    for axis in Axis::ALL {
        sizes[axis as usize] = match (&outline.ranges[axis as usize], args.sizes[axis as usize]) {
            (_, Some(size)) => check_size(outline, axis, size)?,
            (None, None) => 0,
            (Some(range), None) if outline.product.reads_size(axis) => *range.end(),
            (Some(_), None) => {
                let reason = "has a range, so each call must give it with `GemmArgs::size`".into();
                return Err(Error::Size { axis, reason });
            }
        };
    }
    Ok(sizes)
}

/// Gives back a size that the host gives, if it may.
#[inline]
pub fn check_size(outline: &Outline, axis: Axis, size: u64) -> Result<u64> {
    let Some(range) = &outline.ranges[axis as usize] else {
        return Err(Error::Undeclared {
            cause: format!("the call gives {axis:?}"),
            option: "range",
        });
    };
    let reason = match outline.granules[axis as usize] {
        _ if outline.product.reads_size(axis) => {
            "is read from a buffer, which each call gives with `GemmArgs::size_in`".into()
        }
        _ if !range.contains(&size) => format!("is {size}, outside its range {range:?}"),
        granule if granule == 1 || size.is_multiple_of(granule) => return Ok(size),
        granule => {
            format!("is {size}, which is not a whole number of groups or blocks of {granule}")
        }
    };
    Err(Error::Size { axis, reason })
}

/// Adds the span of an operand, unless it is empty or from the host.
fn check_operand<'a>(
    view: &'a View,
    extents: &'a Extents,
    args: &GemmArgs<'a>,
    reach: Reach,
    spans: &mut Spans<'a>,
) -> Result<()> {
    let (Source::Buffer(argument) | Source::Host(argument)) = view.source else { return Ok(()) };
    let dtype = view.dtype;
    let location = match (view.source, args.get(argument).ok_or(Error::Missing { argument })?) {
        (Source::Buffer(_), Given::Buffer(location)) => location,
        (Source::Host(_), Given::Scale(_)) => return Ok(()),
        (Source::Host(_), Given::ZeroPoint(value)) => {
            let fits =
                dtype.integer_range().is_some_and(|(least, most)| (least..=most).contains(&value));
            return if fits { Ok(()) } else { Err(Error::HostValue { argument, value, dtype }) };
        }
        _ => return Err(Error::Unexpected { argument, other_kind: true }),
    };
    let (slice, bits, length) = (location.slice, dtype.unit_bits(), view.span(extents));
    if length == 0 {
        return Ok(());
    }

    let align = bits.div_ceil(8);
    if !slice.offset().is_multiple_of(align) {
        return Err(Error::Offset { argument, offset: slice.offset(), align });
    }
    if !location.offset.is_multiple_of(dtype.block_len()) {
        return Err(Error::Blocks { argument, dtype, what: "offset" });
    }
    let first = first_unit(&location, dtype);
    let mut span = first.saturating_mul(bits)..first.saturating_add(length).saturating_mul(bits);
    if reach == Reach::Ranges && view.packing.is_some() {
        // It has at least the load in which it starts.
        span.end =
            (8 * usable_end(slice)).max((span.start | (8 * WIDEST_LOAD - 1)).saturating_add(1));
    }
    let needed = span.end.div_ceil(8) - slice.offset();
    if needed > slice.size() {
        return Err(Error::Short { argument, needed, available: slice.size() });
    }
    if view.aligned && !span.start.is_multiple_of(128) {
        return Err(Error::Undeclared {
            cause: format!("{argument} starts off a 16-byte boundary"),
            option: "unaligned",
        });
    }
    spans.push(Span {
        argument,
        buffer: slice.buffer(),
        bits: span,
        elements: Some((view, extents)),
    });
    Ok(())
}

/// Two operands in one buffer.
fn check_neighbours(problem: &Problem, first: &Span<'_>, second: &Span<'_>) -> Result<()> {
    let written = |span: &Span<'_>| problem.writes(span.argument);
    let (output, other) = if written(second) { (second, first) } else { (first, second) };
    if !written(output) {
        return Ok(());
    }
    let apart = output.bits.end <= other.bits.start || other.bits.end <= output.bits.start;
    let allowed = apart
        || output.elements.zip(other.elements).is_some_and(
            |((view, extents), (other_view, other_extents))| {
                let in_place = matches!(
                    (output.argument, other.argument),
                    (Argument::C, Argument::PostOp(_) | Argument::FunctionOperand(..))
                ) && !written(other)
                    && (view.dtype, view.strides, view.packing, &output.bits)
                        == (other_view.dtype, other_view.strides, other_view.packing, &other.bits);
                in_place
                    || view.interleaves_with(
                        output.bits.start,
                        extents,
                        (other_view, other.bits.start, other_extents),
                    )
            },
        );
    if !allowed {
        return Err(Error::Overlap { output: output.argument, other: other.argument });
    }
    if !written(other) && !problem.aliased {
        let cause = format!("{} is in the same buffer as {}", other.argument, output.argument);
        return Err(Error::Undeclared { cause, option: "aliased" });
    }
    Ok(())
}
