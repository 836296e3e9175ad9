//! Commands that drive cargo: the tests, the packages and other targets.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::lavapipe;

/// The published crates, and their folders.
const CRATES: [(&str, &str); 5] = [
    ("wgemm-scratch", "crates/scratch"),
    ("wgemm-kernel", "crates/kernel"),
    ("wgemm-catalog", "crates/catalog"),
    ("wgemm-shaders", "shaders"),
    ("wgemm", "crates/gemm"),
];

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

pub fn target() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| root().join("target"), PathBuf::from)
}

pub fn cargo(args: &[&str]) -> Command {
    let mut command = Command::new("cargo");
    command.args(args).current_dir(root());
    command
}

pub fn require(command: &mut Command) -> Result<()> {
    ensure!(
        command.status().with_context(|| format!("cannot start {command:?}"))?.success(),
        "{command:?} failed"
    );
    Ok(())
}

/// The tests of cooperative matrices are marked ignored, and are included where they can run.
pub fn test(filters: &[String]) -> Result<bool> {
    if !lavapipe::has_adapter(std::env::var_os("WGEMM_REQUIRE_MATRICES").is_some()) {
        return lavapipe::rerun(&[&["test".into(), "--".into()], filters].concat());
    }
    let mut command = cargo(&["test", "--workspace", "--all-features", "--no-fail-fast", "--"]);
    if lavapipe::has_adapter(true) {
        command.arg("--include-ignored");
    } else {
        eprintln!(
            "This adapter has no cooperative matrices, so their tests are reported as ignored."
        );
    }
    Ok(command.args(filters).status()?.success())
}

pub fn cross() -> Result<bool> {
    for target in ["x86_64-pc-windows-msvc", "aarch64-apple-darwin", "wasm32-unknown-unknown"] {
        let packages = CRATES.iter().flat_map(|(name, _)| ["--package", name]);
        require(cargo(&["check", "--all-features", "--target", target]).args(packages))
            .with_context(|| {
                format!("it needs Rust's library for that target: `rustup target add {target}`")
            })?;
    }
    Ok(true)
}

/// Checks what is committed: once through its git URL, and once through the `.crate` files.
pub fn package() -> Result<bool> {
    if !lavapipe::has_adapter(false) {
        return lavapipe::rerun(&["package".into()]);
    }
    let (outside, version) = (tempfile::tempdir()?, env!("CARGO_PKG_VERSION"));
    require(cargo(&["package"]).args(CRATES.iter().flat_map(|(name, _)| ["--package", name])))?;
    let mut patches = String::from("[patch.crates-io]\n");
    for (name, _) in CRATES {
        let file = target().join(format!("package/{name}-{version}.crate"));
        require(Command::new("tar").arg("-xf").arg(file).current_dir(outside.path()))?;
        patches += &format!("{name} = {{ path = \"../{name}-{version}\" }}\n");
    }

    let git = format!("{{ git = \"file://{}\" }}", root().display().to_string().replace('\\', "/"));
    for (name, folder) in CRATES {
        let readme = fs::read_to_string(root().join(folder).join("README.md"))?;
        let program = readme
            .split("```rust")
            .nth(1)
            .and_then(|rest| rest.split("```").next())
            .context("a README has no program")?;
        let helpers = if program.contains("pollster::") { "pollster = \"1\"\n" } else { "" };
        for (source, dependency, patches) in
            [("git", git.clone(), ""), ("crate", format!("\"{version}\""), &*patches)]
        {
            let user = outside.path().join(format!("{name}-from-{source}"));
            fs::create_dir_all(user.join("src"))?;
            fs::write(user.join("src/main.rs"), program)?;
            let package =
                format!("[package]\nname = \"{name}-from-{source}\"\nedition = \"2024\"\n");
            fs::write(
                user.join("Cargo.toml"),
                format!("{package}[dependencies]\n{name} = {dependency}\n{helpers}{patches}"),
            )?;
            require(
                cargo(&["run", "--quiet"])
                    .current_dir(&user)
                    .env("CARGO_TARGET_DIR", target().join("outside")),
            )?;
            println!("{name} runs from {source}");
        }
    }
    Ok(true)
}
