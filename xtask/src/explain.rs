//! `cargo xtask explain`.

use anyhow::Result;
use wgemm::catalog::Candidate;
use wgemm::{AlgorithmId, EngineOptions, Preferences};

use crate::device::{self, DeviceFlags};
use crate::list::Listed;

pub fn run(
    device: &DeviceFlags,
    preferences: Preferences,
    problems: &[Listed],
    wgsl: bool,
) -> Result<bool> {
    let engine = device.engine(EngineOptions::default())?;
    let planner = engine.planner();
    println!("{}", device::describe(&engine));
    for listed in problems {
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
        for Candidate { algorithm, estimate: e } in &ranking.candidates {
            print!(
                "{:>10.1} {:>8.1} {:>10.1} {:>10.1} {:>8.1} ",
                e.time_us, e.launch_us, e.compute_us, e.memory_us, e.stages_us
            );
            println!(
                "{:>8} {:>10}  {}",
                e.k0,
                algorithm.scratch_size(),
                planner.name(algorithm.id())
            );
        }
        println!("\nrejected:");
        for &(entry, reason) in &ranking.rejected {
            println!("  {}: {reason}", planner.name(AlgorithmId { entry, slices: 1, repacks: 0 }));
        }
        if wgsl {
            outline.shaders()?.iter().for_each(|shader| println!("\n{shader}"));
        }
    }
    Ok(true)
}
