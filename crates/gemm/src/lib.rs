#![doc = include_str!("../README.md")]

#[cfg(feature = "ndarray")]
mod arrays;
mod capabilities;
mod describe;
mod engine;
mod error;
mod host;
mod linear;
mod plan;
mod problem;
mod quantize;
mod select;
mod shader;
mod tune;

pub use capabilities::{Capabilities, HlslCompiler, recommend};
pub use describe::{
    Argument, Axis, BinaryOp, DType, GemmArgs, GemmDesc, Location, MAX_POST_OPS, Math, Matrix, Of,
    PostOp, Scratch, Sums, Table,
};
pub use engine::{Engine, EngineOptions, View};
pub use error::{Error, Result};
pub use host::{Element, HostMatrix};
pub use linear::LinearWeights;
pub use plan::{BoundGemm, Launch, Outline, Parts, Plan, ScratchKey};
pub use quantize::Quantized;
pub use select::{Planner, Preferences, Profile};
pub use tune::{FileError, Measurement, Stopwatch};
pub use wgemm_catalog::{AlgorithmConfig, AlgorithmDesc, AlgorithmId};
pub use {half, wgemm_catalog as catalog, wgemm_kernel as kernel, wgemm_scratch as scratch, wgpu};
