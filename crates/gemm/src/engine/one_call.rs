//! The one-call road: views that carry their buffers, and plans that the engine keeps.

use crate::describe::{GemmArgs, GemmDesc, Location, Matrix};
use crate::engine::Engine;
use crate::error::Result;
use crate::plan::first_unit;

/// A matrix, and where it is.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    matrix: Matrix,
    location: Location<'a>,
}

impl Matrix {
    /// This matrix in a buffer, or at a [`Location`] in one.
    pub fn at<'a>(self, location: impl Into<Location<'a>>) -> View<'a> {
        View { matrix: self, location: location.into() }
    }
}

/// The matrices; whether each is unaligned; whether they are aliased; whether there is a beta.
pub type Key = ([Matrix; 3], [bool; 3], bool, bool);

impl Engine {
    /// Records `C = A·B` in a pass of its own.
    ///
    /// It works out what a description would have to declare, and keeps its plans, so the first
    /// call of a kind may compile. For fused or quantized products, use [`Self::plan`].
    ///
    /// ```
    /// # use wgemm::{DType::F32, Engine, Matrix};
    /// # let engine = Engine::request()?;
    /// # let runtime = engine.runtime();
    /// # let (a, b, c) = (runtime.storage(24)?, runtime.storage(48)?, runtime.storage(32)?);
    /// # let mut encoder = runtime.device().create_command_encoder(&Default::default());
    /// engine.gemm(
    ///     &mut encoder,
    ///     Matrix::new(F32, [2, 3]).at(&a),
    ///     Matrix::new(F32, [4, 3]).transposed().at(&b),
    ///     Matrix::new(F32, [2, 4]).at(&c),
    /// )?;
    /// # Ok::<(), wgemm::Error>(())
    /// ```
    pub fn gemm(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        a: View<'_>,
        b: View<'_>,
        c: View<'_>,
    ) -> Result<()> {
        self.gemm_scaled(encoder, 1.0, a, b, 0.0, c)
    }

    /// As [`Self::gemm`], for `C = alpha·A·B + beta·C`.
    pub fn gemm_scaled(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        alpha: f32,
        a: View<'_>,
        b: View<'_>,
        beta: f32,
        c: View<'_>,
    ) -> Result<()> {
        let unaligned = [a, b, c].map(|View { matrix, location }| {
            !first_unit(&location, matrix.dtype()).is_multiple_of(128 / matrix.dtype().unit_bits())
        });
        let aliased =
            [a, b].iter().any(|input| input.location.slice.buffer() == c.location.slice.buffer());
        let key: Key = ([a.matrix, b.matrix, c.matrix], unaligned, aliased, beta != 0.0);

        let known = self.0.plans.lock().get(&key).cloned();
        let plan = match known {
            Some(plan) => plan,
            None => {
                let desc = GemmDesc::new(a.matrix, b.matrix, c.matrix);
                let plan =
                    self.plan(&GemmDesc { unaligned, aliased, beta: beta != 0.0, ..desc })?;
                self.0.plans.lock().put(key, plan.clone());
                plan
            }
        };
        plan.encode(
            encoder,
            &GemmArgs::new(a.location, b.location, c.location).alpha(alpha).beta(beta),
        )
    }
}
