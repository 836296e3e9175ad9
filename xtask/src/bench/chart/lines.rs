//! Speed against the number of rows, with a line for each combination of types.

use std::collections::{BTreeMap, BTreeSet};

use super::{COLOURS, Drawing, Measure, Row, polyline, text};

const LEFT: f64 = 56.0;
const RIGHT: f64 = 576.0;
const TOP: f64 = 48.0;
const BOTTOM: f64 = 348.0;

/// Whether the problems have several values of M, and differ in no other size.
pub fn suit(rows: &[Row]) -> bool {
    let sizes = || rows.iter().map(|row| row.case.sizes());
    let others = BTreeSet::from_iter(sizes().map(|[batch, _, n, k]| [batch, n, k]));
    let points = BTreeSet::from_iter(rows.iter().map(|row| (row.types(), m_of(row))));
    others.len() == 1 && points.len() == rows.len() && values_of_m(rows).len() > 2
}

pub fn draw(rows: &[Row], measure: Measure) -> Drawing {
    let (all_m, largest) = (Vec::from_iter(values_of_m(rows)), measure.largest(rows));
    let [least, most] = [all_m[0], all_m[all_m.len() - 1]].map(|m| (m as f64).ln());
    let x = |m: u64| LEFT + (RIGHT - LEFT) * ((m as f64).ln() - least) / (most - least);
    let y = |value: f64| BOTTOM - (BOTTOM - TOP) * value / largest;

    let mut elements = text([(LEFT + RIGHT) / 2.0, BOTTOM + 36.0], "middle", "rows");
    for &m in &all_m {
        elements += &text([x(m), BOTTOM + 16.0], "middle", &m.to_string());
    }
    let step = (largest / 4.0).log2().floor().exp2();
    for value in (0..8).map(|i| step * f64::from(i)).filter(|&value| value <= largest) {
        let is_cublas = measure == Measure::AgainstCublas && value == 1.0;
        let colour = if is_cublas { "#888" } else { "#E4E4E4" };
        elements += &polyline(&[[LEFT, y(value)], [RIGHT, y(value)]], colour, 1);
        elements += &text([LEFT - 8.0, y(value) + 4.0], "end", &value.to_string());
    }

    let mut lines: BTreeMap<String, BTreeMap<u64, f64>> = BTreeMap::new();
    for row in rows {
        lines.entry(row.types()).or_default().insert(m_of(row), measure.of(row));
    }
    for ((types, values), (i, colour)) in lines.iter().zip(COLOURS.into_iter().cycle().enumerate())
    {
        let points = Vec::from_iter(values.iter().map(|(&m, &value)| [x(m), y(value)]));
        let key = TOP + 20.0 * i as f64;
        elements += &polyline(&points, colour, 2);
        elements += &polyline(&[[RIGHT + 24.0, key], [RIGHT + 44.0, key]], colour, 2);
        elements += &text([RIGHT + 50.0, key + 4.0], "start", types);
    }
    Drawing { elements, width: RIGHT + 164.0, height: BOTTOM + 48.0 }
}

/// An empty product is drawn as one row, since the axis is logarithmic.
fn m_of(row: &Row) -> u64 {
    row.case.sizes()[1].max(1)
}

fn values_of_m(rows: &[Row]) -> BTreeSet<u64> {
    rows.iter().map(m_of).collect()
}
