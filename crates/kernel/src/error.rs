//! What can go wrong in compiling, launching, allocating and loading.
#![allow(missing_docs, reason = "the messages explain the variants and fields")]

use crate::ArgType;

/// A kernel could not be made or realized.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CompileError {
    /// `line` counts from 1; `report` quotes the source.
    #[error("the shader does not compile:\n{report}")]
    Invalid { line: Option<u32>, report: String },
    #[error("the shader has no compute entry point named `{name}`")]
    NoEntryPoint { name: String },
    #[error("`{name}` cannot be part of a kernel: {reason}")]
    Unsupported { name: String, reason: &'static str },
    #[error("the binary of kernel `{name}` was cleared")]
    Cleared { name: String },
    #[error("kernel `{name}` does not build on this device: {source}")]
    Device { name: String, source: DeviceError },
}

/// A launch was refused, and nothing was recorded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LaunchError {
    #[error("argument `{name}` is missing")]
    Missing { name: String },
    #[error("the kernel takes no argument `{name}`. Buffers that it never uses do not count")]
    Unknown { name: String },
    #[error("argument `{name}` was given twice")]
    Repeated { name: String },
    #[error("argument {position}, `{name}`, must be {expected}")]
    Type { position: usize, name: String, expected: ArgType },
    #[error("the buffer of argument `{name}` lacks {usage:?}")]
    Usage { name: String, usage: wgpu::BufferUsages },
    #[error("argument `{name}` starts at byte {offset}, which is not a multiple of {align}")]
    Offset { name: String, offset: u64, align: u32 },
    #[error("argument `{name}` has {size} bytes, but needs a multiple of 4 from {min} to {max}")]
    Size { name: String, size: u64, min: u64, max: u64 },
    #[error(
        "`{written}` is written and `{read}` is read-only, so they cannot share a buffer: declare both `read_write`"
    )]
    Conflict { written: String, read: String },
    #[error(
        "`{written}` is written, so it cannot share a buffer with the grid of an indirect launch"
    )]
    GridWritten { written: String },
    #[error("argument `{name}` is a buffer, and only scalars can change once a launch is bound")]
    NotScalar { name: String },
    #[error("a range of {workgroups} workgroups is more than a dispatch can number")]
    Range { workgroups: u64 },
    #[error(
        "this software driver has room for {limit} launches that are bound or have yet to run: submit some, and wait for them"
    )]
    TooManyLive { limit: u32 },
    #[error(transparent)]
    Device(#[from] DeviceError),
}

/// The device refused or failed a request.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DeviceError {
    #[error("the device is out of memory")]
    OutOfMemory,
    #[error("a buffer of {size} bytes is past the device's limit of {limit}")]
    TooLarge { size: u64, limit: u64 },
    #[error("{0}")]
    Refused(String),
    #[error("the device was lost")]
    Lost,
}

/// Saved kernels were not loaded. The cache is as it was, and compiles what it needs.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    #[error("the saved kernels are empty")]
    Empty,
    #[error("the saved kernels are cut short after {length} bytes")]
    Truncated { length: usize },
    #[error("the saved kernels are damaged")]
    Damaged,
    #[error("these bytes are not saved kernels")]
    Foreign,
    #[error("the kernels were saved on {saved}, but this is {current}")]
    OtherDevice { saved: String, current: String },
    #[error("the saved kernels are outdated: they are from {saved}, and this is {current}")]
    Outdated { saved: String, current: String },
    #[error("the saved kernels have format {version}, which is newer than {supported}")]
    Newer { version: u32, supported: u32 },
    #[error(transparent)]
    Device(#[from] DeviceError),
}
