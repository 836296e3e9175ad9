//! What the benchmarks share.

use wgemm::{Engine, EngineOptions};
use xtask::case::Case;
use xtask::device::DeviceFlags;

/// An engine on the fastest adapter, with all that makes it fast.
pub fn engine() -> Engine {
    DeviceFlags::default().engine(EngineOptions::default()).expect("an engine can be made")
}

/// The headline problems, with their names, in these types.
pub fn headline(types: &str) -> Vec<(String, Case)> {
    cases(&format!("--dt={types}\n{}", include_str!("../headline.txt")))
}

/// The problems of a list, with their names.
pub fn cases(list: &str) -> Vec<(String, Case)> {
    let listed = xtask::list::parse(list).expect("the list is well formed");
    listed
        .into_iter()
        .map(|listed| (listed.label(), listed.case.expect("wgemm can run it")))
        .collect()
}

/// Runs the programs in the README and the manual as tests. It is here because a published crate
/// cannot reach files outside its folder.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;
    #[doc = include_str!("../../docs/engine.md")]
    struct Engine;
    #[doc = include_str!("../../docs/types.md")]
    struct Types;
    #[doc = include_str!("../../docs/sizes.md")]
    struct Sizes;
    #[doc = include_str!("../../docs/epilogue.md")]
    struct Epilogue;
    #[doc = include_str!("../../docs/recipes.md")]
    struct Recipes;
    #[doc = include_str!("../../docs/accuracy.md")]
    struct Accuracy;
    #[doc = include_str!("../../docs/scratch.md")]
    struct Scratch;
    #[doc = include_str!("../../docs/selection.md")]
    struct Selection;
    #[doc = include_str!("../../docs/web.md")]
    struct Web;
}
