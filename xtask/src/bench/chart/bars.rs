//! One bar for each problem, grouped by types.

use super::{COLOURS, Drawing, Measure, Row, polyline, text};

const LEFT: f64 = 190.0;
const PLOT: f64 = 400.0;
const TOP: f64 = 44.0;
const STEP: f64 = 20.0;

pub fn draw(rows: &[Row], measure: Measure) -> Drawing {
    let (scale, bottom) = (PLOT / measure.largest(rows), TOP + STEP * rows.len() as f64);
    let mut elements = String::new();
    if measure == Measure::AgainstCublas {
        elements += &polyline(&[[LEFT + scale, TOP - 4.0], [LEFT + scale, bottom]], "#BBB", 1);
        elements += &text([LEFT + scale, bottom + 14.0], "middle", "cuBLAS");
    }

    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|row| std::cmp::Reverse(row.types()));
    let groups = rows.chunk_by(|a, b| a.types() == b.types()).zip(COLOURS.into_iter().cycle());
    let coloured = groups.flat_map(|(group, colour)| group.iter().map(move |row| (row, colour)));
    for (i, (row, colour)) in coloured.enumerate() {
        let (top, length) = (TOP + STEP * i as f64, measure.of(row) * scale);
        let label = format!("{}, {}", row.name.as_ref().unwrap_or(&row.sizes), row.types());
        let mut value = format!("{:.2}", measure.of(row));
        if measure == Measure::AgainstCublas {
            value += &format!(" ({:.1} TFLOP/s)", row.tflops(row.us));
        }
        elements += &text([LEFT - 8.0, top + 12.0], "end", &label);
        elements += &format!(
            "<rect x=\"{LEFT}\" y=\"{top}\" width=\"{length:.1}\" height=\"15\" fill=\"{colour}\"/>\n"
        );
        elements += &text([LEFT + length + 6.0, top + 12.0], "start", &value);
    }
    Drawing { elements, width: LEFT + PLOT + 150.0, height: bottom + 24.0 }
}
