//! Few drivers' cooperative matrices can be tried before a release, so each engine tries its own.

use half::f16;
use wgemm_catalog::{Features, Types};
use wgemm_kernel::DeviceError;

use crate::describe::{GemmArgs, GemmDesc, Matrix};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::format::DType;
use crate::kernels::mainloop::Entry;
use crate::select::Preferences;

/// Ragged in every direction, and several steps deep.
const M: usize = 40;
const N: usize = 72;
const K: usize = 136;

/// The kernels on matrices of one size that multiply one type. They stand or fall together.
#[derive(Clone, Copy)]
pub(super) struct Family {
    pub feature: Features,
    pub integer: bool,
}

impl Family {
    fn has(self, entry: &Entry) -> bool {
        entry.selector.features.contains(self.feature)
            && (entry.selector.arithmetic == Types::INT8) == self.integer
    }
}

impl Engine {
    /// This engine, or one like it without the matrix kernels that fail. Some matrix units round
    /// where they need not. Those are within the bound for f16, and lose only the integer kernels.
    pub(super) async fn checked(self) -> Result<Self> {
        let mut planner = self.planner().clone();
        for feature in (planner.limits.features & Features::TENSOR_OPS).iter() {
            if !self.passes(Family { feature, integer: false }).await? {
                planner.limits.features.remove(feature);
                continue;
            }
            let integers = Family { feature, integer: true };
            if !self.passes(integers).await? {
                planner.retain(|entry| !integers.has(entry));
            }
        }
        Ok(self.sibling(planner, self.0.protect_scratch))
    }

    /// The known product, and the algorithm of the family's smallest kernel that runs it.
    pub(super) fn known_product(&self, family: Family) -> Result<Option<(GemmDesc, Preferences)>> {
        let [input, output] =
            if family.integer { [DType::S8, DType::S32] } else { [DType::F16, DType::F32] };
        let [a, b, c] = [(input, M, K), (input, K, N), (output, M, N)]
            .map(|(dtype, rows, cols)| Matrix::new(dtype, [rows as u64, cols as u64]));
        let (desc, preferences) = (GemmDesc::new(a, b, c), Preferences::default().max_scratch(0));
        let candidates = self.planner().rank(&desc, &preferences)?.candidates;
        let smallest = candidates
            .into_iter()
            .map(|candidate| (candidate.algorithm, self.planner().entry(candidate.algorithm.id())))
            .filter(|(_, entry)| family.has(entry))
            .min_by_key(|(_, entry)| entry.shape.tile[0] * entry.shape.tile[1]);
        Ok(smallest.map(|(algorithm, _)| (desc, preferences.algorithm(algorithm))))
    }

    async fn passes(&self, family: Family) -> Result<bool> {
        let fault = match self.multiplies_rightly(family).await {
            Ok(true) => return Ok(true),
            Ok(false) => "gave a wrong product".into(),
            Err(error @ Error::Device(DeviceError::OutOfMemory | DeviceError::Lost)) => {
                return Err(error);
            }
            Err(error) => format!("failed: {error}"),
        };
        log::warn!(
            "cooperative matrices are left out{} on {}: they {fault}",
            if family.integer { " for integers" } else { "" },
            self.planner().capabilities().name
        );
        Ok(false)
    }

    async fn multiplies_rightly(&self, family: Family) -> Result<bool> {
        let Some((desc, preferences)) = self.known_product(family)? else { return Ok(true) };
        let (plan, runtime) = (self.plan_with(&desc, &preferences)?, self.runtime());

        // Both types hold these exactly. Their sums are exact in f32, and far from it in f16.
        let mut random = fastrand::Rng::with_seed(1);
        let [a, b] = [M * K, K * N].map(|count| Vec::from_iter((0..count).map(|_| random.i8(..))));
        // The range guard counts on f16's subnormal numbers, so every other row of A is made of them.
        let row_scale = |row: usize| [1.0, f16::MIN_POSITIVE_SUBNORMAL.to_f32()][row % 2];
        let upload = |values: &[i8], scale: &dyn Fn(usize) -> f32| {
            let half = |(i, &value): (usize, &i8)| f16::from_f32(f32::from(value) * scale(i));
            match family.integer {
                true => runtime.upload(values),
                false => runtime.upload(&Vec::from_iter(values.iter().enumerate().map(half))),
            }
        };
        let (a_buffer, b_buffer) = (upload(&a, &|i| row_scale(i / K))?, upload(&b, &|_| 1.0)?);
        let c_buffer = runtime.storage((4 * M * N) as u64)?;
        runtime
            .submit(|pass| plan.record(pass, &GemmArgs::new(&a_buffer, &b_buffer, &c_buffer)))?;

        let c: Vec<i32> = runtime.download(c_buffer.slice(..)).await?;
        Ok(c.into_iter().enumerate().all(|(i, bits)| {
            let terms = (0..K).map(|k| i32::from(a[i / N * K + k]) * i32::from(b[k * N + i % N]));
            let (exact, magnitude): (i32, i32) = (terms.clone().sum(), terms.map(i32::abs).sum());
            // What any order of summation in f32 may be off by, even one that truncates.
            let tolerance = (K + 8) as f32 * f32::EPSILON * magnitude as f32;
            let unscaled = f32::from_bits(bits.cast_unsigned()) / row_scale(i / N);
            match family.integer {
                true => bits == exact,
                false => (unscaled - exact as f32).abs() <= tolerance,
            }
        }))
    }
}
