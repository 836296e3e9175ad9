//! A benchmark's results as a chart in SVG.

mod bars;
mod lines;

use super::Row;

const COLOURS: [&str; 6] = ["#3B6EA5", "#D9822B", "#3F8F5B", "#8A5FB0", "#B8423F", "#6B6B6B"];

/// What is drawn under a chart's title.
struct Drawing {
    elements: String,
    width: f64,
    height: f64,
}

/// What a chart shows of each row.
#[derive(Clone, Copy, PartialEq)]
enum Measure {
    AgainstCublas,
    Teraflops,
}

impl Measure {
    fn of(self, row: &Row) -> f64 {
        match (self, row.cublas_us) {
            (Self::AgainstCublas, Some(cublas_us)) => f64::from(cublas_us / row.us),
            _ => row.tflops(row.us),
        }
    }

    /// The end of an axis that holds all the rows, and cuBLAS if they are relative to it.
    fn largest(self, rows: &[Row]) -> f64 {
        rows.iter().map(|row| self.of(row)).fold(f64::from(self == Self::AgainstCublas), f64::max)
    }
}

/// Speed relative to cuBLAS if it was timed, else TFLOP/s. Problems that differ only in their types and
/// M are drawn as lines, and others as bars.
pub fn chart(adapter: &str, rows: &[Row]) -> String {
    let (measure, title) = match rows.iter().all(|row| row.cublas_us.is_some()) {
        true if !rows.is_empty() => (Measure::AgainstCublas, "speed as a multiple of cuBLAS's"),
        _ => (Measure::Teraflops, "TFLOP/s"),
    };
    let draw = if lines::suit(rows) { lines::draw } else { bars::draw };
    let Drawing { elements, width, height } = draw(rows, measure);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" width=\"{width}\" font-family=\"sans-serif\" font-size=\"12\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n\
         <text x=\"12\" y=\"24\" font-size=\"15\">wgemm on {}: {title}</text>\n\
         {elements}</svg>\n",
        escape(adapter)
    )
}

/// `anchor` says which part of the text is at `x`: its `start`, `middle` or `end`.
fn text([x, y]: [f64; 2], anchor: &str, content: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{}</text>\n", escape(content))
}

fn polyline(points: &[[f64; 2]], colour: &str, width: u32) -> String {
    let points = Vec::from_iter(points.iter().map(|[x, y]| format!("{x:.1},{y:.1}"))).join(" ");
    format!(
        "<polyline points=\"{points}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width}\"/>\n"
    )
}

fn escape(text: &str) -> String {
    text.replace(char::is_control, " ")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
