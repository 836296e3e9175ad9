//! The engine's scratch: one buffer for all plans.
//!
//! Sharing it is right whatever threads do. A call's stages are neighbours in one pass, a queue
//! runs its passes in order, and nothing in the scratch outlives the call.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use wgemm_kernel::{DeviceError, Runtime};

#[derive(Debug)]
pub struct Pool {
    runtime: Runtime,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// When it is replaced, what was recorded or bound keeps the old one alive.
    buffer: Option<wgpu::Buffer>,
    /// How many live leases there are of each size.
    leases: BTreeMap<u64, usize>,
}

/// A promise that the pool's buffer has this size, for as long as the lease lives.
#[derive(Debug)]
pub struct Lease {
    pool: Arc<Pool>,
    size: u64,
}

impl Pool {
    pub fn new(runtime: &Runtime) -> Self {
        Self { runtime: runtime.clone(), state: Mutex::default() }
    }

    pub fn size(&self) -> u64 {
        self.state.lock().size()
    }

    pub fn reserve(self: &Arc<Self>, size: u64) -> Result<Lease, DeviceError> {
        let mut state = self.state.lock();
        if state.size() < size {
            state.buffer = Some(self.runtime.storage(size)?);
        }
        *state.leases.entry(size).or_default() += 1;
        Ok(Lease { pool: self.clone(), size })
    }

    pub fn trim(&self) -> Result<(), DeviceError> {
        let mut state = self.state.lock();
        let needed = state.leases.keys().next_back().copied();
        if needed.unwrap_or(0) < state.size() {
            state.buffer = needed.map(|size| self.runtime.storage(size)).transpose()?;
        }
        Ok(())
    }
}

impl State {
    fn size(&self) -> u64 {
        self.buffer.as_ref().map_or(0, wgpu::Buffer::size)
    }
}

impl Lease {
    pub fn buffer(&self) -> wgpu::Buffer {
        self.pool.state.lock().buffer.clone().expect("a pool with a lease has a buffer")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let leases = &mut self.pool.state.lock().leases;
        if let Some(others) =
            leases.remove(&self.size).map(|count| count - 1).filter(|&others| others > 0)
        {
            leases.insert(self.size, others);
        }
    }
}
