//! A benchmark's results as a bar chart in SVG.

use std::fmt::Write;

use super::Row;

const LEFT: f64 = 190.0;
const PLOT: f64 = 400.0;
const TOP: f64 = 44.0;
const STEP: f64 = 20.0;

/// One bar for each row, grouped by types: speed relative to cuBLAS if it was timed, else TFLOP/s.
pub fn chart(adapter: &str, rows: &[Row]) -> String {
    let relative = !rows.is_empty() && rows.iter().all(|row| row.cublas_us.is_some());
    let value = |row: &Row| {
        row.cublas_us
            .filter(|_| relative)
            .map_or(row.tflops(row.us), |cublas| f64::from(cublas / row.us))
    };
    let scale = PLOT / rows.iter().map(value).fold(f64::from(relative), f64::max);
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|row| std::cmp::Reverse(row.types()));

    let bottom = TOP + STEP * rows.len() as f64;
    let (width, height) = (LEFT + PLOT + 150.0, bottom + 24.0);
    let title = if relative { "speed as a multiple of cuBLAS's" } else { "TFLOP/s" };
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" width=\"{width}\" font-family=\"sans-serif\" font-size=\"12\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n\
         <text x=\"12\" y=\"24\" font-size=\"15\">wgemm on {}: {title}</text>\n",
        escape(adapter)
    );
    if relative {
        let x = LEFT + scale;
        _ = writeln!(
            svg,
            "<line x1=\"{x:.1}\" x2=\"{x:.1}\" y1=\"{}\" y2=\"{bottom}\" stroke=\"#BBB\"/>",
            TOP - 4.0
        );
        _ = writeln!(
            svg,
            "<text x=\"{x:.1}\" y=\"{}\" text-anchor=\"middle\" fill=\"#555\">cuBLAS</text>",
            bottom + 14.0
        );
    }
    let mut colours = ["#3B6EA5", "#D9822B", "#3F8F5B", "#8A5FB0"].into_iter().cycle();
    let groups = rows.chunk_by(|a, b| a.types() == b.types()).zip(&mut colours);
    for (i, (row, colour)) in
        groups.flat_map(|(group, colour)| group.iter().map(move |row| (row, colour))).enumerate()
    {
        let (top, length) = (TOP + STEP * i as f64, value(row) * scale);
        let (label, baseline) = (escape(row.name.as_ref().unwrap_or(&row.sizes)), top + 12.0);
        let speed =
            if relative { format!(" ({:.1} TFLOP/s)", row.tflops(row.us)) } else { String::new() };
        _ = writeln!(
            svg,
            "<text x=\"{}\" y=\"{baseline}\" text-anchor=\"end\">{label}, {}</text>\
             <rect x=\"{LEFT}\" y=\"{top}\" width=\"{length:.1}\" height=\"15\" fill=\"{colour}\"/>\
             <text x=\"{:.1}\" y=\"{baseline}\">{:.2}{speed}</text>",
            LEFT - 8.0,
            row.types(),
            LEFT + length + 6.0,
            value(row),
        );
    }
    svg + "</svg>\n"
}

fn escape(text: &str) -> String {
    text.replace(char::is_control, " ")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
