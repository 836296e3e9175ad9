//! From a typed configuration to WGSL.

mod aliases;
mod config;
mod configure;
mod context;
mod interface;
mod render;
mod tiling;

pub use config::{Binding, Body, KernelConfig, PREPARE_THREADS};
pub use configure::Configurator;
pub use interface::{GATHERED, PARAMS, Shareable, name};
pub use render::{generator, words};
pub use tiling::{Method, Tiling};
