//! Compiling a device's covering set with its back end's compiler.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::covering::{Covering, Kernel};
use crate::emit::Shader;
use crate::preset::Preset;
use crate::rigs::{self, msl, web, wine};

/// Writes the device's covering set.
fn emit(preset: Preset) -> Result<Vec<PathBuf>> {
    emit_kernels(preset, &Covering::of(preset)?.kernels)
}

/// Writes each kernel as the compiler gets it, under the rigs' folder, where a failure can be read.
fn emit_kernels<'a>(
    preset: Preset,
    kernels: impl IntoIterator<Item = &'a Kernel>,
) -> Result<Vec<PathBuf>> {
    let kernels = Vec::from_iter(kernels);
    let (capabilities, folder) =
        (preset.capabilities(), rigs::home().join(format!("kernels/{preset}")));
    _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder)?;
    println!("{} kernels for `--as={preset}`, in {}", kernels.len(), folder.display());
    let write = |kernel: &&Kernel| {
        let translated = Shader::new(&kernel.wgsl, "main", &capabilities).and_then(|it| it.file());
        let (extension, bytes) = translated.with_context(|| kernel.problem.clone())?;
        let path = folder.join(format!("{}.{extension}", kernel.name));
        std::fs::write(&path, bytes)?;
        Ok(path)
    };
    kernels.par_iter().map(write).collect()
}

/// Compiles files one by one, side by side, and prints each failure.
fn each(files: &[PathBuf], compile: impl Fn(&PathBuf) -> Result<()> + Sync) -> bool {
    let fails = |file: &&PathBuf| {
        compile(file).inspect_err(|error| println!("FAIL {}\n{error:#}", file.display())).is_err()
    };
    files.par_iter().filter(fails).count() == 0
}

/// Has one program compile all the files. It prints a line that starts with `ok` for each that did.
fn all(files: &[PathBuf], command: &mut Command) -> Result<bool> {
    let output = command.args(files).stderr(std::io::stderr()).output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let (compiled, rest): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with("ok "));
    rest.iter().for_each(|line| println!("{line}"));
    Ok(output.status.success() && compiled.len() == files.len())
}

pub fn spirv_val(presets: &[Preset]) -> Result<bool> {
    let program = rigs::install("vulkan")?.join("env/bin/spirv-val");
    let files = presets.iter().map(|&preset| emit(preset)).collect::<Result<Vec<_>>>()?.concat();
    // It stops at a module's first error. Under Vulkan's own rules that would always be naga's
    // layout decorations, so those rules are left to the validation layer.
    let validate = |file: &PathBuf| {
        let flags = ["--target-env", "spv1.6", "--relax-block-layout"];
        let output = Command::new(&program).args(flags).arg(file).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(())
    };
    Ok(each(&files, validate))
}

pub fn metal() -> Result<bool> {
    rigs::install("gxx")?;
    Ok(each(&emit(Preset::Apple)?, |file| msl::type_check(&std::fs::read_to_string(file)?)))
}

pub fn fxc() -> Result<bool> {
    let kernels = Covering::of(Preset::Dx12Fxc)?.kernels;
    // The check `wine` has FXC compile every entry.
    let files = emit_kernels(Preset::Dx12Fxc, kernels.iter().filter(|it| it.adds_a_line))?;
    let mut passed = all(&files, wine::program("hlslc.exe")?.arg("fxc"))?;
    for kernel in kernels {
        if breaks_mid_loop(&kernel.wgsl) {
            println!("FAIL {}: FXC may lose multiply-adds before a `break` mid-loop", kernel.name);
            passed = false;
        }
    }
    Ok(passed)
}

/// Whether anything follows an `if` that ends in `break`. FXC compiles that without complaint, and
/// only some kernels then go wrong.
fn breaks_mid_loop(wgsl: &str) -> bool {
    let lines = Vec::from_iter(wgsl.lines().map(str::trim));
    lines.windows(3).any(|lines| lines[0] == "break;" && lines[2] != "}")
}

pub fn dxc() -> Result<bool> {
    let kernels = Covering::of(Preset::Dx12Dxc)?.kernels;
    let files = emit_kernels(Preset::Dx12Dxc, kernels.iter().filter(|it| it.adds_a_line))?;
    all(&files, wine::program("hlslc.exe")?.arg("dxc"))
}

pub fn tint() -> Result<bool> {
    all(&emit(Preset::Web)?, &mut web::node("tint")?)
}
