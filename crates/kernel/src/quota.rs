//! A limit on live bind groups, for the driver that crashes past one.
//!
//! lavapipe maps memory for each bind group, and does not check that it got any. Linux gives a process
//! 65,530 mappings by default.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::LaunchError;

/// It leaves room for the process's other mappings.
const LIMIT: u32 = 50_000;

/// Mappings belong to the process, so all of its devices share the count.
static LIVE: AtomicU32 = AtomicU32::new(0);

/// Counts one bind group, until the last clone of its `Arc` is dropped.
#[derive(Debug)]
pub(crate) struct Lease(());

/// Whether bind groups need leases on an adapter.
pub(crate) fn applies_to(adapter: &wgpu::AdapterInfo) -> bool {
    adapter.backend == wgpu::Backend::Vulkan && adapter.device_type == wgpu::DeviceType::Cpu
}

impl Lease {
    pub(crate) fn take() -> Result<Arc<Self>, LaunchError> {
        let earlier = LIVE.fetch_add(1, Ordering::Relaxed);
        let lease = Arc::new(Self(()));
        if earlier < LIMIT { Ok(lease) } else { Err(LaunchError::TooManyLive { limit: LIMIT }) }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        LIVE.fetch_sub(1, Ordering::Relaxed);
    }
}
