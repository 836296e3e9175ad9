//! `cargo xtask bench`.

mod chart;
mod cublas;
mod floor;
mod report;
mod sweep;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use pollster::block_on;
use wgemm::{AlgorithmDesc, Argument, Engine, EngineOptions, Preferences, Stopwatch};

pub use self::chart::chart;
use self::cublas::Cublas;
pub use self::report::Row;
pub use self::sweep::Sweep;
use crate::case::Case;
use crate::check;
use crate::device::DeviceFlags;
use crate::list::Listed;
use crate::oracle::Oracle;
use crate::timing::{self, LAP, ROUNDS};

#[derive(clap::Args)]
pub struct Flags {
    /// Also time cuBLAS; for quantized weights, its f16 product of that size
    #[arg(long, value_parser = ["cublas"])]
    vs: Option<String>,
    /// Also time the best candidate by measurement, searching for this many seconds a problem
    #[arg(long, value_name = "SECONDS", num_args = 0..=1, require_equals = true, default_missing_value = "10")]
    tune: Option<u16>,
    /// With --tune, print every candidate's time
    #[arg(long, requires = "tune")]
    all_algorithms: bool,
    /// Time that many random problems, and list them worst first by their distance from the floor
    #[arg(long, value_name = "COUNT[:SEED]")]
    pub sweep: Option<Sweep>,
    /// For a problem named NAME, take the bytes of A and B from NAME.a and NAME.b here, if they exist
    #[arg(long, value_name = "DIR")]
    data_from: Option<PathBuf>,
    /// Save the results as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Draw the results as a chart
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

struct Bench<'a> {
    engine: Engine,
    stopwatch: Stopwatch,
    cublas: Option<Cublas>,
    preferences: Preferences,
    flags: &'a Flags,
}

pub fn run(
    device: &DeviceFlags,
    preferences: Preferences,
    flags: &Flags,
    mut problems: Vec<Listed>,
    built_in: bool,
) -> Result<bool> {
    let engine = device.engine(EngineOptions::default())?;
    println!("{}", check::describe(engine.planner().capabilities()));
    let adapter = engine.planner().capabilities().name.clone();
    let cublas = flags.vs.as_ref().map(|_| Cublas::new(&adapter)).transpose()?;
    let bench = Bench { stopwatch: Stopwatch::new(&engine)?, engine, cublas, preferences, flags };
    if built_in && flags.sweep.is_none() {
        let shrinking = timing::shrink(&bench.engine, &bench.stopwatch, &mut problems, u64::MAX);
        if let shrunk @ 1.. = block_on(shrinking)? {
            println!(
                "{shrunk} problems were too large for this adapter, and run at the smaller sizes shown"
            );
        }
    }

    let progress = ProgressBar::new(problems.len() as u64)
        .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}")?);
    let table = report::Table::new(&problems, flags.tune.is_some(), bench.cublas.is_some());
    println!("\n{}", table.header());
    let (mut rows, mut all_right) = (Vec::new(), true);
    for listed in &problems {
        progress.set_message(listed.label());
        let line = match listed.case.as_ref().map(|case| bench.measure(listed, case)) {
            Err(reason) => format!("skipped: {listed}: {reason}"),
            Ok(Err(error)) => {
                all_right = false;
                format!("FAILED: {listed}: {error:#}")
            }
            Ok(Ok(row)) => {
                rows.push(row);
                table.line(&rows[rows.len() - 1])
            }
        };
        progress.suspend(|| println!("{line}"));
        progress.inc(1);
    }
    progress.finish_and_clear();
    if flags.sweep.is_some() {
        rows.sort_by(|a, b| b.over_floor().total_cmp(&a.over_floor()));
        print!("{}", report::worst_first(&rows));
    }
    print!("{}", report::summary(&rows));

    for (path, text) in [
        (&flags.json, serde_json::to_string_pretty(&rows)? + "\n"),
        (&flags.svg, chart(&adapter, &rows)),
    ] {
        if let Some(path) = path {
            std::fs::write(path, text)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    Ok(all_right && !rows.is_empty())
}

impl Bench<'_> {
    /// A file that is shorter than its operand repeats.
    fn oracle(&self, listed: &Listed, case: &Case) -> Result<Oracle> {
        let mut files = Vec::new();
        if let (Some(folder), Some(name)) = (&self.flags.data_from, &listed.name) {
            ensure!(folder.is_dir(), "{} is not a folder", folder.display());
            for (argument, extension) in [(Argument::A, "a"), (Argument::B, "b")] {
                let path = folder.join(format!("{name}.{extension}"));
                if path.exists() {
                    let unreadable = || format!("cannot read {}", path.display());
                    files.push((argument, std::fs::read(&path).with_context(unreadable)?));
                }
            }
        }
        Ok(Oracle::with_data(case, |argument, tensor| {
            for (_, bytes) in files.iter().filter(|(of, _)| *of == argument) {
                tensor
                    .bytes
                    .iter_mut()
                    .zip(bytes.iter().cycle())
                    .for_each(|(to, from)| *to = *from);
            }
        }))
    }

    fn measure(&self, listed: &Listed, case: &Case) -> Result<Row> {
        let (engine, desc) = (&self.engine, case.desc());
        // Untuned, even if an earlier line tuned the same problem.
        let chosen = engine.planner().outline(&desc, &self.preferences)?.algorithm();
        let oracle = self.stopwatch.keep_warm(|| self.oracle(listed, case))?;
        let verified = |algorithm: AlgorithmDesc| {
            self.stopwatch.keep_warm(|| {
                let plan = engine.plan_with(&desc, &self.preferences.algorithm(algorithm))?;
                block_on(timing::verified(engine, &oracle, &plan))
            })
        };
        let mut jobs = vec![verified(chosen)?];
        let tune = |seconds: u16| {
            engine.tune(&desc, &self.preferences, Duration::from_secs(seconds.into()))
        };
        let candidates = self.flags.tune.map(tune).transpose()?.unwrap_or_default();
        if let Some(best) = candidates.first().filter(|best| best.algorithm.id() != chosen.id()) {
            jobs.push(verified(best.algorithm)?);
        }

        self.stopwatch.warm(Duration::MAX)?;
        let times = self.stopwatch.time(
            &Vec::from_iter(jobs.iter().map(|(_, calls)| calls.as_slice())),
            LAP,
            ROUNDS,
        )?;
        let name = |algorithm: AlgorithmDesc| engine.planner().name(algorithm.id());
        let shown = if self.flags.all_algorithms { candidates.len() } else { 0 };
        Ok(Row {
            problem: listed.to_string(),
            name: listed.name.clone(),
            algorithm: name(chosen),
            scratch_bytes: chosen.scratch_size(),
            us: times[0],
            floor_us: floor::floor_us(engine.planner(), case)?,
            tuned_us: candidates.first().and(times.last().copied()),
            cublas_us: self
                .cublas
                .as_ref()
                .map(|cublas| cublas.time(&oracle))
                .transpose()?
                .flatten(),
            sizes: listed.sizes(),
            case: case.clone(),
            error: jobs[0].0,
            tuned_algorithm: candidates.first().map(|best| name(best.algorithm)),
            candidates: candidates[..shown]
                .iter()
                .map(|measured| (name(measured.algorithm), measured.time_us))
                .collect(),
        })
    }
}
