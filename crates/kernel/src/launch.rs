//! The realized state: checking arguments and recording dispatches.

use std::borrow::Cow;
use std::num::NonZeroU64;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::argument::Value;
use crate::quota::Lease;
use crate::{Arg, ArgType, BinaryKernel, LaunchError, Parameter, Runtime};

/// A kernel compiled for one device. Clones are cheap, and any thread may launch it.
#[derive(Clone, Debug)]
pub struct Kernel(Arc<Realized>);

#[derive(Debug)]
struct Realized {
    runtime: Runtime,
    binary: BinaryKernel,
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroupLayout,
    /// Where scalars are bound, if they are not immediates.
    scalar_binding: Option<u32>,
}

/// A checked launch with its arguments bound, to be recorded any number of times.
#[derive(Clone, Debug)]
pub struct Dispatch {
    kernel: Kernel,
    bind_group: wgpu::BindGroup,
    lease: Option<Arc<Lease>>,
    immediates: Vec<u8>,
    grid: [u32; 3],
}

impl Kernel {
    pub(crate) fn new(
        runtime: Runtime,
        binary: BinaryKernel,
        pipeline: wgpu::ComputePipeline,
        bindings: wgpu::BindGroupLayout,
        scalar_binding: Option<u32>,
    ) -> Self {
        Self(Arc::new(Realized { runtime, binary, pipeline, bindings, scalar_binding }))
    }

    /// The binary that this kernel was made from. It has its source until that is cleared.
    pub fn binary(&self) -> &BinaryKernel {
        &self.0.binary
    }

    /// In a browser, a pipeline that failed to build looks like any other. Asking it anything
    /// raises a validation error.
    pub(crate) fn report_if_invalid(&self) {
        self.0.pipeline.get_bind_group_layout(0);
    }

    /// Records one invocation for each index below `range`, rounded up to whole workgroups.
    ///
    /// The shader finds its index with the [`PRELUDE`](crate::PRELUDE), and must ignore indices
    /// past the range. An empty range records nothing. This replaces the pass's pipeline, its
    /// bind group 0 and its immediates.
    pub fn parallel_for(
        &self,
        pass: &mut wgpu::ComputePass<'_>,
        range: u64,
        args: &[Arg<'_>],
    ) -> Result<(), LaunchError> {
        let (size, workgroups) = (self.invocations_per_workgroup(), self.workgroups_for(range));
        // `invocation_index` must not wrap, even in the workgroups that folding adds.
        if self.grid(workgroups)?.into_iter().map(u64::from).product::<u64>() * size > 1 << 32 {
            return Err(LaunchError::Range { workgroups });
        }
        if let Some(dispatch) = self.bind(workgroups, args)? {
            dispatch.record(pass);
        }
        Ok(())
    }

    /// The workgroups that hold this many invocations. [`Self::parallel_for`] counts invocations,
    /// and [`Self::bind`] counts workgroups.
    pub fn workgroups_for(&self, invocations: u64) -> u64 {
        invocations.div_ceil(self.invocations_per_workgroup())
    }

    fn invocations_per_workgroup(&self) -> u64 {
        self.binary().workgroup_size().into_iter().map(u64::from).product()
    }

    /// Checks and binds a launch of `workgroups` workgroups: see [`Self::workgroups_for`]. There is
    /// none for an empty range.
    #[inline]
    pub fn bind(&self, workgroups: u64, args: &[Arg<'_>]) -> Result<Option<Dispatch>, LaunchError> {
        let Realized { runtime, binary, bindings, scalar_binding, .. } = &*self.0;
        let parameters = binary.signature().parameters_for(args);
        let args = &*in_order(parameters, args)?;
        check_types(parameters, args)?;
        if workgroups == 0 {
            return Ok(None);
        }
        let grid = self.grid(workgroups)?;

        let slot;
        let mut immediates = vec![0; binary.signature().scalar_bytes as usize];
        let mut entries = SmallVec::<[_; 8]>::new();
        for (parameter, arg) in parameters.iter().zip(args) {
            let mut write = |bytes: &[u8]| {
                immediates[parameter.place as usize..][..bytes.len()].copy_from_slice(bytes);
            };
            match arg.value {
                Value::Word(_, word) => write(&word.to_le_bytes()),
                Value::Bytes(bytes) => write(bytes),
                Value::Buffer(slice) => {
                    check_buffer(parameter, slice, runtime.limits())?;
                    entries.push(entry(parameter.place, slice));
                }
            }
        }
        check_conflicts(parameters, args)?;
        let lease = runtime.lease()?;

        if let Some(binding) = *scalar_binding {
            slot = runtime.write_uniform(&immediates)?;
            entries.push(entry(binding, slot.0.slice(slot.1.clone())));
            immediates.clear();
        }
        let descriptor =
            wgpu::BindGroupDescriptor { label: None, layout: bindings, entries: &entries };
        let bind_group = runtime.device().create_bind_group(&descriptor);
        Ok(Some(Dispatch { kernel: self.clone(), bind_group, lease, immediates, grid }))
    }

    /// The grid that a launch of `workgroups` gets: within the device's limit, and overshooting by
    /// little.
    pub fn grid(&self, workgroups: u64) -> Result<[u32; 3], LaunchError> {
        let limit = u64::from(self.0.runtime.limits().max_compute_workgroups_per_dimension);
        if workgroups <= limit {
            return Ok([workgroups as u32, 1, 1]);
        }
        let z = workgroups.div_ceil(limit * limit);
        let y = workgroups.div_ceil(z * limit);
        let x = workgroups.div_ceil(z * y);
        if z > limit || x.saturating_mul(y * z) > 1 << 32 {
            return Err(LaunchError::Range { workgroups });
        }
        Ok([x, y, z].map(|extent| extent as u32))
    }
}

impl Dispatch {
    /// Records the launch. This replaces the pass's pipeline, its bind group 0 and its immediates.
    pub fn record(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.kernel.0.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        if !self.immediates.is_empty() {
            pass.set_immediates(0, &self.immediates);
        }
        let [x, y, z] = self.grid;
        pass.dispatch_workgroups(x, y, z);
        if let Some(lease) = self.lease.clone() {
            // wgpu keeps the bind group until the pass has run.
            pass.on_submitted_work_done(move || drop(lease));
        }
    }
}

fn entry(binding: u32, slice: wgpu::BufferSlice<'_>) -> wgpu::BindGroupEntry<'_> {
    let (buffer, offset, size) = (slice.buffer(), slice.offset(), NonZeroU64::new(slice.size()));
    let resource = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size });
    wgpu::BindGroupEntry { binding, resource }
}

/// One argument for each parameter, in their order. Most launches give them so already.
#[inline]
fn in_order<'a, 'b>(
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

fn check_types(parameters: &[Parameter], args: &[Arg<'_>]) -> Result<(), LaunchError> {
    for (position, (Parameter { name, ty, .. }, arg)) in parameters.iter().zip(args).enumerate() {
        let fits = match (arg.value, *ty) {
            (Value::Buffer(_), ArgType::Storage { .. } | ArgType::Uniform { .. }) => true,
            (Value::Bytes(bytes), ArgType::Bytes { size }) => bytes.len() == size as usize,
            (Value::Word(given, _), expected) => given == expected,
            _ => false,
        };
        if !fits {
            return Err(LaunchError::Type { position, name: name.clone(), expected: *ty });
        }
    }
    Ok(())
}

fn check_buffer(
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
fn check_conflicts(parameters: &[Parameter], args: &[Arg<'_>]) -> Result<(), LaunchError> {
    let is_written =
        |parameter: &Parameter| matches!(parameter.ty, ArgType::Storage { writable: true, .. });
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
