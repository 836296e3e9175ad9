//! `cargo xtask explain`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wgemm::catalog::Candidate;
use wgemm::{AlgorithmId, Outline, Planner, Preferences};

use crate::check;
use crate::emit::Shader;
use crate::list::Listed;

#[derive(clap::Args)]
pub struct Flags {
    /// Print the shaders too
    #[arg(long)]
    wgsl: bool,
    /// Print the shaders, with the file and line that each line comes from
    #[arg(long, conflicts_with = "wgsl")]
    trace: bool,
    /// Write each kernel into this folder, as the back end's compiler gets it
    #[arg(long, value_name = "DIR")]
    emit: Option<PathBuf>,
}

pub fn run(
    planner: &Planner,
    preferences: Preferences,
    problems: &[Listed],
    flags: &Flags,
) -> Result<bool> {
    println!("{}", check::describe(planner.capabilities()));
    for (index, listed) in problems.iter().enumerate() {
        println!("\n{listed}");
        let desc = match &listed.case {
            Ok(case) => case.desc(),
            Err(reason) => {
                println!("skipped: {reason}");
                continue;
            }
        };
        let (outline, ranking) =
            (planner.outline(&desc, &preferences)?, planner.rank(&desc, &preferences)?);
        println!("{outline}\n\nranking, in µs:");
        println!(
            "{:>10} {:>8} {:>10} {:>10} {:>8} {:>8} {:>10}  algorithm",
            "estimate", "launch", "compute", "memory", "stages", "k0", "scratch"
        );
        for Candidate { algorithm, estimate: e, .. } in &ranking.candidates {
            print!(
                "{:>10.1} {:>8.1} {:>10.1} {:>10.1} {:>8.1} ",
                e.time_us, e.launch_us, e.compute_us, e.memory_us, e.stages_us
            );
            let reservation = planner.reservation(&desc, algorithm.id());
            println!(
                "{:>8} {:>10}  {}{}",
                e.k0,
                algorithm.scratch_size(),
                planner.name(algorithm.id()),
                reservation.map_or(String::new(), |reason| format!("  (avoided: {reason})"))
            );
        }
        println!("\nrejected:");
        for &(entry, reason) in &ranking.rejected {
            println!("  {}: {reason}", planner.name(AlgorithmId { entry, slices: 1, repacks: 0 }));
        }
        if flags.wgsl || flags.trace {
            let shaders =
                if flags.trace { outline.traced_shaders()? } else { outline.shaders()? };
            shaders.iter().for_each(|shader| println!("\n{shader}"));
        }
        if let Some(folder) = &flags.emit {
            println!();
            emit(planner, &outline, folder, index)?;
        }
    }
    Ok(true)
}

/// Writes `PROBLEM-ALGORITHM-KERNEL.EXTENSION` for each kernel, counting both from 0.
fn emit(planner: &Planner, outline: &Outline, folder: &Path, problem: usize) -> Result<()> {
    let algorithm = planner.name(outline.algorithm().id());
    for (kernel, wgsl) in outline.shaders()?.iter().enumerate() {
        let (extension, bytes) = Shader::new(wgsl, "main", planner.capabilities())?.file()?;
        let path = folder.join(format!("{problem}-{algorithm}-{kernel}.{extension}"));
        std::fs::create_dir_all(folder)
            .and_then(|()| std::fs::write(&path, bytes))
            .with_context(|| format!("cannot write {}", path.display()))?;
        println!("wrote {}", path.display());
    }
    Ok(())
}
