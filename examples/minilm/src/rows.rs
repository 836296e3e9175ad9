//! The two kernels that are not products.

use anyhow::Result;
use wgemm::kernel::{Arg, BinaryKernel, Kernel, ProgramList, Runtime};
use wgemm::wgpu::{BufferSlice, ComputePass};

use crate::weights::Norm;

pub struct RowKernels {
    softmax: Kernel,
    layer_norm: Kernel,
}

impl RowKernels {
    pub fn new(runtime: &Runtime) -> Result<Self> {
        let (binary, mut programs) =
            (BinaryKernel::new(include_str!("rows.wgsl"), "softmax")?, ProgramList::new(runtime));
        Ok(Self {
            softmax: programs.realize(&binary)?,
            layer_norm: programs.realize(&binary.sibling("layer_norm")?)?,
        })
    }

    /// In place.
    pub fn softmax(
        &self,
        pass: &mut ComputePass<'_>,
        shape: [u64; 2],
        scores: BufferSlice<'_>,
    ) -> Result<()> {
        launch(&self.softmax, pass, shape, 0.0, &[Arg::buffer("output", scores)])
    }

    pub fn layer_norm(
        &self,
        pass: &mut ComputePass<'_>,
        shape: [u64; 2],
        epsilon: f32,
        norm: &Norm,
        [input, output]: [BufferSlice<'_>; 2],
    ) -> Result<()> {
        let buffers = [
            ("input", input),
            ("output", output),
            ("gain", norm.gain.slice(..)),
            ("shift", norm.shift.slice(..)),
        ];
        launch(
            &self.layer_norm,
            pass,
            shape,
            epsilon,
            &buffers.map(|(name, slice)| Arg::buffer(name, slice)),
        )
    }
}

fn launch(
    kernel: &Kernel,
    pass: &mut ComputePass<'_>,
    [rows, width]: [u64; 2],
    epsilon: f32,
    buffers: &[Arg<'_>],
) -> Result<()> {
    let scalars = [
        Arg::u32("rows", rows.try_into()?),
        Arg::u32("width", width.try_into()?),
        Arg::f32("epsilon", epsilon),
    ];
    let threads = u64::from(kernel.binary().workgroup_size()[0]);
    Ok(kernel.parallel_for(pass, rows * threads, &[buffers, &scalars].concat())?)
}
