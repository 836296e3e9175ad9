//! `--gated` and `--gate-layout`.

use wgemm::{Gate, GateLayout};

use super::post_ops::activation;
use super::problem::{Parsed, malformed, number};

pub const LAYOUTS: [(&str, GateLayout); 3] = [
    ("halves", GateLayout::Halves),
    ("interleaved", GateLayout::Interleaved),
    ("two", GateLayout::TwoMatrices),
];

/// An activation, `swiglu`, `geglu` or `clamped[:ALPHA:LIMIT]`.
pub fn gate(text: &str) -> Parsed<Gate> {
    Ok(match Vec::from_iter(text.split(':'))[..] {
        ["swiglu"] => Gate::SWIGLU,
        ["geglu"] => Gate::GEGLU,
        ["clamped"] => Gate::GPT_OSS,
        ["clamped", alpha, limit] => Gate::Clamped { alpha: number(alpha)?, limit: number(limit)? },
        ref parts => Gate::Plain(activation(parts)?),
    })
}

/// The same shapes, as if B had only as many columns as C.
pub fn with_half_of_b(shapes: &[Vec<u64>]) -> Parsed<Vec<Vec<u64>>> {
    let mut shapes = shapes.to_vec();
    match shapes[1].last_mut() {
        Some(columns) if columns.is_multiple_of(2) => *columns /= 2,
        _ => return malformed("a gated B needs an even number of columns"),
    }
    Ok(shapes)
}
