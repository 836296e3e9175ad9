//! The host's cost of ranking, planning and recording.
#![allow(missing_docs, reason = "criterion's macros make public items")]

use std::cell::RefCell;
use std::time::{Duration, Instant};

use criterion::{Criterion, criterion_group, criterion_main};
use wgemm::DType::F16;
use wgemm::wgpu::{self, ComputePass};
use wgemm::{Axis, Engine, GemmArgs, GemmDesc, Matrix, Preferences};

fn product([m, n, k]: [u64; 3]) -> GemmDesc {
    GemmDesc::new(
        Matrix::new(F16, [m, k]),
        Matrix::new(F16, [n, k]).transposed(),
        Matrix::new(F16, [m, n]),
    )
}

fn planning(criterion: &mut Criterion) {
    let engine = wgemm_benches::engine();
    for (name, case) in wgemm_benches::headline("f16")
        .into_iter()
        .filter(|(name, _)| ["square", "ragged", "decode", "deep"].contains(&&**name))
    {
        let desc = case.desc();
        criterion.bench_function(&format!("rank/{name}"), |bencher| {
            bencher.iter(|| engine.planner().rank(&desc, &Preferences::default()))
        });
    }
    // The engine keeps kernels but no plans, so after one round every size is new and compiled.
    for (name, sizes) in [("rows", [0, 4096, 4096]), ("tenfold", [40_000, 40_960, 40_960])] {
        let descs = Vec::from_iter((1..=512).map(|m| product([sizes[0] + m, sizes[1], sizes[2]])));
        if descs.iter().all(|desc| engine.plan(desc).is_ok()) {
            let mut descs = descs.iter().cycle();
            criterion.bench_function(&format!("plan/{name}"), |bencher| {
                bencher.iter(|| engine.plan(descs.next().unwrap()))
            });
        } else {
            println!("plan/{name}: skipped, because this device cannot hold such matrices");
        }
    }
}

type Record<'a> = &'a dyn Fn(&mut ComputePass<'_>);

/// The calls in one pass.
const CALLS: u64 = 256;

/// Times `calls` of `record` alone. The passes are never submitted.
fn in_passes(engine: &Engine, calls: u64, record: Record<'_>) -> Duration {
    let pass = |first: u64| {
        let mut encoder = engine.runtime().device().create_command_encoder(&Default::default());
        let (mut pass, start) = (encoder.begin_compute_pass(&Default::default()), Instant::now());
        (first..calls.min(first + CALLS)).for_each(|_| record(&mut pass));
        start.elapsed()
    };
    (0..calls).step_by(CALLS as usize).map(pass).sum()
}

fn recording(criterion: &mut Criterion) {
    let engine = wgemm_benches::engine();
    let device = engine.runtime().device();
    let buffers = [0; 3].map(|_| engine.runtime().storage(2 * 4096 * 4096).unwrap());
    let [a, b, c] = &buffers;
    let plan =
        engine.plan_with(&product([4096; 3]), &Preferences::default().max_scratch(0)).unwrap();
    let bound = plan.bind(&GemmArgs::new(a, b, c)).unwrap();

    // The same kernel, as one would launch it by hand.
    let source = plan.outline().shaders().unwrap().remove(0) + wgemm::kernel::PRELUDE;
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(source.into()),
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let layout = &pipeline.get_bind_group_layout(0);
    let by_hand = |pass: &mut ComputePass<'_>| {
        let entries = &[0, 1, 2].map(|binding| wgpu::BindGroupEntry {
            binding,
            resource: buffers[binding as usize].as_entire_binding(),
        });
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(
            0,
            &device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }),
            &[],
        );
        pass.set_immediates(0, &[0; 96]);
        pass.dispatch_workgroups(1024, 1, 1);
    };

    let planned = |pass: &mut ComputePass<'_>| plan.record(pass, &GemmArgs::new(a, b, c)).unwrap();
    let ways: [(&str, Record<'_>); 3] =
        [("by_hand", &by_hand), ("plan", &planned), ("bound", &|pass| bound.record(pass))];
    for (name, record) in ways {
        criterion.bench_function(&format!("record/{name}"), |bencher| {
            bencher.iter_custom(|calls| in_passes(&engine, calls, record))
        });
    }

    // A host's speed drifts between benchmarks, so the ratio comes from passes that take turns.
    let time = |record: Record<'_>| in_passes(&engine, CALLS, record);
    let mut ratios =
        Vec::from_iter((0..201).map(|_| time(&planned).div_duration_f64(time(&by_hand))));
    ratios.sort_by(f64::total_cmp);
    println!("record/plan over record/by_hand: {:.2}", ratios[ratios.len() / 2]);
}

/// One token's scores against a cache that grows.
fn resizing(criterion: &mut Criterion) {
    const LONGEST: u64 = 4096;

    let engine = wgemm_benches::engine();
    let [queries, keys, scores] =
        [[8, 4, 128], [8, LONGEST, 128], [8, 4, LONGEST]].map(|shape| Matrix::new(F16, shape));
    let [a, b, c] =
        [queries, keys, scores].map(|it| engine.runtime().storage(it.buffer_size()).unwrap());
    for (name, scores) in [("resized", scores), ("resized_following", scores.following_sizes(8))] {
        let desc = GemmDesc::new(queries, keys.transposed(), scores).range(Axis::N, 1..=LONGEST);
        let plan = engine.plan(&desc).unwrap();
        let call = plan.bind_resizable(&GemmArgs::new(&a, &b, &c).size(Axis::N, 1)).unwrap();
        let state = RefCell::new((call, 0));
        let record = |pass: &mut ComputePass<'_>| {
            let (call, length) = &mut *state.borrow_mut();
            *length = *length % LONGEST + 1;
            call.resize([(Axis::N, *length)]).unwrap();
            call.record(pass);
        };
        criterion.bench_function(&format!("record/{name}"), |bencher| {
            bencher.iter_custom(|calls| in_passes(&engine, calls, &record))
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_millis(600));
    targets = planning, recording, resizing
}
criterion_main!(benches);
