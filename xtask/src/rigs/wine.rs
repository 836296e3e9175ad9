//! Windows programs under Wine: xtask on DX12, and Microsoft's shader compilers.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::{OUTER_RIG, Rig, cross_build, install, script};
use crate::project;

/// Runs xtask on wgpu's DX12 back end, with FXC. Wine has no shader model 6, which DXC needs.
pub fn xtask(args: &[String]) -> Result<bool> {
    let mut command = program("xtask.exe")?;
    command.env(OUTER_RIG, Rig::Wine.to_string());
    command.env("WGPU_BACKEND", "dx12").env("WGPU_DX12_COMPILER", "fxc");
    Ok(command.args(args).status()?.success())
}

/// A command that runs `xtask.exe` or `hlslc.exe`, with FXC and DXC 1.8 beside it.
pub fn program(name: &str) -> Result<Command> {
    install("wine")?;
    let mut cargo = project::cargo(&["build", "--package=xtask", "--package=hlslc", "--bins"]);
    cargo.env("RUSTC", install("rust")?.join("env/bin/rustc"));
    cargo.env("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER", install("mingw")?.join("link"));
    let built = cross_build(cargo, "x86_64-pc-windows-msvc", "rig")?;
    let compilers: [PathBuf; 2] = [
        install("node")?.join("node_modules/webgpu/dist/win32-x64/d3dcompiler_47.dll"),
        install("dxc")?.join("dxcompiler.dll"),
    ];
    for library in compilers {
        let beside = built.join(library.file_name().unwrap_or_default());
        if !beside.exists() {
            std::fs::copy(library, beside)?;
        }
    }
    let mut command = script("wine");
    command.arg(built.join(name));
    Ok(command)
}
