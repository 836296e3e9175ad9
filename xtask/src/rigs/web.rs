//! This crate built for WebGPU, and run in Chromium or on Dawn by `rigs/web.mts`.

use std::process::Command;

use anyhow::{Result, ensure};

use super::{Rig, home, install, source};
use crate::browser::{Request, Verify};
use crate::device::{DeviceFlags, Limits};
use crate::list::Listed;
use crate::verify::Job;
use crate::{lavapipe, project, site};

pub fn verify(rig: Rig, job: Job, device: &DeviceFlags) -> Result<bool> {
    ensure!(
        device.adapter.is_none() && device.rename.is_none() && device.profile.is_none(),
        "`{rig}` has one adapter, and takes no `--adapter`, `--rename` or `--profile`"
    );
    let Job { problems, scope, max_scratch, command } = job;
    let problems = problems.iter().map(Listed::line).collect();
    let (default_limits, excluded) = (device.limits == Limits::Default, device.exclude.clone());
    let request = Verify { problems, scope, max_scratch, command, default_limits, excluded };
    run(rig, &Request::Verify(request))
}

/// Has `browser::run` carry out a request.
pub fn run(rig: Rig, request: &Request) -> Result<bool> {
    let mut node = node(&rig.to_string())?;
    if rig == Rig::Chromium {
        install("chromium")?;
    }
    let site = tempfile::tempdir_in(home())?;
    site::build("rig", site.path())?;
    std::fs::write(site.path().join("request.json"), serde_json::to_string(request)?)?;
    Ok(node.arg(site.path()).status()?.success())
}

/// Visits the page and the example in Chromium. Screenshots stay in the rigs' folder `pages`.
pub fn visit_pages() -> Result<bool> {
    let (mut node, site) = (node("pages")?, home().join("pages"));
    install("chromium")?;
    site::build("rig", &site)?;
    let example = site.join("example");
    site::build_wasm("web-example", "small", &example)?;
    std::fs::copy(project::root().join("examples/web/index.html"), example.join("index.html"))?;
    // SwiftShader would take many minutes over the whole lists.
    Ok(node.arg(site).arg("2").status()?.success())
}

/// `web.mts` with one of its commands, on lavapipe where that needs a driver.
pub fn node(command: &str) -> Result<Command> {
    let packages = install("node")?;
    let mut node = Command::new(packages.join("env/bin/node"));
    node.arg(source("web.mts")).arg(command).env("NODE_PATH", packages.join("node_modules"));
    if matches!(command, "dawn" | "tint") {
        node.envs(lavapipe::environment(&install("vulkan")?.join("env"))?);
    }
    Ok(node)
}
