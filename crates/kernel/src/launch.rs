//! The realized state: a kernel on a device, and its launches.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::argument::Value;
use crate::check::{check_buffer, check_conflicts, check_grid, check_type, in_order};
use crate::dispatch::{Grid, write_scalar};
use crate::{Arg, BinaryKernel, Dispatch, LaunchError, Parameter, Runtime};

/// A kernel compiled for one device. Clones are cheap, and any thread may launch it.
#[derive(Clone, Debug)]
pub struct Kernel(pub(crate) Arc<Realized>);

#[derive(Debug)]
pub(crate) struct Realized {
    pub runtime: Runtime,
    binary: BinaryKernel,
    pub pipeline: wgpu::ComputePipeline,
    pub bindings: wgpu::BindGroupLayout,
    /// Where scalars are bound, if they are not immediates.
    pub scalar_binding: Option<u32>,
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
        let parameters = self.binary().signature().parameters_for(args);
        let args = &*typed(parameters, args)?;
        if workgroups == 0 {
            return Ok(None);
        }
        self.dispatch(Grid::Direct(self.grid(workgroups)?), parameters, args).map(Some)
    }

    /// Checks and binds a launch whose grid the GPU reads as it runs: the workgroups along x, y and z, as three
    /// `u32`s at the start of `grid`. [`Runtime::grid_buffer`] makes a buffer for them. If one is zero or past the
    /// device's limit, nothing runs.
    ///
    /// wgpu checks that limit with a small dispatch of its own. So where the largest grid is not many
    /// thousands, it is faster to launch that, and let spare workgroups end at once.
    pub fn bind_indirect(
        &self,
        grid: wgpu::BufferSlice<'_>,
        args: &[Arg<'_>],
    ) -> Result<Dispatch, LaunchError> {
        let parameters = self.binary().signature().parameters_for(args);
        let args = &*typed(parameters, args)?;
        check_grid(grid, parameters, args)?;
        self.dispatch(Grid::Indirect(grid.buffer().clone(), grid.offset()), parameters, args)
    }

    #[inline]
    fn dispatch(
        &self,
        grid: Grid,
        parameters: &[Parameter],
        args: &[Arg<'_>],
    ) -> Result<Dispatch, LaunchError> {
        let mut scalars = vec![0; self.binary().signature().scalar_bytes as usize];
        let mut buffers = SmallVec::<[_; 8]>::new();
        for (parameter, arg) in parameters.iter().zip(args) {
            if let Value::Buffer(slice) = arg.value {
                check_buffer(parameter, slice, self.0.runtime.limits())?;
                buffers.push((parameter.place, slice));
            } else {
                write_scalar(&mut scalars, parameter, arg);
            }
        }
        check_conflicts(parameters, args)?;
        Dispatch::new(self.clone(), grid, &buffers, scalars)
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

/// One argument of the right type for each parameter, in their order.
#[inline]
fn typed<'a, 'b>(
    parameters: &[Parameter],
    args: &'a [Arg<'b>],
) -> Result<Cow<'a, [Arg<'b>]>, LaunchError> {
    let args = in_order(parameters, args)?;
    let mut pairs = parameters.iter().zip(args.iter()).enumerate();
    pairs.try_for_each(|(position, (parameter, arg))| check_type(position, parameter, arg))?;
    Ok(args)
}
