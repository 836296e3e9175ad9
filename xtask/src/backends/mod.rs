//! `cargo xtask backends`: every back end's compiler on a covering set, and a short list on every rig.

mod compilers;
pub mod covering;

use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use clap::ValueEnum;

use crate::browser::Request;
use crate::cli::name_of;
use crate::preset::Preset;
use crate::project;
use crate::rigs::{self, Rig, registers::Gpu};

/// The devices whose covering sets go to spirv-val. `Nvidia` has the same kernels as `H200`.
const VULKAN: [Preset; 3] = [Preset::H200, Preset::Amd, Preset::Intel];

#[derive(ValueEnum, Clone, Copy, Debug, PartialEq)]
pub enum Check {
    /// Its SPIR-V is valid
    SpirvVal,
    /// Its MSL compiles against the stand-in for Apple's header
    Metal,
    /// FXC compiles its HLSL
    Fxc,
    /// DXC 1.8 does
    Dxc,
    /// Tint compiles its WGSL
    Tint,
    /// `verify --on=msl`, with Apple's kernels and with 16×16 matrices
    Msl,
    /// `verify --on=wine`
    Wine,
    /// `verify --on=chromium`, and errors reach somebody there
    Chromium,
    /// `verify --on=dawn`, likewise
    Dawn,
    /// The page of `cargo xtask web` and the web example work in Chromium, and the example is small
    Pages,
    /// `verify --on=validation`
    Validation,
    /// No default choice for the headline sizes spills on Mesa's AMD and Intel compilers
    Registers,
    /// actionlint accepts the GitHub workflow
    Workflow,
}

/// Runs the checks, or with none, all of them.
pub fn run(checks: &[Check]) -> Result<bool> {
    let mut report = Vec::new();
    for &check in if checks.is_empty() { Check::value_variants() } else { checks } {
        let name = name_of(&check);
        println!("\n== {name}");
        let start = Instant::now();
        let passed = check.run().unwrap_or_else(|error| {
            println!("error: {error:#}");
            false
        });
        report.push((name, passed, start.elapsed().as_secs()));
    }
    println!();
    for (name, passed, seconds) in &report {
        println!("{name:<12} {:<6} {seconds:>4} s", if *passed { "passed" } else { "FAILED" });
    }
    Ok(report.iter().all(|(_, passed, _)| *passed))
}

impl Check {
    fn run(self) -> Result<bool> {
        match self {
            Self::SpirvVal => compilers::spirv_val(&VULKAN),
            Self::Metal => compilers::metal(),
            Self::Fxc => compilers::fxc(),
            Self::Dxc => compilers::dxc(),
            Self::Tint => compilers::tint(),
            Self::Msl => Ok(short_lists(Rig::Msl)? & sixteen_by_sixteen()?),
            Self::Wine => short_lists(Rig::Wine),
            // SwiftShader compiles slowly, and Dawn has the same WGSL compiler.
            Self::Chromium => Ok(xtask(&["verify", "--on=chromium", &batch("entries.txt")])?
                & errors_reach_somebody(Rig::Chromium)?),
            Self::Dawn => Ok(short_lists(Rig::Dawn)? & errors_reach_somebody(Rig::Dawn)?),
            Self::Pages => rigs::web::visit_pages(),
            Self::Validation => xtask(&["verify", "--on=validation"]),
            Self::Registers => Gpu::value_variants().iter().try_fold(true, |passed, gpu| {
                let args = ["registers", &format!("--gpu={}", name_of(gpu)), &batch("spills.txt")];
                Ok(xtask(&args)? && passed)
            }),
            Self::Workflow => {
                let workflow = project::root().join(".github/workflows/ci.yml");
                let program = rigs::install("actionlint")?.join("env/bin/actionlint");
                Ok(Command::new(program).arg(workflow).status()?.success())
            }
        }
    }
}

/// The kernels on 16×16 matrices, which no other rig can run.
fn sixteen_by_sixteen() -> Result<bool> {
    let verify = |device: &str, entries: &str, problems: &str| {
        let words = ["verify --on=msl", device, entries, problems].map(str::split_whitespace);
        xtask(&Vec::from_iter(words.into_iter().flatten()))
    };
    let bare = "--wtag=ba --dt=f16,s8:s8:s32 20x304:304x72";
    let short_k = "--dt=f16 --wtag=ba 70x24:24x72";
    let guarded = "--data=wild --wtag=ba --dt=bf16:bf16:f32 20x304:304x72";
    let few =
        "--algorithm=matrix16-32x32x64,matrix16i-16x64x64,sliced16-16x64x256,shallow16-256x32x32";

    let mut passed = verify("--as=h200", &entries(&["matrix16", "sliced16"]), bare)?;
    passed &= verify("--as=h200", &entries(&["shallow16"]), short_k)?;
    passed &= verify("--as=h200", &entries(&["sliced16q"]), "--dt=f16:q4_k:f32 20x768:768x120")?;
    // Only tiles this deep take all four pieces of a block at once.
    let deep = "--algorithm=sliced16q-16x112x1024,matrix16-64x128x128";
    passed &= verify("--as=h200", deep, "--dt=f16:q6_k:f32 12x512:512x40")?;
    passed &= verify("--as=h200", few, guarded)?;
    // Where the driver may choose, the same kernel meets subgroups of either size.
    for device in ["--as=amd --subgroup-size=32", "--as=amd --subgroup-size=64"] {
        passed &= verify(device, few, &[bare, short_k, guarded].join(" --reset "))?;
    }
    Ok(passed)
}

fn errors_reach_somebody(rig: Rig) -> Result<bool> {
    rigs::web::run(rig, &Request::Errors)
}

/// The self-check, and then every entry that the rig's device has.
fn short_lists(rig: Rig) -> Result<bool> {
    let on = format!("--on={rig}");
    Ok(xtask(&["verify", &on])? & xtask(&["verify", &on, "--each-entry", &batch("entries.txt")])?)
}

/// The flag that names each entry that starts with one of `prefixes`.
fn entries(prefixes: &[&str]) -> String {
    let planner = Preset::H200.planner();
    let names = planner.entry_names().filter(|name| prefixes.iter().any(|it| name.starts_with(it)));
    format!("--algorithm={}", Vec::from_iter(names).join(","))
}

/// The flag that reads a list beside this file.
fn batch(list: &str) -> String {
    format!("--batch={}", project::root().join("xtask/src/backends").join(list).display())
}

fn xtask(args: &[&str]) -> Result<bool> {
    Ok(Command::new(std::env::current_exe()?).args(args).status()?.success())
}
