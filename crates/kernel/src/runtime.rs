//! A device, with what its kernels share and the requests that can fail.

use std::ops::Range;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use futures_channel::oneshot;
use parking_lot::Mutex;
use wgpu::BufferUsages;

use crate::DeviceError;

/// Your device, as kernels need it. Clones are cheap and share everything.
///
/// Where wgpu would panic on running out of memory, these methods return an error.
#[derive(Clone, Debug)]
pub struct Runtime(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    device: wgpu::Device,
    queue: wgpu::Queue,
    limits: wgpu::Limits,
    driver_cache: Mutex<Option<wgpu::PipelineCache>>,
    /// The buffer that scalars are going into, and how much of it is taken.
    uniforms: Mutex<Option<(wgpu::Buffer, u64)>>,
}

const UNIFORM_CHUNK: u64 = 64 << 10;

impl Runtime {
    /// Wraps `device` and its queue. With `Features::IMMEDIATES` launches are cheaper, and with
    /// `Features::PIPELINE_CACHE` saved kernels include the driver's machine code.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self(Arc::new(Shared {
            device: device.clone(),
            queue: queue.clone(),
            limits: device.limits(),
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
        self.buffer(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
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
        let staging = self.buffer(slice.size(), BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
        let (sender, mapped) = oneshot::channel();
        self.capture(|device| {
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
        })?;
        #[cfg(not(target_family = "wasm"))]
        self.drive().await?;
        mapped.await.ok().and_then(Result::ok).ok_or(DeviceError::Lost)?;
        let view = staging.get_mapped_range(..).map_err(|_| DeviceError::Lost)?;
        Ok(bytemuck::pod_collect_to_vec(&view[..slice.size() as usize]))
    }

    /// Native devices make progress only when polled. A thread does it, so that no executor blocks.
    #[cfg(not(target_family = "wasm"))]
    async fn drive(&self) -> Result<(), DeviceError> {
        let (sender, idle) = oneshot::channel();
        let device = self.device().clone();
        std::thread::spawn(move || sender.send(device.poll(wgpu::PollType::wait_indefinitely())));
        idle.await.ok().and_then(Result::ok).map(drop).ok_or(DeviceError::Lost)
    }

    /// Runs wgpu calls, and returns the first error among them where wgpu would have panicked.
    /// A browser reports errors later, so there they go unseen.
    pub fn capture<T>(&self, calls: impl FnOnce(&wgpu::Device) -> T) -> Result<T, DeviceError> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let [outer, middle, inner] = [Validation, Internal, OutOfMemory]
            .map(|filter| self.device().push_error_scope(filter));
        let value = calls(self.device());
        let errors = [inner, middle, outer].map(|scope| {
            match pin!(scope.pop()).poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(error) => error,
                Poll::Pending => None,
            }
        });
        match errors.into_iter().flatten().next() {
            None => Ok(value),
            Some(wgpu::Error::OutOfMemory { .. }) => Err(DeviceError::OutOfMemory),
            Some(error) => Err(DeviceError::Refused(error.to_string().trim().into())),
        }
    }

    fn buffer(&self, size: u64, usage: BufferUsages) -> Result<wgpu::Buffer, DeviceError> {
        let limit = self.limits().max_buffer_size;
        let whole = size.max(1).checked_next_multiple_of(4).filter(|&whole| whole <= limit);
        let size = whole.ok_or(DeviceError::TooLarge { size, limit })?;
        let descriptor =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.capture(|device| device.create_buffer(&descriptor))
    }

    pub(crate) fn immediate_bytes(&self) -> u32 {
        let enabled = self.device().features().contains(wgpu::Features::IMMEDIATES);
        if enabled { self.limits().max_immediate_size } else { 0 }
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
