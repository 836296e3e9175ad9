//! Realized kernels by key.

use std::collections::HashMap;
use std::hash::Hash;
use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};

use lru::LruCache;
use parking_lot::Mutex;

use crate::saved::Loaded;
use crate::{BinaryKernel, CompileError, Kernel, Runtime};

/// A bounded cache of realized kernels that threads share. The least recently used goes first,
/// and stays valid for whoever holds it.
#[derive(Debug)]
pub struct KernelCache<K: Hash + Eq> {
    pub(crate) runtime: Runtime,
    pub(crate) state: Mutex<State<K>>,
}

#[derive(Debug)]
pub(crate) struct State<K: Hash + Eq> {
    pub slots: LruCache<K, Slot>,
    /// Loaded, and not asked for yet.
    pub saved: HashMap<K, Loaded>,
    counters: CacheCounters,
}

/// Empty while the first thread that wanted the kernel builds it, outside the cache's lock.
type Slot = Arc<OnceLock<Result<Kernel, CompileError>>>;

/// What a [`KernelCache`] has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheCounters {
    /// Requests that found their kernel, built or being built.
    pub hits: u64,
    /// Requests that had to realize one.
    pub misses: u64,
    /// Misses that were served from saved kernels.
    pub restored: u64,
    /// Kernels that made way for others.
    pub evictions: u64,
    /// Kernels held now.
    pub len: usize,
}

impl<K: Clone + Hash + Eq> KernelCache<K> {
    /// An empty cache for up to `capacity` kernels.
    pub fn new(runtime: &Runtime, capacity: NonZeroUsize) -> Self {
        let mut slots = LruCache::unbounded();
        slots.resize(capacity);
        let state = State { slots, saved: HashMap::new(), counters: CacheCounters::default() };
        Self { runtime: runtime.clone(), state: Mutex::new(state) }
    }

    /// The kernel for `key`, realized from `make` if it is not here.
    ///
    /// Threads that want one key at once wait for one build. A failure reaches them all, and is
    /// not kept.
    pub fn get_or_realize(
        &self,
        key: &K,
        make: impl FnOnce() -> Result<BinaryKernel, CompileError>,
    ) -> Result<Kernel, CompileError> {
        let slot = self.state.lock().slot(key);
        let result = slot.get_or_init(|| self.restore_or(key, make)?.realize(&self.runtime));
        if result.is_err() {
            let slots = &mut self.state.lock().slots;
            if slots.peek(key).is_some_and(|held| Arc::ptr_eq(held, &slot)) {
                slots.pop(key);
            }
        }
        result.clone()
    }

    /// As [`Self::get_or_realize`]. A browser compiles the kernel in the background, so the page goes on
    /// drawing. It then waits to hear whether the kernel built, even if it was here already.
    pub async fn get_or_realize_async(
        &self,
        key: &K,
        make: impl FnOnce() -> Result<BinaryKernel, CompileError>,
    ) -> Result<Kernel, CompileError> {
        #[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
        let (make, _compiled) = self.compile_if_new(key, make).await?;
        let mut name = String::new();
        let realize = |_: &wgpu::Device| {
            let kernel = self.get_or_realize(key, make)?;
            name = kernel.binary().name().into();
            kernel.report_if_invalid();
            Ok(kernel)
        };
        self.runtime.capture_async(realize).await.unwrap_or_else(|source| {
            self.state.lock().slots.pop(key);
            Err(CompileError::Device { name, source })
        })
    }

    /// Gives what stands in for `make`, and the browser's pipeline.
    #[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
    async fn compile_if_new(
        &self,
        key: &K,
        make: impl FnOnce() -> Result<BinaryKernel, CompileError>,
    ) -> Result<(impl FnOnce() -> Result<BinaryKernel, CompileError>, impl Sized), CompileError>
    {
        let (mut make, mut compiled) = (Err(make), None);
        if !self.state.lock().slots.contains(key) {
            let binary = make.or_else(|make| self.restore_or(key, make))?;
            compiled = crate::browser::compile_in_background(&self.runtime, &binary).await;
            make = Ok(binary);
        }
        Ok((move || make.or_else(|make| make()), compiled))
    }

    fn restore_or(
        &self,
        key: &K,
        make: impl FnOnce() -> Result<BinaryKernel, CompileError>,
    ) -> Result<BinaryKernel, CompileError> {
        let Some(saved) = self.state.lock().saved.remove(key) else { return make() };
        let (binary, is_restored) = saved.restore(make)?;
        self.state.lock().counters.restored += u64::from(is_restored);
        Ok(binary)
    }

    /// The counters so far.
    pub fn counters(&self) -> CacheCounters {
        let state = self.state.lock();
        CacheCounters { len: state.slots.len(), ..state.counters }
    }
}

impl<K: Clone + Hash + Eq> State<K> {
    fn slot(&mut self, key: &K) -> Slot {
        if let Some(slot) = self.slots.get(key) {
            self.counters.hits += 1;
            return slot.clone();
        }
        let slot = Slot::default();
        self.counters.misses += 1;
        self.counters.evictions += u64::from(self.slots.push(key.clone(), slot.clone()).is_some());
        slot
    }
}
