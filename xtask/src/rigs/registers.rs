//! `cargo xtask registers`: what Mesa's AMD and Intel compilers make of the chosen kernels.
//!
//! The real Vulkan driver runs over a kernel driver that does nothing, and logs each compile.

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;
use regex_lite::Regex;
use wgemm::{Engine, Preferences};

use super::{OUTER_RIG, install, script};
use crate::list::Listed;

/// Ends the driver's log of each plan, with the plan's name and problem.
const PLANNED: &str = "wgemm planned ";

/// By Mesa's names.
#[derive(ValueEnum, Clone, Copy, Debug, PartialEq)]
pub enum Gpu {
    /// Iris Xe
    Tgl,
    /// Arc A series
    Dg2,
    /// Arc 140V
    Lnl,
    /// Radeon RX 6800
    Navi21,
    /// Radeon RX 7900 XTX
    Navi31,
}

/// Starts xtask again with `args` on the GPU's driver, and reports on its log. It fails on a spill.
pub fn report(gpu: Gpu, args: &[String]) -> Result<bool> {
    install("mesa")?;
    let name = crate::cli::name_of(&gpu);
    let (driver, settings) = match gpu {
        Gpu::Navi21 | Gpu::Navi31 => (
            "radeon",
            [
                "LD_PRELOAD=libamdgpu_noop_drm_shim.so".into(),
                format!("AMDGPU_GPU_ID={name}"),
                "RADV_DEBUG=shaderstats,cs,ir".into(),
            ],
        ),
        Gpu::Tgl | Gpu::Dg2 | Gpu::Lnl => (
            "intel",
            [
                format!("LD_PRELOAD={}", install("intel")?.join("shim.so").display()),
                format!("INTEL_STUB_GPU_PLATFORM={name}"),
                "INTEL_DEBUG=cs".into(),
            ],
        ),
    };
    let output = script("in-tree")
        .env(OUTER_RIG, "registers")
        .env("VK_DRIVER_FILES", format!("/usr/share/vulkan/icd.d/{driver}_icd.json"))
        .env("MESA_SHADER_CACHE_DISABLE", "1")
        // Without this, wgpu compiles kernels of its own.
        .env("WGPU_VALIDATION_INDIRECT_CALL", "0")
        .args(settings)
        .arg(std::env::current_exe()?)
        .args(args)
        .output()?;
    let log = String::from_utf8_lossy(&output.stdout);
    ensure!(output.status.success(), "{}", log.lines().last().unwrap_or("planning failed"));
    summarise(&log, &name)
}

/// The part that runs on the driver.
pub fn plan_all(engine: &Engine, preferences: Preferences, problems: &[Listed]) -> Result<bool> {
    for listed in problems {
        let case = listed.case.as_ref().map_err(|why| anyhow!("{listed}: {why}"))?;
        let plan = engine.plan_with(&case.desc(), &preferences.own_scratch())?;
        eprintln!("{PLANNED}{} for {listed}", engine.planner().name(plan.algorithm().id()));
    }
    Ok(true)
}

/// A kernel is compiled once, so it is listed with the first plan that has it.
fn summarise(log: &str, gpu: &str) -> Result<bool> {
    // Intel's compiler gives every thread 128 registers, and narrows its SIMD width or spills to fit.
    let intel = Regex::new(r"(?m)^(SIMD\d+) shader: .* (\d+):\d+ spills:fills")?;
    let amd = Regex::new(
        r"(?ms)^(VGPRs: \d+)$.*?^Spilled SGPRs: (\d+)$.*?^Spilled VGPRs: (\d+)$.*?^Scratch size: (\d+)$",
    )?;
    let (mut kernels, mut spilling, mut start) = (0, 0, 0);
    for planned in Regex::new(&format!("{PLANNED}(.*)"))?.captures_iter(log) {
        let part = &log[start..planned.get(0).map_or(start, |all| all.end())];
        start += part.len();
        for kernel in intel.captures_iter(part).chain(amd.captures_iter(part)) {
            let spills = kernel.iter().skip(2).flatten().any(|count| count.as_str() != "0");
            println!(
                "{:<11} {:<7} {}",
                &kernel[1],
                if spills { "SPILLS" } else { "" },
                &planned[1]
            );
            (kernels, spilling) = (kernels + 1, spilling + usize::from(spills));
        }
    }
    println!("{spilling} of {kernels} kernels spill on {gpu}");
    Ok(kernels > 0 && spilling == 0)
}
