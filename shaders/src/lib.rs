#![doc = include_str!("../README.md")]
#![no_std]
#![allow(clippy::needless_doctest_main, reason = "the README shows a whole program")]

macro_rules! files {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../wgsl/", $name)))),*]
    };
}

/// Every file, as its path under `wgsl/` and its text.
pub const FILES: &[(&str, &str)] = files![
    "binding.wgsl",
    "blocks.wgsl",
    "decoder.wgsl",
    "epilogue.wgsl",
    "gemm.wgsl",
    "integer.wgsl",
    "interface.wgsl",
    "loader.wgsl",
    "loops/held.wgsl",
    "loops/matrices.wgsl",
    "loops/plain.wgsl",
    "loops/reduce.wgsl",
    "loops/registers.wgsl",
    "loops/rows.wgsl",
    "loops/slabs.wgsl",
    "loops/tiled.wgsl",
    "output.wgsl",
    "post_ops.wgsl",
    "scheduler.wgsl",
    "side.wgsl",
    "stages/prepare.wgsl",
    "stages/repack.wgsl",
    "stages/split.wgsl",
    "stages/words.wgsl",
    "stretch.wgsl",
    "sums.wgsl",
    "types.wgsl",
];

/// The text of the file with this path.
///
/// ```
/// assert!(wgemm_shaders::file("gemm.wgsl").is_some_and(|text| text.contains("fn main")));
/// ```
pub fn file(path: &str) -> Option<&'static str> {
    FILES.iter().find(|(name, _)| *name == path).map(|(_, text)| *text)
}
