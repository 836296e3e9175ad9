//! The engine: a planner, a device, and the kernels and scratch that plans share.

#[cfg(test)]
mod faults;
mod one_call;
mod options;
mod pool;
mod request;
mod self_check;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};

use lru::LruCache;
use parking_lot::{Mutex, RwLock};
use wgemm_catalog::{AlgorithmDesc, AlgorithmId};
use wgemm_kernel::{
    CacheCounters, DeviceError, Kernel, KernelCache, LoadError, ProgramList, Runtime,
};

pub use self::one_call::View;
pub use self::options::EngineOptions;
pub(crate) use self::pool::Lease;
use self::pool::Pool;
use crate::plan::Resources;
use crate::problem::Source;
use crate::shader::{self, KernelConfig};
use crate::tune::Tuned;
use crate::{
    Capabilities, DType, Error, GemmDesc, Outline, Plan, Planner, Preferences, Profile, Result,
};

/// Plans products on one device. Make one and share it: clones are cheap, and threads may plan and
/// record at once.
///
/// ```
/// use wgemm::{DType::F32, Engine, GemmArgs, GemmDesc, Matrix};
///
/// let engine = Engine::request()?; // or `Engine::new`, on a device of your own
/// let square = Matrix::new(F32, [2, 2]);
/// let plan = engine.plan(&GemmDesc::new(square, square.transposed(), square))?;
///
/// let runtime = engine.runtime();
/// let (x, gram) = (runtime.upload(&[1f32, 2.0, 3.0, 4.0])?, runtime.storage(16)?);
/// runtime.submit(|pass| plan.record(pass, &GemmArgs::new(&x, &x, &gram)))?;
///
/// let result: Vec<f32> = pollster::block_on(runtime.download(gram.slice(..)))?;
/// assert_eq!(result, [5.0, 11.0, 11.0, 25.0]);
/// # Ok::<(), wgemm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Engine(pub(crate) Arc<Shared>);

#[derive(Debug)]
pub(crate) struct Shared {
    planner: Planner,
    runtime: Runtime,
    pub kernels: Arc<KernelCache<KernelConfig>>,
    words: OnceLock<[Kernel; 2]>,
    pool: Arc<Pool>,
    protect_scratch: bool,
    /// The plans of [`Engine::gemm`].
    plans: Mutex<LruCache<one_call::Key, Plan>>,
    /// By the line that describes the problem.
    pub tuned: RwLock<BTreeMap<String, Tuned>>,
    /// The time of the stopwatch's ballast at full clock, once that has been seen.
    pub warm_ballast_us: Mutex<Option<f32>>,
}

const KERNELS_KEPT: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
const PLANS_KEPT: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

impl Engine {
    /// An engine on your device, with the default options. See [`Self::new_async`].
    #[cfg(not(target_family = "wasm"))]
    pub fn new(
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
    ) -> Result<Self> {
        Self::with_options(adapter, device, queue, EngineOptions::default())
    }

    /// Blocks on [`Self::new_async`].
    #[cfg(not(target_family = "wasm"))]
    pub fn with_options(
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        options: EngineOptions,
    ) -> Result<Self> {
        pollster::block_on(Self::new_async(adapter, device, queue, options))
    }

    /// An engine on your device, which `adapter` made. Any device will do; one made with
    /// [`recommend`](crate::recommend) is fast.
    ///
    /// If the device has cooperative matrices, this submits one small product on them and waits.
    /// Should that fail to build or be wrong, they are left out and a warning is logged.
    pub async fn new_async(
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        options: EngineOptions,
    ) -> Result<Self> {
        let capabilities = Capabilities::of(adapter, device);
        let profile = options.profile.unwrap_or_else(|| Profile::for_device(&capabilities));
        let mut planner = Planner::new(capabilities, profile);
        for name in &options.excluded {
            planner.exclude(name)?;
        }
        let runtime = Runtime::new(device, queue);
        let kernels = Arc::new(KernelCache::new(&runtime, KERNELS_KEPT));
        let engine = Self::from_parts(planner, runtime, kernels, options.protect_scratch);
        if options.skip_self_check { Ok(engine) } else { engine.checked().await }
    }

    pub(crate) fn from_parts(
        planner: Planner,
        runtime: Runtime,
        kernels: Arc<KernelCache<KernelConfig>>,
        protect_scratch: bool,
    ) -> Self {
        Self(Arc::new(Shared {
            planner,
            pool: Arc::new(Pool::new(&runtime)),
            runtime,
            kernels,
            words: OnceLock::new(),
            protect_scratch,
            plans: Mutex::new(LruCache::new(PLANS_KEPT)),
            tuned: RwLock::default(),
            warm_ballast_us: Mutex::default(),
        }))
    }

    /// An engine with the same kernels and scratch of its own.
    pub(crate) fn sibling(&self, planner: Planner, protect_scratch: bool) -> Self {
        Self::from_parts(planner, self.runtime().clone(), self.0.kernels.clone(), protect_scratch)
    }

    /// The device, with helpers to upload, submit and download.
    pub fn runtime(&self) -> &Runtime {
        &self.0.runtime
    }

    /// Ranks and names algorithms for this device.
    pub fn planner(&self) -> &Planner {
        &self.0.planner
    }

    /// Plans `desc` with the fastest algorithm, on the engine's scratch. It compiles the kernels
    /// that the engine does not have yet, and never waits for the GPU.
    pub fn plan(&self, desc: &GemmDesc) -> Result<Plan> {
        self.plan_with(desc, &Preferences::default())
    }

    /// Plans `desc` under `preferences`. If the engine cannot reserve the scratch, it takes the
    /// fallback: the one that you named, or when it chooses, the fastest that needs none.
    pub fn plan_with(&self, desc: &GemmDesc, preferences: &Preferences) -> Result<Plan> {
        let tuned = self.tuned_algorithm(desc).filter(|_| preferences.id() == AlgorithmId::AUTO);
        let outline = match tuned
            .and_then(|tuned| self.planner().outline(desc, &preferences.algorithm(tuned)).ok())
        {
            Some(outline) => outline,
            None => self.planner().outline(desc, preferences)?,
        };
        let plan = self.realize(outline, preferences.own_scratch).or_else(|error| {
            let chosen_here = (preferences.id() == AlgorithmId::AUTO).then(AlgorithmDesc::default);
            let fallback = (preferences.config.fallback.or(chosen_here))
                .filter(|_| {
                    matches!(
                        error,
                        Error::Device(DeviceError::OutOfMemory | DeviceError::TooLarge { .. })
                    )
                })
                .and_then(|fallback| {
                    self.planner()
                        .outline(desc, &preferences.algorithm(fallback).max_scratch(0))
                        .ok()
                });
            self.realize(fallback.ok_or(error)?, true)
        })?;
        log::debug!("{desc} # {}", self.planner().name(plan.algorithm().id()));
        Ok(plan)
    }

    pub(crate) fn realize(&self, outline: Outline, own_scratch: bool) -> Result<Plan> {
        let protect = self.0.protect_scratch && !outline.registry.is_empty();
        let layout = match protect {
            true => outline
                .registry
                .protected_layout(self.planner().capabilities().piece_align() as u32),
            false => outline.registry.layout(),
        };
        let lease = (!own_scratch && layout.size() > 0)
            .then(|| self.0.pool.reserve(layout.size()))
            .transpose()?;
        let kernels = outline
            .kernels
            .iter()
            .map(|config| self.0.kernels.get_or_realize(config, || config.binary()));
        let kernels = kernels.collect::<Result<_, _>>()?;
        let words = (protect || outline.kernels.iter().any(KernelConfig::gathers))
            .then(|| self.words())
            .transpose()?;
        let one = outline
            .sums
            .iter()
            .flat_map(|sums| &sums.views)
            .find(|view| view.source == Source::One);
        let one = one.map(|view| {
            self.runtime().upload(&[if view.dtype == DType::F32 { 1f32.to_bits() } else { 1 }])
        });
        Ok(Plan::new(outline, layout, Resources { kernels, words, one: one.transpose()?, lease }))
    }

    fn words(&self) -> Result<[Kernel; 2]> {
        if let Some(words) = self.0.words.get() {
            return Ok(words.clone());
        }
        let ([fill, copy], mut programs) = (shader::words()?, ProgramList::new(self.runtime()));
        let words = [programs.realize(&fill)?, programs.realize(&copy)?];
        Ok(self.0.words.get_or_init(|| words).clone())
    }

    /// The size of the one buffer that serves all plans on the engine's scratch.
    pub fn scratch_size(&self) -> u64 {
        self.0.pool.size()
    }

    /// Forgets the plans of [`Self::gemm`], and shrinks the scratch to what live plans need.
    pub fn trim(&self) -> Result<()> {
        self.forget_plans();
        Ok(self.0.pool.trim()?)
    }

    pub(crate) fn forget_plans(&self) {
        self.0.plans.lock().clear();
    }

    /// With [`EngineOptions::protect_scratch`]: reads the engine's scratch back, and names the
    /// piece whose red zone was written. `plan` must be the last to have run on it.
    pub async fn check_scratch_async(&self, plan: &Plan) -> Result<()> {
        let Some(buffer) = plan.engine_scratch().filter(|_| self.0.protect_scratch) else {
            return Ok(());
        };
        let bytes = self.runtime().download(buffer.slice(..plan.scratch_layout().size())).await?;
        Ok(plan.scratch_layout().check(&bytes)?)
    }

    /// Blocks on [`Self::check_scratch_async`].
    #[cfg(not(target_family = "wasm"))]
    pub fn check_scratch(&self, plan: &Plan) -> Result<()> {
        pollster::block_on(self.check_scratch_async(plan))
    }

    /// How often kernels were found, and how often compiled.
    pub fn kernel_counters(&self) -> CacheCounters {
        self.0.kernels.counters()
    }

    /// The kernels compiled so far, with the driver's machine code on Vulkan, for
    /// [`Self::load_kernels`] in a later run.
    pub fn save_kernels(&self) -> Vec<u8> {
        self.0.kernels.save(&shader::generator())
    }

    /// Takes in saved kernels, and returns how many. They are a cache: after an error, which says
    /// what is wrong with them, the engine works on and compiles what it needs.
    ///
    /// # Safety
    ///
    /// `blob` must not be forged, because it holds code that will run unchecked. Damage, other
    /// files and blobs from another device or version are caught.
    #[allow(unsafe_code)]
    pub unsafe fn load_kernels(&self, blob: &[u8]) -> Result<usize, LoadError> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.0.kernels.load(blob, &shader::generator()) }
    }
}
