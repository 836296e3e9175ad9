//! Ways to run the other back ends on Linux, with no GPU. Their scripts are in `xtask/rigs/`.

pub mod msl;
pub mod registers;
pub mod validation;
pub mod web;
pub mod wine;

use std::fmt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::project;

/// Names the rig in a process that one started, so that failures print how to reproduce them.
pub const OUTER_RIG: &str = "WGEMM_ON";

#[derive(ValueEnum, Clone, Copy, Debug, PartialEq)]
pub enum Rig {
    /// Metal's source, compiled as C++ and run on the CPU under AddressSanitizer
    Msl,
    /// DX12 with FXC, on Wine and lavapipe
    Wine,
    /// WebGPU in Chromium, on SwiftShader
    Chromium,
    /// WebGPU through Dawn in Node, on lavapipe
    Dawn,
    /// Vulkan on lavapipe, under Khronos's validation layer
    Validation,
}

impl fmt::Display for Rig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::cli::name_of(self))
    }
}

/// A file of `xtask/rigs/`.
fn source(name: &str) -> PathBuf {
    project::root().join("xtask/rigs").join(name)
}

/// Where the rigs keep what they install and build.
pub fn home() -> PathBuf {
    project::target().join("rigs")
}

/// Runs a script of `xtask/rigs/`.
pub fn script(name: &str) -> Command {
    let mut command = Command::new("bash");
    command.arg(source(name)).env("WGEMM_RIGS", home());
    command
}

/// Installs a part that the script `install` knows, unless it is there, and gives its folder.
pub fn install(part: &str) -> Result<PathBuf> {
    ensure!(
        cfg!(all(target_os = "linux", target_arch = "x86_64")),
        "the rigs need Linux on x86-64; elsewhere, `cargo xtask verify` checks the real back end"
    );
    project::require(script("install").arg(part))
        .with_context(|| format!("cannot install {part}"))?;
    Ok(home().join(part))
}

/// Runs a command of cargo's that builds, for another target, and gives the folder of the results.
pub fn cross_build(mut cargo: Command, target: &str, profile: &str) -> Result<PathBuf> {
    let built = home().join("build");
    cargo.args(["--quiet", "--profile", profile, "--target", target, "--target-dir"]).arg(&built);
    eprintln!("building for {target}");
    project::require(&mut cargo)?;
    Ok(built.join(target).join(profile))
}
