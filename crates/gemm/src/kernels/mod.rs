//! From a problem to its kernels' configurations, and from a configuration to WGSL.

mod abi;
mod assemble;
mod binding;
mod compose;
mod config;
mod configure;
mod epilogue;
mod format;
mod guard;
mod input;
mod loader;
pub mod mainloop;
mod role;
mod scheduler;
mod sizes;
mod stages;
#[cfg(test)]
mod tests;

pub use abi::{Arguments, Field, PARAMS, Placement, Scalars, SizeLimits, StackWindow, pack};
pub use assemble::{generator, words};
pub use binding::{Binding, Shareable};
pub use config::{Body, KernelConfig};
pub use configure::{Configurator, Configured};
pub use format::{LEVELS_BYTES, has_levels};
pub use guard::Guard;
pub use loader::Fetch;
pub use role::{GATHERED, MAX_PORTS, names};
pub use scheduler::scheduler_bytes;
pub use sizes::ReadSize;
pub use stages::{PREPARE_THREADS, Preparation};
