//! wgemm's command line, and the harness that its tests share.
#![allow(missing_docs, reason = "this crate is not published")]

pub mod bench;
pub mod case;
mod cli;
pub mod device;
mod explain;
mod lavapipe;
pub mod list;
pub mod oracle;
mod project;
pub mod verify;

pub use cli::run;
