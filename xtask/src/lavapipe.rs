//! Setting up Mesa's software Vulkan driver on a machine with no adapter.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use wgemm::wgpu::Features;

use crate::{device, project};

/// Set in a process that was started again with the driver in place.
const RERUN: &str = "WGEMM_LAVAPIPE";

/// Whether the adapter that would be picked is there, with cooperative matrices if those are needed.
pub fn has_adapter(with_matrices: bool) -> bool {
    let matrices = Features::EXPERIMENTAL_COOPERATIVE_MATRIX;
    device::adapters().first().is_some_and(|adapter| {
        !with_matrices || device::recommended(adapter).required_features.contains(matrices)
    })
}

/// Sets up lavapipe and runs this program again with `args`, since drivers are found at start-up.
pub fn rerun(args: &[String]) -> Result<bool> {
    ensure!(
        std::env::var_os(RERUN).is_none(),
        "lavapipe is set up, but wgpu still finds no suitable adapter"
    );
    eprintln!("There is no suitable adapter, so this runs on lavapipe, Mesa's software driver.");
    let status = Command::new(std::env::current_exe()?)
        .args(args)
        .envs(install()?)
        .env(RERUN, "1")
        .status()?;
    Ok(status.success())
}

/// Returns the variables that lead to the driver.
fn install() -> Result<Vec<(&'static str, OsString)>> {
    ensure!(
        cfg!(target_os = "linux"),
        "install your GPU's driver: wgpu needs Vulkan, Metal or DX12"
    );
    let prefix = project::target().join("lavapipe");
    if !manifest(&prefix).exists() {
        let mut create = Command::new("micromamba");
        create
            .args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"])
            .arg(&prefix);
        match create.args(["mesa-lavapipe", "libvulkan-loader"]).stdout(std::io::stderr()).status()
        {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return from_debian().map(|()| Vec::new());
            }
            status => ensure!(status?.success(), "micromamba could not install mesa-lavapipe"),
        }
    }
    environment(&prefix)
}

/// The variables that lead to the lavapipe in a conda environment.
pub fn environment(prefix: &Path) -> Result<Vec<(&'static str, OsString)>> {
    let others = std::env::var_os("LD_LIBRARY_PATH")
        .into_iter()
        .flat_map(|paths| Vec::from_iter(std::env::split_paths(&paths)));
    let libraries = std::env::join_paths([prefix.join("lib")].into_iter().chain(others))?;
    // Checks spend far longer compiling kernels than running them, so LLVM is told not to optimise.
    Ok(vec![
        ("VK_DRIVER_FILES", manifest(prefix).into()),
        ("LD_LIBRARY_PATH", libraries),
        ("GALLIVM_PERF", "nopt".into()),
    ])
}

fn manifest(prefix: &Path) -> PathBuf {
    prefix.join(format!("share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH))
}

fn from_debian() -> Result<()> {
    const PACKAGES: [&str; 2] = ["mesa-vulkan-drivers", "libvulkan1"];
    let advice = || {
        format!(
            "install lavapipe: on Debian or Ubuntu, `sudo apt-get install {}`",
            PACKAGES.join(" ")
        )
    };
    if Command::new("id").arg("-u").output()?.stdout != b"0\n" {
        bail!(advice());
    }
    for args in
        [vec!["update"], [&["install", "--yes", "--no-install-recommends"][..], &PACKAGES].concat()]
    {
        let status = Command::new("apt-get")
            .args(args)
            .stdout(std::io::stderr())
            .status()
            .with_context(advice)?;
        ensure!(status.success(), advice());
    }
    Ok(())
}
