//! How many calls a lap needs, for the clock that times it.

use std::time::Duration;

use wgpu::Backend;

use crate::error::Result;

/// By a fine clock, even the shortest calls are measured well by this many in a row.
const MOST_CALLS: usize = 200;
/// A coarse clock needs a lap of this many of its ticks, which is then right within 2%.
const LEAST_TICKS: f32 = 50.0;
/// No call takes less than this.
const SHORTEST_CALL_US: f32 = 1.0;

/// What a device's times may be rounded to.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    tick_us: f32,
}

impl Clock {
    /// Browsers round timestamps and the host's clock alike, against timing attacks.
    pub fn of(backend: Backend) -> Self {
        Self { tick_us: if backend == Backend::BrowserWebGpu { 100.0 } else { 0.0 } }
    }

    /// The calls in a lap of about `lap`, or in a longer one if this clock could not time that.
    pub fn calls_in(self, lap: Duration, call_us: f32) -> usize {
        let call_us = call_us.max(SHORTEST_CALL_US);
        let wanted = ((lap.as_secs_f32() * 1e6 / call_us) as usize).clamp(1, MOST_CALLS);
        wanted.max((LEAST_TICKS * self.tick_us / call_us).ceil() as usize)
    }

    /// Whether a lap of `count` calls spanned enough ticks to say roughly how long one takes.
    pub fn can_estimate(self, count: usize, call_us: f32) -> bool {
        count as f32 * call_us.max(SHORTEST_CALL_US) >= 10.0 * self.tick_us
    }

    /// Roughly how long a call of each of `jobs` jobs takes. Given how many calls to make of each, `run`
    /// gives the time of one. Laps grow until they span several ticks.
    pub async fn estimates(
        self,
        jobs: usize,
        mut run: impl AsyncFnMut(&[usize]) -> Result<Vec<f32>>,
    ) -> Result<Vec<f32>> {
        let mut counts = vec![1; jobs];
        loop {
            let calls_us = run(&counts).await?;
            let mut is_settled = true;
            for (count, call_us) in counts.iter_mut().zip(&calls_us) {
                if !self.can_estimate(*count, *call_us) {
                    *count *= 8;
                    is_settled = false;
                }
            }
            if is_settled {
                return Ok(calls_us);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALLS_US: [f32; 5] = [3.0, 3.2, 17.0, 95.0, 8000.0];

    /// The worst error over laps that start anywhere in a tick of 100 µs.
    fn worst_error_on_a_coarse_clock(clock: Clock) -> f32 {
        let errors = (0..100).step_by(9).flat_map(|start_us| {
            let time = move |counts: &[usize]| {
                let lap = |(&count, call_us): (&usize, f32)| {
                    let end_us = start_us as f32 + count as f32 * call_us;
                    (end_us / 100.0).floor() * 100.0 / count as f32
                };
                Vec::from_iter(counts.iter().zip(CALLS_US).map(lap))
            };
            let estimates = clock.estimates(CALLS_US.len(), async |counts| Ok(time(counts)));
            let estimates = pollster::block_on(estimates).unwrap().into_iter();
            let counts =
                Vec::from_iter(estimates.map(|us| clock.calls_in(Duration::from_micros(300), us)));
            assert!(counts.iter().zip(CALLS_US).all(|(&count, us)| count as f32 * us < 20e3));
            time(&counts).into_iter().zip(CALLS_US).map(|(got, right)| (got / right - 1.0).abs())
        });
        errors.fold(0.0, f32::max)
    }

    #[test]
    fn a_browsers_laps_are_long_enough_for_rounded_timestamps() {
        assert!(worst_error_on_a_coarse_clock(Clock::of(Backend::BrowserWebGpu)) < 0.025);
        assert!(worst_error_on_a_coarse_clock(Clock::of(Backend::Vulkan)) > 0.1);
    }
}
