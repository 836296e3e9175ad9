//! The short road: host matrices in, a `Vec` out.

use half::{bf16, f16};

use crate::describe::{Argument, GemmArgs, GemmDesc, Matrix};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::format::DType;
use crate::problem::BATCH_AXES;
use crate::select::Preferences;

mod sealed {
    pub trait Sealed {}
}

/// A type that host matrices can hold. Only wgemm implements it.
pub trait Element: bytemuck::Pod + sealed::Sealed {
    /// Its name on the GPU.
    const DTYPE: DType;
    /// The elements of a product of such matrices: the same for floats, and `i32` for integers.
    type Product: Element;
}

macro_rules! elements {
    ($($element:ty: $dtype:ident -> $product:ty),*) => {$(
        impl sealed::Sealed for $element {}

        impl Element for $element {
            const DTYPE: DType = DType::$dtype;
            type Product = $product;
        }
    )*};
}

elements!(f32: F32 -> f32, f16: F16 -> f16, bf16: BF16 -> bf16, i8: S8 -> i32, u8: U8 -> i32, i32: S32 -> i32);

/// A matrix, or a batch of them, in host memory.
#[derive(Clone, Copy, Debug)]
pub struct HostMatrix<'a, T> {
    pub(crate) data: &'a [T],
    pub(crate) matrix: Matrix,
}

impl<'a, T: Element> HostMatrix<'a, T> {
    /// Dense and row-major, as [`Matrix::new`].
    pub fn new(data: &'a [T], shape: impl AsRef<[u64]>) -> Self {
        Self { data, matrix: Matrix::new(T::DTYPE, shape) }
    }

    /// With any strides, as [`Matrix::strided`].
    pub fn strided(data: &'a [T], shape: impl AsRef<[u64]>, strides: impl AsRef<[u64]>) -> Self {
        Self { data, matrix: Matrix::strided(T::DTYPE, shape, strides) }
    }

    /// The same elements with rows and columns exchanged.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self { matrix: self.matrix.transposed(), ..self }
    }

    fn elements(&self, argument: Argument) -> Result<&'a [T]> {
        let span = self.matrix.span();
        usize::try_from(span).ok().and_then(|span| self.data.get(..span)).ok_or(Error::Short {
            argument,
            needed: T::DTYPE.bytes(span),
            available: size_of_val(self.data) as u64,
        })
    }
}

impl Engine {
    /// Uploads A and B, multiplies them, and reads back the product, row-major.
    /// Batch axes broadcast as in NumPy. A long product is spread over several submits: see
    /// [`EngineOptions::submit_time`](crate::EngineOptions::submit_time).
    pub async fn matmul_async<T: Element>(
        &self,
        a: HostMatrix<'_, T>,
        b: HostMatrix<'_, T>,
    ) -> Result<Vec<T::Product>> {
        let (a_data, b_data) = (a.elements(Argument::A)?, b.elements(Argument::B)?);
        let c = Matrix::new(T::Product::DTYPE, product_shape(&a.matrix, &b.matrix));
        let preferences = Preferences::default().parts_under(self.0.submit_time);
        let plan = self.plan_async(&GemmDesc::new(a.matrix, b.matrix, c), &preferences).await?;

        let runtime = self.runtime();
        let allocate = |_: &wgpu::Device| -> Result<_> {
            Ok((
                runtime.upload(a_data)?,
                runtime.upload(b_data)?,
                runtime.storage(c.buffer_size())?,
            ))
        };
        let (a, b, product) = runtime.capture_async(allocate).await??;
        plan.submit_in_parts(&GemmArgs::new(&a, &b, &product)).await?;
        let mut elements = runtime.download(product.slice(..)).await?;
        elements.truncate(c.span() as usize);
        Ok(elements)
    }

    /// Blocks on [`Self::matmul_async`].
    ///
    /// ```
    /// use wgemm::{Engine, HostMatrix};
    ///
    /// let (a, b) = ([1i8, 2, 3, 4], [5i8, 6]);
    /// let c = Engine::request()?.matmul(HostMatrix::new(&a, [2, 2]), HostMatrix::new(&b, [2, 1]))?;
    /// assert_eq!(c, [17, 39]);
    /// # Ok::<(), wgemm::Error>(())
    /// ```
    #[cfg(not(target_family = "wasm"))]
    pub fn matmul<T: Element>(
        &self,
        a: HostMatrix<'_, T>,
        b: HostMatrix<'_, T>,
    ) -> Result<Vec<T::Product>> {
        pollster::block_on(self.matmul_async(a, b))
    }
}

/// The shape of A·B, if they agree. Planning reports it when they do not.
pub(crate) fn product_shape(a: &Matrix, b: &Matrix) -> Vec<u64> {
    let batch =
        (0..BATCH_AXES).map(|axis| if a.shape[axis] == 1 { b.shape[axis] } else { a.shape[axis] });
    let rank = a.shape().len().max(b.shape().len()).max(2);
    batch.chain([a.shape[4], b.shape[5]]).skip(6 - rank).collect()
}
