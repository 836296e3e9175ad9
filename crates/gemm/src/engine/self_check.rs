//! Few drivers' cooperative matrices can be tried before a release, so each engine tries its own.

use half::f16;
use wgemm_catalog::Features;
use wgemm_kernel::DeviceError;

use crate::{DType, Engine, Error, GemmArgs, GemmDesc, Matrix, Preferences, Result};

/// Ragged in every direction, and several steps deep.
const M: usize = 40;
const N: usize = 72;
const K: usize = 136;

impl Engine {
    /// This engine, or one like it without the matrices that fail.
    pub(super) async fn checked(self) -> Result<Self> {
        let mut planner = self.planner().clone();
        for feature in (planner.limits.features & Features::TENSOR_OPS).iter() {
            let fault = match self.multiplies_rightly(feature).await {
                Ok(true) => continue,
                Ok(false) => "gave a wrong product".into(),
                Err(error @ Error::Device(DeviceError::OutOfMemory | DeviceError::Lost)) => {
                    return Err(error);
                }
                Err(error) => format!("failed: {error}"),
            };
            log::warn!(
                "cooperative matrices are left out on {}: they {fault}",
                planner.capabilities().name
            );
            planner.limits.features.remove(feature);
        }
        let unchanged = planner.limits == self.planner().limits;
        Ok(if unchanged { self } else { self.sibling(planner, self.0.protect_scratch) })
    }

    /// The known product, and the algorithm of the smallest kernel that runs it with `feature`.
    pub(super) fn known_product(
        &self,
        feature: Features,
    ) -> Result<Option<(GemmDesc, Preferences)>> {
        let matrix =
            |dtype, rows: usize, cols: usize| Matrix::new(dtype, [rows as u64, cols as u64]);
        let desc = GemmDesc::new(
            matrix(DType::F16, M, K),
            matrix(DType::F16, K, N),
            matrix(DType::F32, M, N),
        );
        let preferences = Preferences::default().max_scratch(0);
        let algorithms = self
            .planner()
            .rank(&desc, &preferences)?
            .candidates
            .into_iter()
            .map(|candidate| candidate.algorithm);
        let smallest = algorithms
            .map(|algorithm| (algorithm, self.planner().entry(algorithm.id())))
            .filter(|(_, entry)| entry.selector.features.contains(feature))
            .min_by_key(|(_, entry)| entry.shape.tile[0] * entry.shape.tile[1]);
        Ok(smallest.map(|(algorithm, _)| (desc, preferences.algorithm(algorithm))))
    }

    async fn multiplies_rightly(&self, feature: Features) -> Result<bool> {
        let Some((desc, preferences)) = self.known_product(feature)? else { return Ok(true) };
        let plan = self.plan_with(&desc, &preferences)?;

        // Small integers, whose sums are exact in f32 but not in f16.
        let mut random = fastrand::Rng::with_seed(1);
        let [a, b] = [M * K, K * N]
            .map(|count| Vec::from_iter((0..count).map(|_| f32::from(random.i8(-8..64)))));
        let runtime = self.runtime();
        let upload = |values: &[f32]| {
            runtime.upload(&Vec::from_iter(values.iter().copied().map(f16::from_f32)))
        };
        let (a_buffer, b_buffer, c_buffer) =
            (upload(&a)?, upload(&b)?, runtime.storage((4 * M * N) as u64)?);
        runtime
            .submit(|pass| plan.record(pass, &GemmArgs::new(&a_buffer, &b_buffer, &c_buffer)))?;

        let c: Vec<f32> = runtime.download(c_buffer.slice(..)).await?;
        Ok(c.iter().enumerate().all(|(i, &got)| {
            got == (0..K).map(|k| a[i / N * K + k] * b[k * N + i % N]).sum::<f32>()
        }))
    }
}
