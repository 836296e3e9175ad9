//! The engine: a planner, a device, and the kernels and scratch that plans share.

#[cfg(test)]
mod faults;
mod one_call;
mod options;
mod planning;
mod request;
mod saved_kernels;
mod self_check;
mod tuned;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use lru::LruCache;
use parking_lot::{Mutex, RwLock};
use wgemm_kernel::{CacheCounters, Kernel, KernelCache, Runtime};

pub use self::one_call::View;
pub use self::options::EngineOptions;
use self::tuned::Tuned;
use crate::capabilities::Capabilities;
use crate::error::Result;
use crate::kernels::KernelConfig;
use crate::plan::{Failures, Plan, Pool};
use crate::select::{Planner, Profile};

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
    kernels: Arc<Kernels>,
    words: OnceLock<[Kernel; 2]>,
    pool: Arc<Pool>,
    protect_scratch: bool,
    /// How long each of the engine's own submits may be estimated to take.
    pub submit_time: Duration,
    /// The plans of [`Engine::gemm`].
    plans: Mutex<LruCache<one_call::Key, Plan>>,
    /// By the line that describes the problem.
    tuned: RwLock<BTreeMap<String, Tuned>>,
    /// The time of the stopwatch's ballast at full clock, once that has been seen.
    pub warm_ballast_us: Mutex<Option<f32>>,
}

/// What an engine shares with its siblings.
#[derive(Debug)]
struct Kernels {
    cache: KernelCache<KernelConfig>,
    failures: RwLock<Failures>,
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
    /// If the device has cooperative matrices, this submits two small products on them and waits.
    /// Should one fail to build or be wrong, kernels of its kind are left out and a warning is logged.
    pub async fn new_async(
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        options: EngineOptions,
    ) -> Result<Self> {
        let capabilities = Capabilities {
            label: options.adapter_label.clone(),
            ..Capabilities::of(adapter, device)
        };
        let profile = options.profile.clone().unwrap_or_else(|| Profile::for_device(&capabilities));
        let mut planner = Planner::new(capabilities, profile);
        for name in &options.excluded {
            planner.exclude(name)?;
        }
        let engine = Self::unchecked(planner, Runtime::new(device, queue), &options);
        if options.skip_self_check { Ok(engine) } else { engine.checked().await }
    }

    fn unchecked(planner: Planner, runtime: Runtime, options: &EngineOptions) -> Self {
        let cache = KernelCache::new(&runtime, KERNELS_KEPT);
        let kernels = Arc::new(Kernels { cache, failures: RwLock::default() });
        Self::from_parts(planner, runtime, kernels, options.protect_scratch, options.submit_time)
    }

    /// An engine with the same kernels and scratch of its own.
    pub(crate) fn sibling(&self, planner: Planner, protect_scratch: bool) -> Self {
        let (runtime, kernels) = (self.runtime().clone(), self.0.kernels.clone());
        Self::from_parts(planner, runtime, kernels, protect_scratch, self.0.submit_time)
    }

    fn from_parts(
        planner: Planner,
        runtime: Runtime,
        kernels: Arc<Kernels>,
        protect_scratch: bool,
        submit_time: Duration,
    ) -> Self {
        Self(Arc::new(Shared {
            planner,
            pool: Arc::new(Pool::new(&runtime)),
            runtime,
            kernels,
            words: OnceLock::new(),
            protect_scratch,
            submit_time,
            plans: Mutex::new(LruCache::new(PLANS_KEPT)),
            tuned: RwLock::default(),
            warm_ballast_us: Mutex::default(),
        }))
    }

    /// The device, with helpers to upload, submit and download.
    pub fn runtime(&self) -> &Runtime {
        &self.0.runtime
    }

    /// Ranks and names algorithms for this device.
    pub fn planner(&self) -> &Planner {
        &self.0.planner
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
        self.0.kernels.cache.counters()
    }
}
