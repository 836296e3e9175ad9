#![doc = include_str!("../README.md")]

#[cfg(feature = "ndarray")]
mod arrays;
mod capabilities;
mod describe;
mod engine;
mod error;
mod file;
mod format;
mod host;
mod kernels;
mod plan;
mod problem;
mod select;
mod tune;
mod weights;

pub use capabilities::{Capabilities, HlslCompiler, recommend};
pub use describe::{
    Activation, Argument, Axis, BinaryOp, FunctionError, Gate, GateLayout, GemmArgs, GemmDesc,
    Location, MAX_POST_OPS, Math, Matrix, Of, ParentGrantor, PostOp, PostOpFunction, Scratch,
    ScratchKey, Sums, Table,
};
pub use engine::{Engine, EngineOptions, View};
pub use error::{Error, Result};
pub use file::FileError;
pub use format::DType;
pub use host::{Element, HostMatrix};
pub use plan::{BoundGemm, Launch, Outline, Parts, Plan, Record, Sequence, Step};
pub use select::{Planner, Preferences, Profile};
pub use tune::{Measurement, Stopwatch};
pub use weights::{Awq, Gptq, LinearWeights, Quantized};
pub use wgemm_catalog::{AlgorithmConfig, AlgorithmDesc, AlgorithmId};
pub use {half, wgemm_catalog as catalog, wgemm_kernel as kernel, wgemm_scratch as scratch, wgpu};
