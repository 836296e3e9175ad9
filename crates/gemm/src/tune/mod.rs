//! Whatever measures: the stopwatch, tuning, calibration, and checking kernels by running them.

mod calibrate;
mod judge;
mod laps;
mod stopwatch;
mod tuner;
mod workload;

pub use stopwatch::Stopwatch;
pub use tuner::Measurement;

/// How many plans are worth compiling at once.
fn parallelism() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// `items.map(work)`, each on a thread of its own where there are threads.
fn side_by_side<T: Sync, R: wgpu::WasmNotSend>(
    items: &[T],
    work: impl Fn(&T) -> R + wgpu::WasmNotSync,
) -> Vec<R> {
    #[cfg(target_family = "wasm")]
    return items.iter().map(work).collect();
    #[cfg(not(target_family = "wasm"))]
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
