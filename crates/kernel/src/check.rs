//! Checking a launch's arguments against its kernel's parameters.

use std::borrow::Cow;

use crate::argument::Value;
use crate::{Arg, ArgType, LaunchError, Parameter};

pub const GRID_BYTES: u64 = 12;

/// One argument for each parameter, in their order. Most launches give them so already.
#[inline]
pub fn in_order<'a, 'b>(
    parameters: &[Parameter],
    args: &'a [Arg<'b>],
) -> Result<Cow<'a, [Arg<'b>]>, LaunchError> {
    let names = || parameters.iter().map(Parameter::name);
    if names().eq(args.iter().map(|arg| arg.name)) {
        return Ok(Cow::Borrowed(args));
    }
    for (position, arg) in args.iter().enumerate() {
        if !names().any(|name| name == arg.name) {
            return Err(LaunchError::Unknown { name: arg.name.into() });
        }
        if args[..position].iter().any(|earlier| earlier.name == arg.name) {
            return Err(LaunchError::Repeated { name: arg.name.into() });
        }
    }
    let find = |name: &str| {
        let found = args.iter().find(|arg| arg.name == name);
        found.copied().ok_or_else(|| LaunchError::Missing { name: name.into() })
    };
    names().map(find).collect()
}

pub fn check_type(
    position: usize,
    parameter: &Parameter,
    arg: &Arg<'_>,
) -> Result<(), LaunchError> {
    let fits = match (arg.value, parameter.ty) {
        (Value::Buffer(_), ArgType::Storage { .. } | ArgType::Uniform { .. }) => true,
        (Value::Bytes(bytes), ArgType::Bytes { size }) => bytes.len() == size as usize,
        (Value::Word(given, _), expected) => given == expected,
        _ => false,
    };
    if fits {
        Ok(())
    } else {
        Err(LaunchError::Type { position, name: parameter.name.clone(), expected: parameter.ty })
    }
}

pub fn check_buffer(
    parameter: &Parameter,
    slice: wgpu::BufferSlice<'_>,
    limits: &wgpu::Limits,
) -> Result<(), LaunchError> {
    let (usage, min_size, align, max) = match parameter.ty {
        ArgType::Storage { min_size, .. } => (
            wgpu::BufferUsages::STORAGE,
            min_size,
            limits.min_storage_buffer_offset_alignment,
            limits.max_storage_buffer_binding_size,
        ),
        ArgType::Uniform { min_size } => (
            wgpu::BufferUsages::UNIFORM,
            min_size,
            limits.min_uniform_buffer_offset_alignment,
            limits.max_uniform_buffer_binding_size,
        ),
        _ => return Ok(()),
    };
    let name = || parameter.name.clone();
    let (offset, size, min) = (slice.offset(), slice.size(), u64::from(min_size));
    if !slice.buffer().usage().contains(usage) {
        Err(LaunchError::Usage { name: name(), usage })
    } else if !offset.is_multiple_of(align.into()) {
        Err(LaunchError::Offset { name: name(), offset, align })
    } else if !size.is_multiple_of(4) || !(min..=max).contains(&size) {
        Err(LaunchError::Size { name: name(), size, min, max })
    } else {
        Ok(())
    }
}

/// wgpu tracks use by whole buffers, so even disjoint ranges conflict.
pub fn check_conflicts(parameters: &[Parameter], args: &[Arg<'_>]) -> Result<(), LaunchError> {
    for (i, (later, arg)) in parameters.iter().zip(args).enumerate() {
        let Value::Buffer(slice) = arg.value else { break };
        for (earlier, other) in parameters[..i].iter().zip(args) {
            if is_written(earlier) != is_written(later)
                && matches!(other.value, Value::Buffer(other) if other.buffer() == slice.buffer())
            {
                let [written, read] =
                    if is_written(later) { [later, earlier] } else { [earlier, later] }
                        .map(|parameter| parameter.name.clone());
                return Err(LaunchError::Conflict { written, read });
            }
        }
    }
    Ok(())
}

/// The grid of an indirect launch is three words, in a buffer that the launch does not write.
pub fn check_grid(
    grid: wgpu::BufferSlice<'_>,
    parameters: &[Parameter],
    args: &[Arg<'_>],
) -> Result<(), LaunchError> {
    let (name, usage) = (String::from("grid"), wgpu::BufferUsages::INDIRECT);
    let writes_it = |(parameter, arg): &(&Parameter, &Arg<'_>)| {
        is_written(parameter)
            && matches!(arg.value, Value::Buffer(slice) if slice.buffer() == grid.buffer())
    };
    if !grid.buffer().usage().contains(usage) {
        Err(LaunchError::Usage { name, usage })
    } else if !grid.offset().is_multiple_of(4) {
        Err(LaunchError::Offset { name, offset: grid.offset(), align: 4 })
    } else if grid.size() < GRID_BYTES {
        Err(LaunchError::Size {
            name,
            size: grid.size(),
            min: GRID_BYTES,
            max: grid.buffer().size().max(GRID_BYTES),
        })
    } else if let Some((parameter, _)) = parameters.iter().zip(args).find(writes_it) {
        Err(LaunchError::GridWritten { written: parameter.name.clone() })
    } else {
        Ok(())
    }
}

fn is_written(parameter: &Parameter) -> bool {
    matches!(parameter.ty, ArgType::Storage { writable: true, .. })
}
