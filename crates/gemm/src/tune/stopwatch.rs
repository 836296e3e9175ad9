//! Timing calls on the GPU.

use std::time::Duration;

use web_time::Instant;
use wgemm_kernel::Runtime;
use wgpu::{BufferUsages, DeviceType, Features};

use super::laps::Clock;
use crate::describe::{GemmArgs, GemmDesc, Matrix};
use crate::engine::Engine;
use crate::error::Result;
use crate::format::DType;
use crate::plan::BoundGemm;

/// Times calls by GPU timestamps, or by the host's clock on a device without them.
///
/// A GPU that has idled runs at a fraction of its clock, and may need seconds of work to recover.
/// So prepare everything first, then [warm](Self::warm_async), then time all that you compare in
/// one call, which interleaves it.
#[derive(Clone, Debug)]
pub struct Stopwatch {
    engine: Engine,
    clock: Clock,
    /// Work that keeps the clock up. A CPU needs none.
    ballast: Option<BoundGemm>,
}

/// The longest that a clock has been seen to take.
const WARM_UP: Duration = Duration::from_secs(3);
/// A device that takes this long over the ballast is a software one, whatever its type says.
const SLOW_BALLAST_US: f32 = 50e3;
/// Laps share a submit until they are expected to take this long.
const SUBMIT_US: f32 = 100e3;

/// `count` calls in a row, which take turns among `calls` starting from `first`.
#[derive(Clone, Copy)]
struct Lap<'a> {
    calls: &'a [BoundGemm],
    first: usize,
    count: usize,
}

impl Stopwatch {
    /// A stopwatch for the engine's device.
    pub fn new(engine: &Engine) -> Result<Self> {
        let ballast = || {
            let [a, b, c] = [[2048, 256], [256, 2048], [2048, 2048]]
                .map(|shape| Matrix::new(DType::F32, shape));
            let (input, output) = (
                engine.runtime().storage(a.buffer_size())?,
                engine.runtime().storage(c.buffer_size())?,
            );
            let plan = engine.plan_with(
                &GemmDesc::new(a, b, c),
                &crate::select::Preferences::default().max_scratch(0),
            )?;
            plan.bind(&GemmArgs::new(&input, &input, &output))
        };
        let on_gpu = engine.planner().capabilities().device_type != DeviceType::Cpu;
        let clock = Clock::of(engine.planner().capabilities().backend);
        Ok(Self { engine: engine.clone(), clock, ballast: on_gpu.then(ballast).transpose()? })
    }

    fn ballast(&self) -> Option<&BoundGemm> {
        let is_slow = self.engine.0.warm_ballast_us.lock().is_some_and(|us| us >= SLOW_BALLAST_US);
        self.ballast.as_ref().filter(|_| !is_slow)
    }

    /// Works the GPU until it is as fast as this engine has seen it; the first time, for three
    /// seconds. It stops early at `limit`.
    pub async fn warm_async(&self, limit: Duration) -> Result<()> {
        let Some(ballast) = self.ballast() else { return Ok(()) };
        let (start, known) = (Instant::now(), *self.engine.0.warm_ballast_us.lock());
        let (mut fastest, mut count) = (f32::INFINITY, 2);
        while start.elapsed() < limit.min(WARM_UP)
            && known.is_none_or(|known| fastest > 1.1 * known)
        {
            let lap = Lap { calls: std::slice::from_ref(ballast), first: 0, count };
            let call_us = self.run(&[lap]).await?[0];
            let next = self.clock.calls_in(Duration::from_millis(10), call_us);
            // A lap that was far too short for the clock may seem to have taken no time.
            if self.clock.can_estimate(count, call_us) {
                fastest = fastest.min(call_us);
            }
            count = next.min(8 * count);
        }
        log::trace!("warmed for {:?}: {fastest} µs against {known:?}", start.elapsed());
        if start.elapsed() >= WARM_UP {
            *self.engine.0.warm_ballast_us.lock() = Some(fastest);
        }
        Ok(())
    }

    /// For each job, the median microseconds of one call over `rounds` laps of about `lap` each.
    /// In a browser, whose clocks are coarse, a lap is at least 5 ms.
    ///
    /// A job's calls take turns. Bind them to different copies of the weights, and the weights will
    /// come from memory, as they do in a real model.
    pub async fn time_async(
        &self,
        jobs: &[&[BoundGemm]],
        lap: Duration,
        rounds: usize,
    ) -> Result<Vec<f32>> {
        let mut turn = 0;
        let mut run = async |counts: &[usize], calls_us: &[f32]| -> Result<Vec<f32>> {
            let (mut times, mut laps, mut expected_us) = (Vec::new(), Vec::new(), 0.0);
            for ((calls, &count), call_us) in jobs.iter().zip(counts).zip(calls_us) {
                if expected_us > SUBMIT_US {
                    times.extend(self.run_with_ballast(std::mem::take(&mut laps)).await?);
                    expected_us = 0.0;
                }
                laps.push(Lap { calls, first: turn, count });
                turn += count;
                expected_us += count as f32 * call_us;
            }
            times.extend(self.run_with_ballast(laps).await?);
            Ok(times)
        };
        // A first use pays for clearing buffers, so the length of a lap comes from later ones.
        let unknown = vec![0.0; jobs.len()];
        run(&vec![1; jobs.len()], &unknown).await?;
        let calls_us = self.clock.estimates(jobs.len(), async |counts| run(counts, &unknown).await);
        let calls_us = calls_us.await?;
        let counts = Vec::from_iter(calls_us.iter().map(|&us| self.clock.calls_in(lap, us)));

        let mut times = vec![Vec::new(); jobs.len()];
        for _ in 0..rounds.max(1) {
            for (times, us) in times.iter_mut().zip(run(&counts, &calls_us).await?) {
                times.push(us);
            }
        }
        let median =
            |mut times: Vec<f32>| *times.select_nth_unstable_by(rounds / 2, f32::total_cmp).1;
        Ok(times.into_iter().map(median).collect())
    }

    /// Runs `work`, such as compiling or preparing data, while a thread keeps the GPU busy.
    /// That is quicker than warming it again. On the web it only runs `work`.
    pub fn keep_warm<T>(&self, work: impl FnOnce() -> T) -> T {
        #[cfg(not(target_family = "wasm"))]
        if self.ballast().is_some() {
            use std::sync::mpsc::{TryRecvError, channel};
            let (working, finished) = channel::<()>();
            return std::thread::scope(|scope| {
                let _working = working;
                let busy = move || finished.try_recv() == Err(TryRecvError::Empty);
                scope.spawn(move || while busy() && self.time(&[], Duration::ZERO, 1).is_ok() {});
                work()
            });
        }
        work()
    }

    /// Blocks on [`Self::warm_async`].
    #[cfg(not(target_family = "wasm"))]
    pub fn warm(&self, limit: Duration) -> Result<()> {
        pollster::block_on(self.warm_async(limit))
    }

    /// Blocks on [`Self::time_async`].
    #[cfg(not(target_family = "wasm"))]
    pub fn time(&self, jobs: &[&[BoundGemm]], lap: Duration, rounds: usize) -> Result<Vec<f32>> {
        pollster::block_on(self.time_async(jobs, lap, rounds))
    }

    /// As [`Self::run`], and the clock stays up until the next submit.
    async fn run_with_ballast<'a>(&'a self, mut laps: Vec<Lap<'a>>) -> Result<Vec<f32>> {
        let timed = laps.len();
        let ballast = self.ballast().map(std::slice::from_ref);
        laps.extend(ballast.map(|calls| Lap { calls, first: 0, count: 8 }));
        Ok(self.run(&laps).await?[..timed].to_vec())
    }

    /// The microseconds of one call in each lap.
    async fn run(&self, laps: &[Lap<'_>]) -> Result<Vec<f32>> {
        let runtime = self.engine.runtime();
        let mut totals = Vec::with_capacity(laps.len());
        for laps in laps.chunks(wgpu::QUERY_SET_MAX_QUERIES as usize / 2) {
            totals.extend(match runtime.device().features().contains(Features::TIMESTAMP_QUERY) {
                true => by_timestamps(runtime, laps).await?,
                false => by_host_clock(runtime, laps).await?,
            });
        }
        Ok(totals.into_iter().zip(laps).map(|(total, lap)| total / lap.count as f32).collect())
    }
}

impl Lap<'_> {
    fn record(&self, pass: &mut wgpu::ComputePass<'_>) {
        for call in
            self.calls.iter().cycle().skip(self.first % self.calls.len().max(1)).take(self.count)
        {
            call.record(pass);
        }
    }
}

async fn by_timestamps(runtime: &Runtime, laps: &[Lap<'_>]) -> Result<Vec<f32>> {
    let count = 2 * laps.len() as u32;
    let ticks = runtime.capture(|device| {
        let query_set = &device.create_query_set(&wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count,
        });
        let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
        let ticks = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 8 * u64::from(count),
            usage,
            mapped_at_creation: false,
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        for (lap, begin) in laps.iter().zip((0..).step_by(2)) {
            let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(begin),
                end_of_pass_write_index: Some(begin + 1),
            });
            lap.record(&mut encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: None,
                timestamp_writes,
            }));
        }
        encoder.resolve_query_set(query_set, 0..count, &ticks, 0);
        runtime.queue().submit([encoder.finish()]);
        ticks
    })?;
    let ticks: Vec<[u64; 2]> = runtime.download(ticks.slice(..)).await?;
    let tick_us = runtime.queue().get_timestamp_period() / 1e3;
    Ok(ticks
        .into_iter()
        .map(|[begin, end]| end.saturating_sub(begin).max(1) as f32 * tick_us)
        .collect())
}

/// The clock starts once a lap is encoded. The time that an empty lap takes to come back is taken off.
async fn by_host_clock(runtime: &Runtime, laps: &[Lap<'_>]) -> Result<Vec<f32>> {
    // Reading anything back waits for all that was submitted.
    let word = runtime.storage(4)?;
    runtime.download::<u32>(word.slice(..)).await?;
    let time = async |lap: &Lap<'_>| -> Result<f32> {
        let start = runtime.capture(|device| {
            let mut encoder = device.create_command_encoder(&Default::default());
            lap.record(&mut encoder.begin_compute_pass(&Default::default()));
            let commands = encoder.finish();
            let start = Instant::now();
            runtime.queue().submit([commands]);
            start
        })?;
        runtime.download::<u32>(word.slice(..)).await?;
        Ok(start.elapsed().as_secs_f32() * 1e6)
    };
    let empty_us = time(&Lap { calls: &[], first: 0, count: 0 }).await?;
    let mut totals = Vec::new();
    for lap in laps {
        let total_us = time(lap).await?;
        // The host's noise could be more than a short lap, so no more than half is taken off.
        totals.push(total_us - empty_us.min(0.5 * total_us));
    }
    Ok(totals)
}
