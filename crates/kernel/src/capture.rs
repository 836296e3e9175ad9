//! Turning wgpu's errors, which it would panic on, into results.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use crate::DeviceError;

/// Runs wgpu calls on `device`, and returns the first error among them.
///
/// A browser reports errors only later. There this always succeeds, and an error goes where any
/// other would: to an error scope of yours, or to the device's `uncapturederror` event.
/// [`capture_async`] waits for it.
pub fn capture<T>(device: &wgpu::Device, calls: impl FnOnce() -> T) -> Result<T, DeviceError> {
    if cfg!(target_family = "wasm") {
        return Ok(calls());
    }
    match pin!(capture_async(device, calls)).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("a native device reports errors at once"),
    }
}

/// As [`capture`], and in a browser it waits to hear whether the calls failed.
pub async fn capture_async<T>(
    device: &wgpu::Device,
    calls: impl FnOnce() -> T,
) -> Result<T, DeviceError> {
    use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
    // All scopes are popped before the first wait, so that they see no other task's calls.
    let (value, reports) = {
        let [outer, middle, inner] =
            [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));
        (calls(), [inner, middle, outer].map(wgpu::ErrorScopeGuard::pop))
    };
    for report in reports {
        match report.await {
            None => {}
            Some(wgpu::Error::OutOfMemory { .. }) => return Err(DeviceError::OutOfMemory),
            Some(error) => return Err(DeviceError::Refused(error.to_string().trim().into())),
        }
    }
    Ok(value)
}
