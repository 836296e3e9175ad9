#![doc = include_str!("../README.md")]

mod argument;
mod barriers;
mod binary;
#[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
mod browser;
mod cache;
mod capture;
mod check;
mod dispatch;
mod error;
mod interface;
mod launch;
mod program;
mod quota;
mod reflect;
mod runtime;
mod saved;

pub use argument::{Arg, ArgType, Parameter};
pub use binary::{BinaryKernel, PRELUDE};
pub use cache::{CacheCounters, KernelCache};
pub use capture::{capture, capture_async};
pub use dispatch::Dispatch;
pub use error::{CompileError, DeviceError, LaunchError, LoadError};
pub use interface::{Interface, browser_source};
pub use launch::Kernel;
pub use program::ProgramList;
pub use runtime::{Runtime, browser_hints};
pub use wgpu;
