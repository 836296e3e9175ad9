//! From flags and shapes to a case.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::str::FromStr;

use wgemm::{Argument, Axis, DType, GateLayout, Math, Matrix, Of, Sums};

use super::{attributes, gating, grouping, post_ops};
use crate::case::{Case, Data, gate_of, shape};
use crate::grouping::Grouping;

/// The bytes before an operand are allocated and filled too.
const MAX_OFFSET: u64 = 1 << 28;

pub enum Fault {
    /// It is not the syntax.
    Malformed(String),
    /// It asks for something that wgemm does not have.
    Lacking(String),
}

pub type Parsed<T> = Result<T, Fault>;

/// A fault, and the flag that has it.
type Blamed<T> = Result<T, (Option<&'static str>, Fault)>;

pub fn malformed<T>(why: impl Into<String>) -> Parsed<T> {
    Err(Fault::Malformed(why.into()))
}

pub fn lacking<T>(what: impl std::fmt::Display) -> Parsed<T> {
    Err(Fault::Lacking(format!("wgemm has no {what}")))
}

struct Flags<'a>(&'a BTreeMap<String, String>);

impl Flags<'_> {
    fn read<T>(
        &self,
        flag: &'static str,
        parse: impl FnOnce(&str) -> Parsed<T>,
    ) -> Blamed<Option<T>> {
        self.0.get(flag).map(|value| parse(value).map_err(|fault| (Some(flag), fault))).transpose()
    }

    /// Any routes or groups, and the count of the latter.
    fn grouping(&self) -> Blamed<(Option<Grouping>, Option<u64>)> {
        let used = self.read("routed", number::<NonZeroU64>)?.map(NonZeroU64::get);
        let weights = self.read("route-weights", |text| match used {
            Some(_) => dtype(text),
            None => malformed("it needs --routed"),
        })?;
        let grouped = self.read("grouped", |text| match used {
            Some(_) => malformed("a product is routed or grouped, and not both"),
            None => grouping::grouped(text),
        })?;
        let (grouped, count) = grouped.unzip();
        Ok((used.map(|used| Grouping::Routed { used, weights }).or(grouped), count))
    }
}

/// The shapes of A, B and C, and that of the results which the post-ops see.
fn all_shapes(
    given: &[Vec<u64>],
    grouping: Option<&Grouping>,
    groups: Option<u64>,
    has_pairs: bool,
) -> Parsed<([Vec<u64>; 3], Vec<u64>)> {
    let ungated = if has_pairs { gating::with_half_of_b(given)? } else { given.to_vec() };
    let ([a, _, c], results) = match grouping {
        Some(grouping) => grouping::shapes(&ungated, grouping, groups)?,
        None => with_output(&ungated).map(|shapes| (shapes.clone(), shapes[2].clone()))?,
    };
    Ok(([a, given[1].clone(), c], results))
}

pub fn build(flags: &BTreeMap<String, String>, shapes: &[Vec<u64>]) -> Blamed<Case> {
    let flags = Flags(flags);
    let (grouping, groups) = flags.grouping()?;
    let layout = flags.read("gate-layout", |text| choice(text, &gating::LAYOUTS))?;
    let gating =
        flags.read("gated", gating::gate)?.map(|gate| (gate, layout.unwrap_or(GateLayout::Halves)));
    let has_pairs = gating.is_some_and(|(_, layout)| layout != GateLayout::TwoMatrices);
    let (shapes, results) =
        all_shapes(shapes, grouping.as_ref(), groups, has_pairs).map_err(|fault| (None, fault))?;
    let types = flags.read("dt", |text| three(text, dtype))?.unwrap_or([DType::F32; 3]);
    let strides = flags
        .read("strides", |text| {
            let parts = three(text, |part| Ok(part.to_owned()))?;
            let [a, b, c] = [0, 1, 2].map(|i| strides(&parts[i], shapes[i].len()));
            Ok([a?, b?, c?])
        })?
        .unwrap_or_default();
    let mut matrices = [0, 1, 2].map(|i| Matrix::new(types[i], &shapes[i]));
    for (i, flag) in ["stag", "wtag", "dtag"].into_iter().enumerate() {
        matrices[i] = match &strides[i] {
            Some(strides) => Matrix::strided(types[i], &shapes[i], strides),
            // Blocks run along K unless a tag says otherwise.
            None if i == 1
                && types[i].block_len() > 1
                && flags.0.get(flag).is_none_or(|tag| tag == "any") =>
            {
                let mut stored = shapes[i].clone();
                stored.swap(shapes[i].len() - 2, shapes[i].len() - 1);
                Matrix::new(types[i], stored).transposed()
            }
            None => {
                flags.read(flag, |tag| tagged(types[i], &shapes[i], tag))?.unwrap_or(matrices[i])
            }
        };
    }

    let mut case = Case { grouping, gating, ..Case::new(matrices) };
    let kinds = [
        ("attr-scales", Argument::Scale as fn(Of) -> Argument),
        ("attr-zero-points", Argument::ZeroPoint),
        ("attr-offsets", Argument::Offset),
    ];
    for (flag, kind) in kinds {
        let tables = flags.read(flag, |text| attributes::tables(text, &shapes, kind))?;
        case.tables.extend(tables.into_iter().flatten());
    }
    case.computes_scales =
        flags.0.get("attr-scales").is_some_and(|it| attributes::computes_scales(it));
    if let Some(dtype) = flags
        .read("bia-dt", |text| if text == "undef" { Ok(None) } else { dtype(text).map(Some) })?
        .flatten()
    {
        let mask = flags.read("bia_mask", number)?.unwrap_or(2);
        let sums = [&results[..results.len() - 1], &[shape(&matrices[1])[5]]].concat();
        case.tables.push((
            Argument::Bias,
            Matrix::new(dtype, attributes::masked(&sums, mask)).into(),
            None,
        ));
    }
    let stored = if case.picks_matrices() { &results[results.len() - 2..] } else { &results };
    case.post_ops = flags
        .read("attr-post-ops", |text| post_ops::chain(text, &results, stored))?
        .unwrap_or_default();
    if case.picks_matrices() && results.len() < shapes[1].len() {
        grouping::add_stack_axis(&mut case);
    }

    // These modes permit narrowing, and require none. f16 has less range than bf16 and tf32 promise.
    let narrowing =
        [("strict", false), ("tf32", false), ("bf16", false), ("f16", true), ("any", true)];
    let narrows = flags
        .read("attr-fpmath", |text| choice(text.split(':').next().unwrap_or(text), &narrowing))?;
    let math = flags.read("math", |text| {
        choice(text, &[("strict", Math::Strict), ("split", Math::Split), ("int8", Math::Int8)])
    })?;
    case.math = if narrows == Some(true) { Math::F16 } else { math.unwrap_or_default() };
    case.alpha = flags.read("alpha", number)?;
    case.beta = flags.read("beta", number)?.unwrap_or(0.0);
    case.sums = flags
        .read("sum-ab", |text| choice(text, &[("a", Sums::RowsOfA), ("b", Sums::ColumnsOfB)]))?;
    case.offsets = flags.read("offsets", |text| three(text, offset))?.unwrap_or_default();
    let switch = |flag| flags.read(flag, |text| choice(text, &[("true", true), ("false", false)]));
    case.one_buffer = switch("one-buffer")? == Some(true);
    case.permutes = switch("permutation")? == Some(true);
    case.invariant = switch("invariant")? == Some(true);
    let data = [("ordinary", Data::Ordinary), ("wild", Data::Wild), ("softmax", Data::Softmax)];
    case.data = flags.read("data", |text| choice(text, &data))?.unwrap_or_default();
    flags.read("table-strides", |text| set_table_strides(&mut case, text))?;
    flags.read("range", |text| add_ranges(&mut case, text))?;
    let multiples = flags.read("following", |text| three(text, number::<u64>))?.unwrap_or_default();
    case.following = multiples.map(|multiple| Some(multiple).filter(|&it| it > 0));
    flags.read("runtime_dims_masks", |text| add_runtime_sizes(&mut case, text))?;
    Ok(case)
}

/// A mask for A and one for B, whose bits are the axes that a call gives. Each becomes a range of one size.
/// Of the batch axes, only the first can have a range.
fn add_runtime_sizes(case: &mut Case, text: &str) -> Parsed<()> {
    let (of_a, of_b) = text.split_once(':').unwrap_or((text, "0"));
    let (of_a, of_b): (u64, u64) = (number(of_a)?, number(of_b)?);
    let batch_axes = case.matrices[2].shape().len() - 2;
    let [rows, columns] = [1 << batch_axes, 2 << batch_axes];
    let given = [
        (Axis::Batch, (of_a | of_b) & u64::from(batch_axes > 0)),
        (Axis::M, of_a & rows),
        (Axis::N, of_b & columns),
        (Axis::K, of_a & columns | of_b & rows),
    ];
    for (axis, bits) in given {
        if bits != 0 && case.ranges.iter().all(|(ranged, _)| *ranged != axis) {
            case.ranges.push((axis, case.size(axis)));
        }
    }
    Ok(())
}

fn offset(text: &str) -> Parsed<u64> {
    match number(text)? {
        offset @ ..=MAX_OFFSET => Ok(offset),
        _ => malformed(format!("an offset may be at most {MAX_OFFSET}")),
    }
}

/// `AXIS:LEAST[:buffer]`, joined by `+`. The last one for an axis counts.
fn add_ranges(case: &mut Case, text: &str) -> Parsed<()> {
    let axes = [("batch", Axis::Batch), ("m", Axis::M), ("n", Axis::N), ("k", Axis::K)];
    for part in text.split('+').filter(|part| !part.is_empty()) {
        let in_buffer = part.strip_suffix(":buffer");
        let Some((axis, least)) = in_buffer.unwrap_or(part).split_once(':') else {
            return malformed(format!("`{part}` is not an axis and its least size, such as M:1"));
        };
        let (axis, least) = (choice(axis, &axes)?, number(least)?);
        if axis == Axis::Batch && case.matrices[2].shape().len() == 2 {
            return malformed("the problem has no batch");
        } else if least > case.size(axis) {
            return malformed(format!("the problem's {axis:?} is only {}", case.size(axis)));
        }
        case.ranges.retain(|(other, _)| *other != axis);
        case.ranges.push((axis, least));
        case.sizes_in_buffers.retain(|other| *other != axis);
        case.sizes_in_buffers.extend(in_buffer.map(|_| axis));
    }
    Ok(())
}

/// Strides for each operand after C, joined by colons. Those that are left empty stay as they are.
fn set_table_strides(case: &mut Case, text: &str) -> Parsed<()> {
    let (desc, rank) =
        (case.desc(), case.matrices.iter().map(|it| it.shape().len()).fold(2, usize::max));
    let tables = Vec::from_iter(
        desc.operands()
            .skip(3)
            .filter(|&(it, _)| gate_of(it) == it && !matches!(it, Argument::Size(_))),
    );
    if text.split(':').count() != tables.len() {
        return malformed(format!("the problem has {} operands after C", tables.len()));
    }
    for ((argument, table), part) in tables.into_iter().zip(text.split(':')) {
        if let Some(strides) = strides(part, rank)? {
            let (dtype, extents) = (table.matrix().dtype(), shape(&table.matrix()));
            case.set_matrix(argument, Matrix::strided(dtype, &extents[6 - rank..], strides));
        }
    }
    Ok(())
}

fn with_output(shapes: &[Vec<u64>]) -> Parsed<[Vec<u64>; 3]> {
    let (a, b, rank) = (&shapes[0], &shapes[1], shapes[0].len());
    if rank < 2 || shapes.iter().any(|shape| shape.len() != rank) {
        return malformed("its matrices need the same number of axes, and at least two");
    }
    if a[rank - 1] != b[rank - 2] {
        return malformed(format!("A has {} columns, but B has {} rows", a[rank - 1], b[rank - 2]));
    }
    let batch = (0..rank - 2).map(|axis| if a[axis] == 1 { b[axis] } else { a[axis] });
    let c =
        shapes.get(2).cloned().unwrap_or_else(|| batch.chain([a[rank - 2], b[rank - 1]]).collect());
    let broadcasts =
        |input: &Vec<u64>| (0..rank - 2).all(|axis| [1, c[axis]].contains(&input[axis]));
    if !broadcasts(a) || !broadcasts(b) || c[rank - 2..] != [a[rank - 2], b[rank - 1]] {
        return malformed("its shapes do not broadcast to one C");
    }
    if rank > 6 { lacking("more than four batch axes") } else { Ok([a.clone(), b.clone(), c]) }
}

pub fn dtype(name: &str) -> Parsed<DType> {
    match DType::ALL.iter().find(|dtype| dtype.name() == name) {
        Some(&dtype) => Ok(dtype),
        None if ["f64", "tf32", "f4_e3m0"].contains(&name) => lacking(format!("type {name}")),
        None => malformed(format!("`{name}` is not a type")),
    }
}

pub fn number<T: FromStr>(text: &str) -> Parsed<T> {
    text.trim_end_matches('*')
        .parse()
        .or_else(|_| malformed(format!("`{text}` is not a number that fits here")))
}

fn choice<T: Copy>(text: &str, options: &[(&str, T)]) -> Parsed<T> {
    let names = || Vec::from_iter(options.iter().map(|(name, _)| *name)).join(", ");
    options
        .iter()
        .find(|(name, _)| *name == text)
        .map_or_else(|| malformed(format!("it must be one of {}", names())), |found| Ok(found.1))
}

/// Values for A, B and C, or one for all.
fn three<T>(text: &str, parse: impl Fn(&str) -> Parsed<T>) -> Parsed<[T; 3]> {
    match Vec::from_iter(text.split(':'))[..] {
        [all] => Ok([parse(all)?, parse(all)?, parse(all)?]),
        [a, b, c] => Ok([parse(a)?, parse(b)?, parse(c)?]),
        _ => malformed("it takes one value, or three joined by colons"),
    }
}

fn strides(text: &str, rank: usize) -> Parsed<Option<Vec<u64>>> {
    match text.split('x').count() {
        _ if text.is_empty() => Ok(None),
        count if count != rank => malformed(format!("`{text}` does not have {rank} axes")),
        _ => text.split('x').map(number).collect::<Parsed<_>>().map(Some),
    }
}

/// A dense matrix whose axes the tag lists from the outermost in. `x` is all those not named.
pub fn tagged(dtype: DType, shape: &[u64], tag: &str) -> Parsed<Matrix> {
    if tag.contains(|c: char| c.is_ascii_digit()) {
        return lacking(format!("blocked layout {tag}"));
    }
    // benchdnn calls an operand "grouped" if it has a row for each of C's.
    let (tag, letters) =
        (if ["any", "grouped"].contains(&tag) { "x" } else { tag }, &"abcdef"[..shape.len()]);
    let order = tag.replace('x', &letters.replace(|letter| tag.contains(letter), ""));
    if order.len() != shape.len() || !letters.chars().all(|letter| order.contains(letter)) {
        return malformed(format!("`{tag}` is not an order of the axes {letters}"));
    }
    let (mut strides, mut stride) = (vec![0; shape.len()], 1u64);
    for axis in order.bytes().rev().map(|letter| usize::from(letter - b'a')) {
        strides[axis] = stride;
        stride = stride.saturating_mul(shape[axis]);
    }
    Ok(Matrix::strided(dtype, shape, strides))
}
