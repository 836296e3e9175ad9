//! A device, with what its kernels share and the requests that can fail.

use std::ops::Range;
use std::sync::Arc;

use futures_channel::oneshot;
use parking_lot::Mutex;
use wgpu::BufferUsages;

use crate::check::GRID_BYTES;
use crate::quota::{self, Lease};
use crate::{DeviceError, LaunchError};

/// Your device, as kernels need it. Clones are cheap and share everything.
///
/// Where wgpu would panic on running out of memory, these methods return an error. In a browser
/// only the `async` ones can: see [`capture`](crate::capture).
#[derive(Clone, Debug)]
pub struct Runtime(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    device: wgpu::Device,
    queue: wgpu::Queue,
    limits: wgpu::Limits,
    has_quota: bool,
    driver_cache: Mutex<Option<wgpu::PipelineCache>>,
    /// The buffer that scalars are going into, and how much of it is taken.
    uniforms: Mutex<Option<(wgpu::Buffer, u64)>>,
}

const STORAGE_USAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);
const UNIFORM_CHUNK: u64 = 64 << 10;

impl Runtime {
    /// Wraps `device` and its queue. With `Features::IMMEDIATES` launches are cheaper, and with
    /// `Features::PIPELINE_CACHE` saved kernels include the driver's machine code.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let adapter = device.adapter_info();
        Self(Arc::new(Shared {
            device: device.clone(),
            queue: queue.clone(),
            limits: device.limits(),
            has_quota: quota::applies_to(&adapter),
            driver_cache: Mutex::new(None),
            uniforms: Mutex::new(None),
        }))
    }

    /// The device.
    pub fn device(&self) -> &wgpu::Device {
        &self.0.device
    }

    /// The device's queue.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.0.queue
    }

    /// The device's limits.
    pub fn limits(&self) -> &wgpu::Limits {
        &self.0.limits
    }

    /// Makes a zeroed storage buffer of at least `size` bytes, which can be copied to and from.
    pub fn storage(&self, size: u64) -> Result<wgpu::Buffer, DeviceError> {
        self.buffer(size, STORAGE_USAGE)
    }

    /// Makes such a buffer for the grid of [`Kernel::bind_indirect`](crate::Kernel::bind_indirect), which an earlier
    /// kernel can write.
    pub fn grid_buffer(&self) -> Result<wgpu::Buffer, DeviceError> {
        self.buffer(GRID_BYTES, STORAGE_USAGE | BufferUsages::INDIRECT)
    }

    /// Makes a buffer as [`Self::storage`] does, which starts with `data`.
    pub fn upload<T: bytemuck::NoUninit>(&self, data: &[T]) -> Result<wgpu::Buffer, DeviceError> {
        let bytes: &[u8] = bytemuck::cast_slice(data);
        let buffer = self.storage(bytes.len() as u64)?;
        let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
        let mut last = [0; 4];
        last[..rest.len()].copy_from_slice(rest);
        self.capture(|_| {
            self.queue().write_buffer(&buffer, 0, words);
            if !rest.is_empty() {
                self.queue().write_buffer(&buffer, words.len() as u64, &last);
            }
        })?;
        Ok(buffer)
    }

    /// Records one compute pass and submits it, unless `record` fails.
    pub fn submit<E: From<DeviceError>>(
        &self,
        record: impl FnOnce(&mut wgpu::ComputePass<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut encoder = self.device().create_command_encoder(&Default::default());
        record(&mut encoder.begin_compute_pass(&Default::default()))?;
        self.capture(|_| self.queue().submit([encoder.finish()]))?;
        Ok(())
    }

    /// Reads `slice` after all that was submitted so far. Its buffer needs `COPY_SRC`, and its
    /// ends must be multiples of 4.
    pub async fn download<T: bytemuck::Pod>(
        &self,
        slice: wgpu::BufferSlice<'_>,
    ) -> Result<Vec<T>, DeviceError> {
        let (sender, mapped) = oneshot::channel();
        let copy = |device: &wgpu::Device| {
            let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
            let staging = self.buffer(slice.size(), usage)?;
            let mut encoder = device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(
                slice.buffer(),
                slice.offset(),
                &staging,
                0,
                slice.size(),
            );
            self.queue().submit([encoder.finish()]);
            staging.map_async(wgpu::MapMode::Read, .., |result| drop(sender.send(result)));
            Ok::<_, DeviceError>(staging)
        };
        let staging = self.capture_async(copy).await??;
        #[cfg(not(target_family = "wasm"))]
        self.drive().await?;
        mapped.await.ok().and_then(Result::ok).ok_or(DeviceError::Lost)?;
        let view = staging.get_mapped_range(..).map_err(|_| DeviceError::Lost)?;
        Ok(bytemuck::pod_collect_to_vec(&view[..slice.size() as usize]))
    }

    /// Waits until the GPU has done all that was submitted so far.
    pub async fn finish(&self) -> Result<(), DeviceError> {
        let (sender, done) = oneshot::channel();
        self.queue().on_submitted_work_done(|| _ = sender.send(()));
        #[cfg(not(target_family = "wasm"))]
        self.drive().await?;
        done.await.map_err(|_| DeviceError::Lost)
    }

    /// Native devices make progress only when polled. A thread does it, so that no executor blocks.
    #[cfg(not(target_family = "wasm"))]
    async fn drive(&self) -> Result<(), DeviceError> {
        let (sender, idle) = oneshot::channel();
        let device = self.device().clone();
        std::thread::spawn(move || sender.send(device.poll(wgpu::PollType::wait_indefinitely())));
        idle.await.ok().and_then(Result::ok).map(drop).ok_or(DeviceError::Lost)
    }

    /// [`capture`](crate::capture) on this device.
    pub fn capture<T>(&self, calls: impl FnOnce(&wgpu::Device) -> T) -> Result<T, DeviceError> {
        crate::capture(self.device(), || calls(self.device()))
    }

    /// [`capture_async`](crate::capture_async) on this device.
    pub async fn capture_async<T>(
        &self,
        calls: impl FnOnce(&wgpu::Device) -> T,
    ) -> Result<T, DeviceError> {
        crate::capture_async(self.device(), || calls(self.device())).await
    }

    fn buffer(&self, size: u64, usage: BufferUsages) -> Result<wgpu::Buffer, DeviceError> {
        let limit = self.limits().max_buffer_size;
        let whole = size.max(1).checked_next_multiple_of(4).filter(|&whole| whole <= limit);
        let size = whole.ok_or(DeviceError::TooLarge { size, limit })?;
        let descriptor =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.capture(|device| device.create_buffer(&descriptor))
    }

    /// Room for one more bind group, on a device that limits them.
    pub(crate) fn lease(&self) -> Result<Option<Arc<Lease>>, LaunchError> {
        self.0.has_quota.then(Lease::take).transpose()
    }

    /// Puts `bytes` in a uniform slot of their own. A write lands before the whole of the next
    /// submit, so a slot is never reused: a full chunk lives as long as its bind groups do.
    pub(crate) fn write_uniform(
        &self,
        bytes: &[u8],
    ) -> Result<(wgpu::Buffer, Range<u64>), DeviceError> {
        let size = bytes.len() as u64;
        let mut uniforms = self.0.uniforms.lock();
        let (chunk, start) = match uniforms.take() {
            Some((chunk, used)) if used + size <= chunk.size() => (chunk, used),
            _ => {
                let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
                (self.buffer(size.max(UNIFORM_CHUNK), usage)?, 0)
            }
        };
        let align = self.limits().min_uniform_buffer_offset_alignment.into();
        *uniforms = Some((chunk.clone(), (start + size).next_multiple_of(align)));
        drop(uniforms);
        self.capture(|_| self.queue().write_buffer(&chunk, start, bytes))?;
        Ok((chunk, start..start + size))
    }

    /// The driver's pipeline cache, made on first use where the device has one.
    #[allow(unsafe_code)]
    pub(crate) fn driver_cache(&self) -> Option<wgpu::PipelineCache> {
        let mut cache = self.0.driver_cache.lock();
        if cache.is_none() {
            // SAFETY: there is no data to vouch for.
            *cache = unsafe { self.create_driver_cache(None) }.ok().flatten();
        }
        cache.clone()
    }

    /// # Safety
    ///
    /// `data` must come from `PipelineCache::get_data`.
    #[allow(unsafe_code)]
    pub(crate) unsafe fn restore_driver_cache(&self, data: &[u8]) -> Result<(), DeviceError> {
        // SAFETY: the caller's promise is the same.
        *self.0.driver_cache.lock() = unsafe { self.create_driver_cache(Some(data)) }?;
        Ok(())
    }

    /// # Safety
    ///
    /// `data` must come from `PipelineCache::get_data`.
    #[allow(unsafe_code)]
    unsafe fn create_driver_cache(
        &self,
        data: Option<&[u8]>,
    ) -> Result<Option<wgpu::PipelineCache>, DeviceError> {
        let descriptor = wgpu::PipelineCacheDescriptor { label: None, data, fallback: true };
        self.capture(|device| {
            let enabled = device.features().contains(wgpu::Features::PIPELINE_CACHE);
            // SAFETY: the caller's promise is the one that wgpu asks for.
            enabled.then(|| unsafe { device.create_pipeline_cache(&descriptor) })
        })
    }
}

/// In a browser, the GPU's vendor and architecture, such as `nvidia` and `ampere`. wgpu reports neither.
pub fn browser_hints(device: &wgpu::Device) -> Option<[String; 2]> {
    #[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
    return crate::browser::hints(device);
    #[cfg(not(all(target_arch = "wasm32", target_os = "unknown")))]
    {
        _ = device;
        None
    }
}
