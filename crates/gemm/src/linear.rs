//! The weights of a linear layer on a device, whatever their type.

use wgemm_kernel::Runtime;

use crate::describe::{Argument, GemmArgs, GemmDesc, Location, Matrix, Of};
use crate::error::{Error, Result};
use crate::format::DType;
use crate::host::Element;

/// Weights stored `[outputs, inputs]`, as PyTorch and GGUF store them, with any scales and zero
/// points. They supply their part of a description and of each call, so a layer's code is the same
/// for dense, [quantized](crate::Quantized::upload) and block weights.
///
/// ```
/// use wgemm::{DType::F32, Engine, LinearWeights, Matrix, PostOp};
///
/// let engine = Engine::request()?;
/// let runtime = engine.runtime();
/// let weights = LinearWeights::upload(runtime, &[1f32, 2.0, -3.0, -4.0], [2, 2])?;
/// let row = Matrix::new(F32, [1, 2]);
/// let plan = engine.plan(&weights.desc(row, row).post_op(PostOp::Relu))?;
///
/// let (x, y) = (runtime.upload(&[10f32, 1.0])?, runtime.storage(8)?);
/// runtime.submit(|pass| plan.record(pass, &weights.args(&x, &y)))?;
/// assert_eq!(pollster::block_on(runtime.download::<f32>(y.slice(..)))?, [12.0, 0.0]);
/// # Ok::<(), wgemm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LinearWeights {
    matrix: Matrix,
    buffer: wgpu::Buffer,
    pub(crate) scales: Option<(Matrix, wgpu::Buffer)>,
    pub(crate) zero_points: Option<(Matrix, wgpu::Buffer)>,
}

impl LinearWeights {
    /// Copies dense weights to a device.
    pub fn upload<T: Element>(runtime: &Runtime, weights: &[T], shape: [u64; 2]) -> Result<Self> {
        Self::from_bytes(runtime, bytemuck::cast_slice(weights), T::DTYPE, shape)
    }

    /// Copies weights of any type to a device: a tensor's bytes in a GGUF file, for one.
    pub fn from_bytes(
        runtime: &Runtime,
        bytes: &[u8],
        dtype: DType,
        shape: [u64; 2],
    ) -> Result<Self> {
        let (argument, matrix) = (Argument::B, Matrix::new(dtype, shape).transposed());
        if !shape[1].is_multiple_of(dtype.block_len()) {
            return Err(Error::Blocks { argument, dtype, what: "K" });
        }
        let needed = dtype.bytes(matrix.span());
        if needed != bytes.len() as u64 {
            let reason =
                format!("{shape:?} of {dtype} take {needed} bytes, but {} were given", bytes.len());
            return Err(Error::Shape { argument, reason });
        }
        Ok(Self { matrix, buffer: runtime.upload(bytes)?, scales: None, zero_points: None })
    }

    /// The product of `a` and these weights.
    pub fn desc(&self, a: Matrix, c: Matrix) -> GemmDesc {
        let desc = self
            .scales
            .iter()
            .fold(GemmDesc::new(a, self.matrix, c), |desc, (table, _)| desc.scale(Of::B, *table));
        self.zero_points.iter().fold(desc, |desc, (table, _)| desc.zero_point(Of::B, *table))
    }

    /// The arguments that go with [`Self::desc`].
    pub fn args<'a>(
        &'a self,
        a: impl Into<Location<'a>>,
        c: impl Into<Location<'a>>,
    ) -> GemmArgs<'a> {
        let args = self
            .scales
            .iter()
            .fold(GemmArgs::new(a, &self.buffer, c), |args, (_, buffer)| args.scale(Of::B, buffer));
        self.zero_points.iter().fold(args, |args, (_, buffer)| args.zero_point(Of::B, buffer))
    }
}
