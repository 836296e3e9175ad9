//! A launch with its arguments bound.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use wgpu::BufferSlice;

use crate::argument::Value;
use crate::check::check_type;
use crate::quota::Lease;
use crate::{Arg, Kernel, LaunchError, Parameter};

/// A checked launch with its arguments bound, to be recorded any number of times.
///
/// Its range and its scalars may change between recordings, and each recording keeps those that it had.
#[derive(Clone, Debug)]
pub struct Dispatch {
    kernel: Kernel,
    grid: Grid,
    scalars: Vec<u8>,
    group: Group,
    /// Kept only where the scalars are in the bind group too, which new ones then need anew.
    buffers: Vec<(u32, wgpu::Buffer, Range<u64>)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Grid {
    Direct([u32; 3]),
    /// A buffer, and where in it the grid is.
    Indirect(wgpu::Buffer, u64),
}

#[derive(Clone, Debug)]
struct Group {
    bind_group: wgpu::BindGroup,
    lease: Option<Arc<Lease>>,
}

impl Dispatch {
    /// `buffers` has each one's binding.
    #[inline]
    pub(crate) fn new(
        kernel: Kernel,
        grid: Grid,
        buffers: &[(u32, BufferSlice<'_>)],
        scalars: Vec<u8>,
    ) -> Result<Self, LaunchError> {
        let group = Group::new(&kernel, buffers.iter().copied(), &scalars)?;
        let owned = |&(binding, slice): &(u32, BufferSlice<'_>)| {
            (binding, slice.buffer().clone(), slice.offset()..slice.offset() + slice.size())
        };
        let buffers =
            kernel.0.scalar_binding.map_or(Vec::new(), |_| buffers.iter().map(owned).collect());
        Ok(Self { kernel, grid, scalars, group, buffers })
    }

    /// Records the launch. This replaces the pass's pipeline, its bind group 0 and its immediates.
    pub fn record(&self, pass: &mut wgpu::ComputePass<'_>) {
        if matches!(self.grid, Grid::Direct([0, ..])) {
            return;
        }
        pass.set_pipeline(&self.kernel.0.pipeline);
        pass.set_bind_group(0, &self.group.bind_group, &[]);
        if self.kernel.0.scalar_binding.is_none() && !self.scalars.is_empty() {
            pass.set_immediates(0, &self.scalars);
        }
        match self.grid {
            Grid::Direct([x, y, z]) => pass.dispatch_workgroups(x, y, z),
            Grid::Indirect(ref buffer, offset) => pass.dispatch_workgroups_indirect(buffer, offset),
        }
        if let Some(lease) = self.group.lease.clone() {
            // wgpu keeps the bind group until the pass has run.
            pass.on_submitted_work_done(move || drop(lease));
        }
    }

    /// Changes its range, in place of any grid in a buffer. With no workgroups it records nothing.
    #[inline]
    pub fn set_workgroups(&mut self, workgroups: u64) -> Result<(), LaunchError> {
        self.grid = Grid::Direct(self.kernel.grid(workgroups)?);
        Ok(())
    }

    /// Changes these scalars, and keeps the others. On a device without immediates, that takes a new uniform
    /// slot and a bind group for it.
    #[inline]
    pub fn set_scalars(&mut self, args: &[Arg<'_>]) -> Result<(), LaunchError> {
        let parameters = self.kernel.binary().signature().parameters_for(args);
        let mut scalars = SmallVec::<[u8; 256]>::from_slice(&self.scalars);
        for arg in args {
            let found = parameters.iter().rposition(|parameter| parameter.name == arg.name);
            let position = found.ok_or_else(|| LaunchError::Unknown { name: arg.name.into() })?;
            check_type(position, &parameters[position], arg)?;
            if let Value::Buffer(_) = arg.value {
                return Err(LaunchError::NotScalar { name: arg.name.into() });
            }
            write_scalar(&mut scalars, &parameters[position], arg);
        }
        if self.kernel.0.scalar_binding.is_some() && *scalars != *self.scalars {
            let buffers = self
                .buffers
                .iter()
                .map(|(binding, buffer, range)| (*binding, buffer.slice(range.clone())));
            self.group = Group::new(&self.kernel, buffers, &scalars)?;
        }
        self.scalars.copy_from_slice(&scalars);
        Ok(())
    }
}

impl Group {
    #[inline]
    fn new<'a>(
        kernel: &Kernel,
        buffers: impl Iterator<Item = (u32, BufferSlice<'a>)>,
        scalars: &[u8],
    ) -> Result<Self, LaunchError> {
        let runtime = &kernel.0.runtime;
        let lease = runtime.lease()?;
        let slot;
        let mut entries = SmallVec::<[_; 8]>::new();
        for (binding, slice) in buffers {
            entries.push(entry(binding, slice));
        }
        if let Some(binding) = kernel.0.scalar_binding {
            slot = runtime.write_uniform(scalars)?;
            entries.push(entry(binding, slot.0.slice(slot.1.clone())));
        }
        let descriptor = wgpu::BindGroupDescriptor {
            label: None,
            layout: &kernel.0.bindings,
            entries: &entries,
        };
        Ok(Self { bind_group: runtime.device().create_bind_group(&descriptor), lease })
    }
}

/// Puts an argument that has been checked in its place among the scalars.
#[inline]
pub(crate) fn write_scalar(scalars: &mut [u8], parameter: &Parameter, arg: &Arg<'_>) {
    let mut write =
        |bytes: &[u8]| scalars[parameter.place as usize..][..bytes.len()].copy_from_slice(bytes);
    match arg.value {
        Value::Word(_, word) => write(&word.to_le_bytes()),
        Value::Bytes(bytes) => write(bytes),
        Value::Buffer(_) => {}
    }
}

fn entry(binding: u32, slice: BufferSlice<'_>) -> wgpu::BindGroupEntry<'_> {
    let (buffer, offset, size) = (slice.buffer(), slice.offset(), NonZeroU64::new(slice.size()));
    let resource = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size });
    wgpu::BindGroupEntry { binding, resource }
}
