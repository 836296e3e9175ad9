#![doc = include_str!("../README.md")]
#![no_std]
#![allow(clippy::needless_doctest_main, reason = "the README shows a whole program")]

/// Every file, as its path under `wgsl/` and its text.
pub static FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The text of the file with this path.
///
/// ```
/// assert!(wgemm_shaders::file("gemm.wgsl").is_some_and(|text| text.contains("fn run")));
/// ```
pub fn file(path: &str) -> Option<&'static str> {
    FILES.iter().find(|(name, _)| *name == path).map(|(_, text)| *text)
}
