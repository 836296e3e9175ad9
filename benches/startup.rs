//! From a ready engine to the first f16 `square` result: cold, and with saved kernels.
//!
//! A driver remembers what a process compiled, so each run has a process of its own, with the
//! drivers' disk caches off.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use xtask::oracle::Oracle;
use xtask::placed::Placed;

const BLOB: &str = "WGEMM_STARTUP_BLOB";

fn main() {
    if let Some(path) = std::env::var_os(BLOB) {
        return first_result(Path::new(&path));
    }
    let folder = tempfile::tempdir().unwrap();
    for round in 0..2 {
        // The first process of a round leaves its kernels for the second.
        for _ in 0..2 {
            let mut child = Command::new(std::env::current_exe().unwrap());
            child.env(BLOB, folder.path().join(round.to_string()));
            child.envs([("__GL_SHADER_DISK_CACHE", "0"), ("MESA_SHADER_CACHE_DISABLE", "true")]);
            assert!(child.status().unwrap().success());
        }
    }
}

#[allow(unsafe_code)]
fn first_result(blob: &Path) {
    let (engine, (_, case)) = (wgemm_benches::engine(), wgemm_benches::headline("f16").remove(0));
    let (runtime, oracle) = (engine.runtime(), Oracle::new(&case));
    let placed = Placed::new(&engine, &oracle, 0).unwrap();
    let wait = || {
        pollster::block_on(runtime.download::<u32>(placed.slice(wgemm::Argument::C).slice(..4)))
            .unwrap()
    };
    wait();

    let (saved, start) = (blob.exists(), Instant::now());
    if saved {
        // SAFETY: the process before this one wrote the file, in a folder of our own.
        unsafe { engine.load_kernels(&std::fs::read(blob).unwrap()) }.unwrap();
    }
    let plan = engine.plan(&case.desc()).unwrap();
    runtime.submit(|pass| plan.record(pass, &placed.args())).unwrap();
    wait();
    let elapsed = start.elapsed();

    placed.verify(&plan).unwrap();
    println!("{:>18}: {elapsed:.1?}", if saved { "with saved kernels" } else { "cold" });
    std::fs::write(blob, engine.save_kernels()).unwrap();
}
