//! From a typed configuration to WGSL.

mod config;
mod configure;
mod context;
mod interface;
mod render;

pub use config::{Binding, Body, KernelConfig, PREPARE_THREADS};
pub use configure::Configurator;
pub use interface::{GATHERED, PARAMS, name};
pub use render::{generator, words};
