//! From a typed configuration to WGSL.

mod config;
mod configure;
mod context;
mod interface;
mod render;

pub use config::{Binding, Body, KernelConfig, PREPARE_THREADS};
pub use configure::Configurator;
pub use interface::{FACTORS, GATHERED, SCALARS, name};
pub use render::{generator, words};
