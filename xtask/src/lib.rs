//! wgemm's command line, and the harness that its tests and rigs share.
#![allow(missing_docs, reason = "this crate is not published")]

pub mod browser;
pub mod case;
pub mod chain;
pub mod check;
pub mod grouping;
pub mod list;
pub mod oracle;
pub mod page;
pub mod placed;
mod sizes;
pub mod timing;

// A build for the browser leaves the rest out.
#[cfg(not(target_family = "wasm"))]
pub mod backends;
#[cfg(not(target_family = "wasm"))]
pub mod bench;
#[cfg(not(target_family = "wasm"))]
mod cli;
#[cfg(not(target_family = "wasm"))]
pub mod device;
#[cfg(not(target_family = "wasm"))]
pub mod emit;
#[cfg(not(target_family = "wasm"))]
mod explain;
#[cfg(not(target_family = "wasm"))]
mod lavapipe;
#[cfg(not(target_family = "wasm"))]
mod mixes;
#[cfg(not(target_family = "wasm"))]
pub mod preset;
#[cfg(not(target_family = "wasm"))]
mod project;
#[cfg(not(target_family = "wasm"))]
mod rigs;
#[cfg(not(target_family = "wasm"))]
mod site;
#[cfg(not(target_family = "wasm"))]
pub mod stand_in;
#[cfg(not(target_family = "wasm"))]
pub mod verify;

#[cfg(not(target_family = "wasm"))]
pub use cli::run;
