//! xtask on lavapipe, under Khronos's validation layer. It checks the SPIR-V, the API's use and the
//! barriers between dispatches.

use std::process::Command;

use anyhow::{Result, ensure};
use regex_lite::Regex;

use super::{OUTER_RIG, Rig, install};
use crate::lavapipe;

const SETTINGS: [(&str, &str); 9] = [
    ("WGPU_BACKEND", "vulkan"),
    ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
    ("VK_LAYER_VALIDATE_SYNC", "1"),
    ("VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "1"),
    // Report every message, even one that repeats or was seen in an earlier run.
    ("VK_LAYER_ENABLE_MESSAGE_LIMIT", "0"),
    ("VK_LAYER_CHECK_SHADERS_CACHING", "0"),
    ("VK_LAYER_DEBUG_ACTION", "VK_DBG_LAYER_ACTION_LOG_MSG"),
    // The layer announces itself at the level `info`.
    ("VK_LAYER_REPORT_FLAGS", "error,info"),
    // naga puts layout decorations on workgroup, private and function types.
    ("VK_LAYER_MESSAGE_ID_FILTER", "VUID-StandaloneSpirv-None-10684"),
];

/// Runs xtask with `args`. It fails if that fails, or if the layer reports an error.
pub fn xtask(args: &[String]) -> Result<bool> {
    let prefix = install("vulkan")?.join("env");
    let output = Command::new(std::env::current_exe()?)
        .args(args)
        .envs(lavapipe::environment(&prefix)?)
        .envs(SETTINGS)
        .env("VK_LAYER_PATH", prefix.join("share/vulkan/explicit_layer.d"))
        .env(OUTER_RIG, Rig::Validation.to_string())
        .stderr(std::io::stderr())
        .output()?;

    // The layer writes to standard output too. Its notices end with the instance.
    let text = String::from_utf8_lossy(&output.stdout);
    let notice = Regex::new(r"(?s)Validation Information: \[.*?\] VkInstance \w+\s*")?;
    let errors = text.matches("Validation Error: [").count();
    println!("the validation layer reported {errors} errors");
    print!("{}", notice.replace_all(&text, ""));
    // Vulkan's loader goes on without a layer that it cannot load.
    ensure!(notice.is_match(&text), "the validation layer did not run");
    Ok(output.status.success() && errors == 0)
}
