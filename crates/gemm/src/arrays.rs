//! The short road for `ndarray`.

use ndarray::{Array, ArrayView, CowArray, Dimension, Slice};

use crate::describe::{Argument, Matrix};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::host::{Element, HostMatrix, product_shape};

impl Engine {
    /// As [`Self::matmul_async`], for views with two to six axes and any strides, reversed axes
    /// included.
    pub async fn matmul_arrays_async<T: Element, D: Dimension>(
        &self,
        a: ArrayView<'_, T, D>,
        b: ArrayView<'_, T, D>,
    ) -> Result<Array<T::Product, D>> {
        if let Some((argument, _)) =
            [(Argument::A, &a), (Argument::B, &b)].into_iter().find(|(_, view)| view.ndim() < 2)
        {
            return Err(Error::Shape { argument, reason: "it needs rows and columns".into() });
        }
        let (a_stored, b_stored) = (stored(&a), stored(&b));
        let (a_copy, b_copy) = (forwards(&a_stored), forwards(&b_stored));
        let ((a_data, a_matrix), (b_data, b_matrix)) =
            (parts(&a_copy, a.shape()), parts(&b_copy, b.shape()));
        let host = |data, matrix: Matrix| HostMatrix { data, matrix };
        let elements = self.matmul_async(host(a_data, a_matrix), host(b_data, b_matrix)).await?;

        let extents = product_shape(&a_matrix, &b_matrix);
        let mut shape = D::zeros(extents.len());
        for (axis, extent) in extents.into_iter().enumerate() {
            shape[axis] = extent as usize;
        }
        Array::from_shape_vec(shape, elements)
            .map_err(|error| Error::Shape { argument: Argument::C, reason: error.to_string() })
    }

    /// Blocks on [`Self::matmul_arrays_async`].
    ///
    /// ```
    /// use ndarray::{array, s};
    ///
    /// let a = array![[1f32, 2.0], [3.0, 4.0]];
    /// let c = wgemm::Engine::request()?.matmul_arrays(a.slice(s![..;-1, ..]), a.t())?;
    /// assert_eq!(c, array![[11.0, 25.0], [5.0, 11.0]]);
    /// # Ok::<(), wgemm::Error>(())
    /// ```
    #[cfg(not(target_family = "wasm"))]
    pub fn matmul_arrays<T: Element, D: Dimension>(
        &self,
        a: ArrayView<'_, T, D>,
        b: ArrayView<'_, T, D>,
    ) -> Result<Array<T::Product, D>> {
        pollster::block_on(self.matmul_arrays_async(a, b))
    }
}

/// The view without the repeats of its broadcast axes.
fn stored<'a, T, D: Dimension>(view: &'a ArrayView<'_, T, D>) -> ArrayView<'a, T, D> {
    view.slice_each_axis(|axis| {
        Slice::from(..if axis.stride == 0 { axis.len.min(1) } else { axis.len })
    })
}

/// The view itself if it is one block of memory that runs forwards, and otherwise such a copy.
fn forwards<'a, T: Element, D: Dimension>(view: &'a ArrayView<'_, T, D>) -> CowArray<'a, T, D> {
    let usable =
        view.as_slice_memory_order().is_some() && view.strides().iter().all(|&stride| stride >= 0);
    if usable { view.view().into() } else { view.as_standard_layout() }
}

/// The elements of `array`, and the matrix that broadcasts them to `shape`.
fn parts<'a, T: Element, D: Dimension>(
    array: &'a CowArray<'_, T, D>,
    shape: &[usize],
) -> (&'a [T], Matrix) {
    let shape = Vec::from_iter(shape.iter().map(|&extent| extent as u64));
    let stride = |(&extent, stride): (&usize, &isize)| {
        if extent == 1 { 0 } else { stride.unsigned_abs() as u64 }
    };
    let strides = Vec::from_iter(array.shape().iter().zip(array.strides()).map(stride));
    (array.as_slice_memory_order().unwrap_or_default(), Matrix::strided(T::DTYPE, shape, strides))
}
