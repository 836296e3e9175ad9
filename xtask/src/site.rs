//! `cargo xtask web`: this crate built for WebGPU, with the page that runs it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{project, rigs};

const TARGET: &str = "wasm32-unknown-unknown";

#[derive(clap::Args)]
pub struct Flags {
    /// Write the page's static files here, and do not serve them
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The port to serve on
    #[arg(long, default_value_t = 8080, conflicts_with = "out")]
    port: u16,
}

pub fn run(flags: &Flags) -> Result<bool> {
    let folder = flags.out.clone().unwrap_or_else(|| project::target().join("site"));
    build("release", &std::path::absolute(&folder)?)?;
    if flags.out.is_none() {
        let mut server = file_serve::ServerBuilder::new(&folder);
        println!("Open http://localhost:{}/ in a browser. Ctrl-C stops the server.", flags.port);
        let served = server.hostname("localhost").port(flags.port).serve();
        served.with_context(|| format!("cannot serve on port {}: try `--port`", flags.port))?;
    }
    Ok(true)
}

/// Writes the page, `xtask.js` and its wasm into `folder`.
pub fn build(profile: &str, folder: &Path) -> Result<()> {
    build_wasm("xtask", profile, folder)?;
    for file in std::fs::read_dir(project::root().join("xtask/page"))? {
        let file = file?;
        std::fs::copy(file.path(), folder.join(file.file_name()))?;
    }
    // Node takes `.js` files for modules only where this says so.
    Ok(std::fs::write(folder.join("package.json"), r#"{ "type": "module" }"#)?)
}

/// Writes a package's library into `folder`, as wasm and the module that loads it.
pub fn build_wasm(package: &str, profile: &str, folder: &Path) -> Result<()> {
    let mut cargo =
        project::cargo(&["rustc", "--package", package, "--lib", "--crate-type=cdylib"]);
    if !has_target()? {
        let rust = rigs::install("rust").with_context(|| {
            format!("this needs Rust's library for the web: `rustup target add {TARGET}`")
        })?;
        cargo.env("RUSTC", rust.join("env/bin/rustc"));
    }
    let wasm = rigs::cross_build(cargo, TARGET, profile)?.join(package.replace('-', "_") + ".wasm");
    let mut glue = project::cargo(&["run", "--quiet", "--package=web-glue", "--"]);
    project::require(glue.arg(wasm).arg(folder))
}

fn has_target() -> Result<bool> {
    let asked =
        Command::new("rustc").args(["--print=target-libdir", "--target", TARGET]).output()?;
    Ok(Path::new(String::from_utf8(asked.stdout)?.trim()).exists())
}
