//! GPU time of the headline sizes, for criterion's comparisons between commits. It needs a real GPU.
#![allow(missing_docs, reason = "criterion's macros make public items")]

use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use wgemm::Stopwatch;
use xtask::oracle::Oracle;

fn headline(criterion: &mut Criterion) {
    let engine = wgemm_benches::engine();
    let stopwatch = Stopwatch::new(&engine).unwrap();
    for types in ["f32", "f16"] {
        let mut group = criterion.benchmark_group(types);
        for (name, case) in wgemm_benches::headline(types) {
            // Made on first use, so that a filter skips the work.
            let mut calls = None;
            group.throughput(Throughput::Elements(case.flops() as u64)).bench_function(
                name,
                |bencher| {
                    let (_, calls) = calls.get_or_insert_with(|| {
                        let (oracle, plan) =
                            (Oracle::new(&case), engine.plan(&case.desc()).unwrap());
                        pollster::block_on(xtask::timing::verified(&engine, &oracle, &plan))
                            .unwrap()
                    });
                    stopwatch.warm(Duration::MAX).unwrap();
                    bencher.iter_custom(|laps| {
                        let us = stopwatch
                            .time(&[calls], Duration::from_millis(3), laps as usize)
                            .unwrap()[0];
                        Duration::from_secs_f64(f64::from(us) * 1e-6 * laps as f64)
                    });
                },
            );
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
    targets = headline
}
criterion_main!(benches);
