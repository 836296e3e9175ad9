//! From a description to a plan: choosing, compiling, and going on to the next choice on a failure.

use wgemm_catalog::{AlgorithmDesc, AlgorithmId};
use wgemm_kernel::{CompileError, DeviceError, Kernel};
use wgemm_scratch::{Key, Registrar};

use crate::describe::GemmDesc;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::format::DType;
use crate::kernels::{self, KernelConfig};
use crate::plan::{Outline, Plan, Resources, SPARE_BYTES};
use crate::problem::{Source, View};
use crate::select::Preferences;

/// The target of the log's lines, which users filter by.
const LOG: &str = "wgemm::engine";

impl Engine {
    /// Plans `desc` with the fastest algorithm, on the engine's scratch. It compiles the kernels
    /// that the engine does not have yet, and never waits for the GPU.
    ///
    /// If a kernel fails to build, the engine logs a warning, remembers it, and takes the next
    /// algorithm. A browser reports that failure too late: use [`Self::plan_async`] there.
    pub fn plan(&self, desc: &GemmDesc) -> Result<Plan> {
        self.plan_with(desc, &Preferences::default())
    }

    /// Plans `desc` under `preferences`. If the engine cannot reserve the scratch, it takes the
    /// fallback: the one that you named, or when it chooses, the fastest that needs none.
    /// An algorithm that you named is an error if it fails to build.
    pub fn plan_with(&self, desc: &GemmDesc, preferences: &Preferences) -> Result<Plan> {
        let mut attempt = self.first_attempt(preferences);
        loop {
            let outline = self.outline(desc, &attempt)?;
            match self.realize(outline, attempt.preferences.own_scratch) {
                Ok(plan) => return Ok(self.logged(desc, plan)),
                Err(error) => attempt = self.next_attempt(attempt, error)?,
            }
        }
    }

    /// As [`Self::plan_with`], and in a browser it waits to hear whether the kernels were built and
    /// the scratch was reserved. It runs nothing on the GPU.
    pub async fn plan_async(&self, desc: &GemmDesc, preferences: &Preferences) -> Result<Plan> {
        let mut attempt = self.first_attempt(preferences);
        loop {
            let outline = self.outline(desc, &attempt)?;
            match self.realize_async(outline, attempt.preferences.own_scratch).await {
                Ok(plan) => return Ok(self.logged(desc, plan)),
                Err(error) => attempt = self.next_attempt(attempt, error)?,
            }
        }
    }

    /// Plans `desc` for a registry of your own, which may hold its operands too, and books its scratch there under
    /// `key`. Each call then gives a reference to that registry's grantor as its [scratch](crate::GemmArgs::scratch).
    ///
    /// It declares [`GemmDesc::aliased`]. For other preferences, or to plan in a browser, see [`Plan::nest`].
    pub fn plan_nested<K: Key>(
        &self,
        desc: &GemmDesc,
        registrar: Registrar<'_, K>,
        key: K,
    ) -> Result<Plan> {
        self.plan_with(&desc.clone().aliased(), &Preferences::default().own_scratch())?
            .nest(registrar, key)
    }

    /// Keeps a kernel out of all later plans.
    pub(crate) fn remember_failure(&self, config: &KernelConfig, error: Error) {
        let device = &self.planner().capabilities().name;
        log::warn!(target: LOG, "a `{}` kernel is left out on {device}: {error}", config.name());
        self.0.kernels.failures.write().insert(config.clone(), error);
        self.forget_plans();
    }

    fn first_attempt(&self, preferences: &Preferences) -> Attempt {
        let known_failures = self.0.kernels.failures.read().len();
        Attempt { preferences: *preferences, known_failures, lacked_scratch: None }
    }

    /// What to try after `error`, if there is anything.
    fn next_attempt(&self, last: Attempt, error: Error) -> Result<Attempt> {
        let (known_failures, preferences) =
            (self.0.kernels.failures.read().len(), last.preferences);
        match error {
            Error::Compile(_) if known_failures > last.known_failures => {
                Ok(Attempt { known_failures, ..last })
            }
            Error::Device(DeviceError::OutOfMemory | DeviceError::TooLarge { .. })
                if last.lacked_scratch.is_none() =>
            {
                let automatic =
                    (preferences.id() == AlgorithmId::AUTO).then(AlgorithmDesc::default);
                let Some(fallback) = preferences.config.fallback.or(automatic) else {
                    return Err(error);
                };
                let preferences = preferences.algorithm(fallback).max_scratch(0);
                Ok(Attempt { preferences, lacked_scratch: Some(error), ..last })
            }
            _ => Err(error),
        }
    }

    /// The outline of what tuning chose, where that can still run, or else of the model's choice.
    fn outline(&self, desc: &GemmDesc, attempt: &Attempt) -> Result<Outline> {
        let (preferences, failures) = (&attempt.preferences, self.0.kernels.failures.read());
        let outline = |preferences: &_| Outline::new(self.planner(), desc, preferences, &failures);
        let tuned = self.tuned_algorithm(desc).filter(|_| preferences.id() == AlgorithmId::AUTO);
        match tuned.map(|tuned| outline(&preferences.algorithm(tuned))) {
            Some(Ok(outline)) => Ok(outline),
            _ => outline(preferences)
                .map_err(|error| attempt.lacked_scratch.clone().unwrap_or(error)),
        }
    }

    fn logged(&self, desc: &GemmDesc, plan: Plan) -> Plan {
        log::debug!(target: LOG, "{desc} # {}", self.planner().name(plan.algorithm().id()));
        plan
    }

    pub(crate) async fn realize_async(&self, outline: Outline, own_scratch: bool) -> Result<Plan> {
        for config in &outline.kernels {
            let built = self.0.kernels.cache.get_or_realize_async(config, || config.binary());
            self.noting_failure(config, built.await)?;
        }
        match self.runtime().capture_async(|_| self.realize(outline, own_scratch)).await {
            Ok(plan) => plan,
            Err(error) => {
                // The pool may hold the buffer that the browser failed to allocate.
                self.0.pool.trim()?;
                Err(error.into())
            }
        }
    }

    fn realize(&self, outline: Outline, own_scratch: bool) -> Result<Plan> {
        let runtime = self.runtime();
        let protect = self.0.protect_scratch && !outline.registry.is_empty();
        let layout = match protect {
            true => outline
                .registry
                .protected_layout(self.planner().capabilities().piece_align() as u32),
            false => outline.registry.layout(),
        };
        let kernel = |config| {
            let built = self.0.kernels.cache.get_or_realize(config, || config.binary());
            // The source can be composed again, so it is not worth its memory.
            self.noting_failure(config, built).inspect(|kernel| kernel.binary().clear())
        };
        let lease = (!own_scratch && layout.size() > 0)
            .then(|| self.0.pool.reserve(layout.size()))
            .transpose()?;
        let kernels = outline.kernels.iter().map(kernel).collect::<Result<_>>()?;
        let words = (protect || outline.kernels.iter().any(KernelConfig::gathers))
            .then(|| self.words())
            .transpose()?;

        let constants = self.upload_constants(&outline)?;
        let shareable = outline.kernels.iter().map(|config| config.shareable().len() as u64).max();
        let spare = shareable
            .filter(|&count| count > 0)
            .map(|count| runtime.storage(count * SPARE_BYTES))
            .transpose()?;
        let resources =
            Resources { runtime: runtime.clone(), kernels, words, constants, spare, lease };
        Ok(Plan::new(outline, layout, resources))
    }

    fn upload_constants(&self, outline: &Outline) -> Result<Vec<(Source, wgpu::Buffer)>> {
        let (runtime, mut constants) = (self.runtime(), Vec::new());
        for &View { source, dtype, .. } in outline.views() {
            let buffer = match source {
                _ if constants.iter().any(|(known, _)| *known == source) => continue,
                Source::One if dtype == DType::F32 => runtime.upload(&[1f32]),
                Source::One => runtime.upload(&[1u8]),
                Source::Codebook { codebook, in_halves } => {
                    runtime.upload(&codebook.contents(in_halves))
                }
                Source::Grid => runtime.grid_buffer(),
                _ => continue,
            };
            constants.push((source, buffer?));
        }
        Ok(constants)
    }

    /// Remembers a failure to build, unless the device's state is to blame and not the kernel.
    fn noting_failure(
        &self,
        config: &KernelConfig,
        built: Result<Kernel, CompileError>,
    ) -> Result<Kernel> {
        built.map_err(|error| {
            let blameless = matches!(
                error,
                CompileError::Device { source: DeviceError::OutOfMemory | DeviceError::Lost, .. }
            );
            if !blameless {
                self.remember_failure(config, error.clone().into());
            }
            error.into()
        })
    }

    fn words(&self) -> Result<[Kernel; 2]> {
        if let Some(words) = self.0.words.get() {
            return Ok(words.clone());
        }
        let [fill, copy] = kernels::words();
        let words = [fill.realize(self.runtime())?, copy.realize(self.runtime())?];
        Ok(self.0.words.get_or_init(|| words).clone())
    }
}

/// One try at planning.
struct Attempt {
    preferences: Preferences,
    /// How many kernels had failed before it. Another try is worth making only if more have now.
    known_failures: usize,
    /// Why an earlier try could not have its scratch.
    lacked_scratch: Option<Error>,
}
