//! A benchmark's results, as a table and as JSON.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use crate::case::Case;
use crate::list::Listed;

#[derive(Serialize)]
pub struct Row {
    pub problem: String,
    pub name: Option<String>,
    pub algorithm: String,
    pub scratch_bytes: u64,
    pub us: f32,
    pub floor_us: f32,
    pub tuned_us: Option<f32>,
    pub cublas_us: Option<f32>,
    #[serde(skip)]
    pub sizes: String,
    #[serde(skip)]
    pub case: Case,
    /// Relative, in the Frobenius norm, against the reference.
    #[serde(skip)]
    pub error: f64,
    #[serde(skip)]
    pub tuned_algorithm: Option<String>,
    #[serde(skip)]
    pub candidates: Vec<(String, f32)>,
}

impl Row {
    pub fn tflops(&self, us: f32) -> f64 {
        self.case.flops() / f64::from(us) / 1e6
    }

    pub fn over_floor(&self) -> f32 {
        self.us / self.floor_us
    }

    /// One type where all three agree.
    pub fn types(&self) -> String {
        match self.case.matrices.map(|matrix| matrix.dtype()) {
            [a, b, c] if a == b && b == c => a.to_string(),
            [a, b, c] => format!("{a}:{b}:{c}"),
        }
    }
}

pub struct Table {
    name_width: usize,
    sizes_width: usize,
    tuned: bool,
    cublas: bool,
}

impl Table {
    pub fn new(problems: &[Listed], tuned: bool, cublas: bool) -> Self {
        let widest = |width: fn(&Listed) -> usize| problems.iter().map(width).fold(5, usize::max);
        let name_width =
            widest(|listed| listed.name.as_ref().map_or(0, |name| name.chars().count()));
        Self { name_width, sizes_width: widest(|listed| listed.sizes().len()), tuned, cublas }
    }

    pub fn header(&self) -> String {
        let cells = [
            "name",
            "sizes",
            "types",
            "µs",
            "TFLOP/s",
            "GB/s",
            "error",
            "cuBLAS µs",
            "ratio",
            "tuned µs",
            "scratch",
            "algorithm",
        ];
        self.format(cells.map(str::to_owned))
    }

    pub fn line(&self, row: &Row) -> String {
        let optional = |value: Option<f32>, digits: usize| {
            value.map_or("-".into(), |value| format!("{value:.digits$}"))
        };
        let tflops = row.tflops(row.us);
        let mut line = self.format([
            row.name.clone().unwrap_or_default(),
            row.sizes.clone(),
            row.types(),
            format!("{:.1}", row.us),
            format!("{tflops:.*}", if tflops < 1.0 { 4 } else { 1 }),
            format!("{:.1}", row.case.bytes() / f64::from(row.us) / 1e3),
            format!("{:.1e}", row.error),
            optional(row.cublas_us, 1),
            optional(row.cublas_us.map(|cublas| cublas / row.us), 2),
            optional(row.tuned_us, 1),
            row.scratch_bytes.to_string(),
            row.algorithm.clone(),
        ]);
        if let Some(tuned) = row.tuned_algorithm.as_ref().filter(|tuned| **tuned != row.algorithm) {
            _ = write!(line, " (tuned: {tuned})");
        }
        for (name, us) in &row.candidates {
            _ = write!(line, "\n    {us:>10.1}  {name}");
        }
        line
    }

    fn format(
        &self,
        [
            name,
            sizes,
            types,
            us,
            tflops,
            bandwidth,
            error,
            cublas,
            ratio,
            tuned,
            scratch,
            algorithm,
        ]: [String; 12],
    ) -> String {
        let Self { name_width, sizes_width, .. } = *self;
        let cublas = if self.cublas { format!(" {cublas:>10} {ratio:>6}") } else { String::new() };
        let tuned = if self.tuned { format!(" {tuned:>9}") } else { String::new() };
        format!(
            "{name:name_width$}  {sizes:sizes_width$}  {types:12} {us:>9} {tflops:>8} {bandwidth:>7} {error:>7}{cublas}{tuned} {scratch:>10}  {algorithm}"
        )
    }
}

/// The rows of a sweep, which are sorted, each with the line that replays it.
pub fn worst_first(rows: &[Row]) -> String {
    let mut text = format!("\n{:>7} {:>9} {:>9}  problem\n", "× floor", "µs", "floor µs");
    for row @ Row { us, floor_us, problem, algorithm, .. } in rows {
        let times = row.over_floor();
        _ = writeln!(text, "{times:>7.1} {us:>9.1} {floor_us:>9.1}  {problem} # {algorithm}");
    }
    let under = |times: f32| rows.iter().filter(|row| row.over_floor() < times).count();
    let counts =
        format!("{} take under 3 times their floor, and {} under 6", under(3.0), under(6.0));
    text + &format!("Of {} problems, {counts}\n", rows.len())
}

/// For each combination of types, the geometric mean and the least of each ratio.
pub fn summary(rows: &[Row]) -> String {
    let mut ratios: BTreeMap<_, Vec<f32>> = BTreeMap::new();
    for row in rows {
        for (what, time) in
            [("cuBLAS's time over ours", row.cublas_us), ("tuned time over untuned", row.tuned_us)]
        {
            ratios.entry((what, row.types())).or_default().extend(time.map(|time| time / row.us));
        }
    }
    let line = |((what, types), ratios): ((&str, String), Vec<f32>)| {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f32>() / ratios.len() as f32).exp();
        format!(
            "{types}, {what}: geometric mean {mean:.2}, least {:.2}\n",
            ratios.into_iter().fold(f32::INFINITY, f32::min)
        )
    };
    ratios.into_iter().filter(|(_, ratios)| ratios.len() > 1).map(line).collect()
}
