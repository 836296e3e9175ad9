//! The engine's scratch, caches, ranges and files. These need an adapter, and fail without one.

mod common;

use std::time::Duration;

use common::product;
use pollster::block_on;
use wgemm::DType::F32;
use wgemm::scratch::Registry;
use wgemm::*;

fn engine() -> Engine {
    Engine::request().expect("no adapter: run `cargo xtask test`")
}

fn read(engine: &Engine, buffer: &wgpu::Buffer) -> Vec<f32> {
    block_on(engine.runtime().download(buffer.slice(..))).unwrap()
}

/// A row times a column, with K in `slices`.
fn split(k: u64, slices: u32) -> (GemmDesc, Preferences) {
    let algorithm = AlgorithmDesc::new(AlgorithmId { entry: 1, slices, repacks: 0 }, false, 0);
    (product([F32; 3], [1, 1, k], false), Preferences::default().algorithm(algorithm))
}

#[test]
fn one_scratch_serves_all_plans_and_trims_to_the_live_ones() {
    let engine = engine();
    let plan = |slices| engine.plan_with(&split(4096, slices).0, &split(4096, slices).1).unwrap();
    let (small, large) = (plan(16), plan(128));
    let sizes = [&small, &large].map(|plan| plan.algorithm().scratch_size());
    assert_eq!((sizes, engine.scratch_size()), ([256, 2048], 2048));

    let (ones, c) =
        (engine.runtime().upload(&[1f32; 4096]).unwrap(), engine.runtime().storage(4).unwrap());
    let bound = large.bind(&GemmArgs::new(&ones, &ones, &c)).unwrap();
    engine.trim().unwrap();
    assert_eq!(engine.scratch_size(), 2048);
    drop(large);
    engine.trim().unwrap();
    assert_eq!(engine.scratch_size(), 256);

    // What was bound before keeps the scratch that it was bound to.
    let twice = |pass: &mut wgpu::ComputePass<'_>| {
        Ok::<_, Error>(_ = (bound.record(pass), bound.record(pass)))
    };
    engine.runtime().submit(twice).unwrap();
    assert_eq!(read(&engine, &c), [4096.0]);
    drop(small);
    engine.trim().unwrap();
    assert_eq!(engine.scratch_size(), 0);
}

#[test]
fn plans_nest_in_the_callers_registry() {
    let engine = engine();
    let plans = [16, 128].map(|slices| {
        engine.plan_with(&split(4096, slices).0, &split(4096, slices).1.own_scratch()).unwrap()
    });
    assert_eq!(engine.scratch_size(), 0);
    let mut registry = Registry::new();
    for (step, plan) in (0..).zip(&plans) {
        registry.during(step..=step).nest(step, plan.registry()).unwrap();
    }
    let (layout, runtime) = (registry.layout(), engine.runtime());
    assert_eq!(layout.size(), 2048);

    let (ones, c, scratch) = (
        runtime.upload(&[1f32; 4096]).unwrap(),
        runtime.storage(4).unwrap(),
        runtime.storage(2048).unwrap(),
    );
    let grantor = layout.grant(scratch.slice(..)).unwrap();
    let args = |step: u32| GemmArgs::new(&ones, &ones, &c).scratch(grantor.nested(&step).unwrap());
    runtime.submit(|pass| plans[1].record(pass, &args(1))).unwrap();
    assert_eq!(read(&engine, &c), [4096.0]);
    assert!(matches!(plans[1].bind(&args(0)), Err(Error::Scratch(_))));
}

#[test]
fn eight_threads_plan_and_record_on_one_engine() {
    let engine = &engine();
    let work = |thread: u32| {
        for round in 1..=6 {
            let (k, value) = (512 * round, (thread + 1) as f32);
            let (desc, preferences) = split(k.into(), 2 + thread * round);
            let (input, c) = (
                engine.runtime().upload(&vec![value; k as usize]).unwrap(),
                engine.runtime().storage(4).unwrap(),
            );
            let plan = engine.plan_with(&desc, &preferences).unwrap();
            engine
                .runtime()
                .submit(|pass| plan.record(pass, &GemmArgs::new(&input, &input, &c)))
                .unwrap();
            engine.trim().unwrap();
            assert_eq!(read(engine, &c), [k as f32 * value * value]);
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|thread| _ = scope.spawn(move || work(thread))));
    assert!(engine.kernel_counters().misses <= 3);
}

#[test]
fn one_plan_of_attention_serves_every_cache_length() {
    const LONGEST: u64 = 4096;
    let (engine, heads, width) = (engine(), 2, 8);
    let [query, cache, scores] = [[1, width], [LONGEST, width], [1, LONGEST]]
        .map(|[rows, cols]| Matrix::new(F32, [heads, rows, cols]));
    let first = engine
        .plan(&GemmDesc::new(query, cache.transposed(), scores).range(Axis::N, 1..=LONGEST))
        .unwrap();
    let second =
        engine.plan(&GemmDesc::new(scores, cache, query).range(Axis::K, 1..=LONGEST)).unwrap();
    let compiled = engine.kernel_counters().misses;

    let runtime = engine.runtime();
    let values = |count: u64| Vec::from_iter((0..count).map(|i| (i * i % 7 % 3) as f32 - 1.0));
    let (q, kv) = (values(query.span()), values(cache.span()));
    let [q_buffer, kv_buffer, s_buffer] =
        [&q, &kv, &vec![f32::NAN; 2 * LONGEST as usize]].map(|data| runtime.upload(data).unwrap());
    let outputs = runtime.storage(64 * LONGEST).unwrap();
    let record = |pass: &mut wgpu::ComputePass<'_>| {
        (1..=LONGEST).try_for_each(|length| {
            first.record(
                pass,
                &GemmArgs::new(&q_buffer, &kv_buffer, &s_buffer).size(Axis::N, length),
            )?;
            let output = Location::at(&outputs, 16 * (length - 1));
            second.record(pass, &GemmArgs::new(&s_buffer, &kv_buffer, output).size(Axis::K, length))
        })
    };
    runtime.submit(record).unwrap();
    assert_eq!(engine.kernel_counters().misses, compiled);

    let mut expected = [0.0; 16];
    for (token, got) in read(&engine, &outputs).chunks(16).enumerate() {
        for (i, sum) in expected.iter_mut().enumerate() {
            let row = &kv[(i / 8 * LONGEST as usize + token) * 8..][..8];
            *sum += row.iter().zip(&q[i / 8 * 8..]).map(|(k, q)| k * q).sum::<f32>() * row[i % 8];
        }
        assert_eq!(got, expected, "length {}", token + 1);
    }
}

#[test]
fn all_four_sizes_may_have_ranges_down_to_zero() {
    let (engine, matrix) = (engine(), Matrix::new(F32, [3, 8, 8]));
    let desc =
        GemmDesc::new(matrix, matrix, matrix).sums(Sums::RowsOfA, Matrix::new(F32, [3, 8, 1]));
    let axes = [(Axis::Batch, 3), (Axis::M, 8), (Axis::N, 8), (Axis::K, 8)];
    let plan = engine
        .plan(&axes.into_iter().fold(desc, |desc, (axis, most)| desc.range(axis, 0..=most)))
        .unwrap();
    let runtime = engine.runtime();
    for sizes @ [batch, m, n, k] in
        [[3, 8, 8, 8], [2, 5, 3, 7], [1, 1, 1, 1], [2, 2, 2, 0], [0, 8, 8, 8], [3, 4, 0, 5]]
    {
        let [ones, c, sums] = [(1f32, 192), (-1.0, 192), (-1.0, 24)]
            .map(|(value, count)| runtime.upload(&vec![value; count]).unwrap());
        let args = GemmArgs::new(&ones, &ones, &c).sums(&sums, 0.0);
        let args =
            axes.into_iter().zip(sizes).fold(args, |args, ((axis, _), size)| args.size(axis, size));
        runtime.submit(|pass| plan.record(pass, &args)).unwrap();
        let value = |inside: bool| if inside { k as f32 } else { -1.0 };
        assert_eq!(
            read(&engine, &c),
            Vec::from_iter((0..192).map(|i| value(i / 64 < batch && i / 8 % 8 < m && i % 8 < n)))
        );
        assert_eq!(
            read(&engine, &sums),
            Vec::from_iter((0..24).map(|i| value(i / 8 < batch && i % 8 < m)))
        );
    }
}

#[test]
fn the_one_call_road_compiles_nothing_the_second_time() {
    let engine = common::noop_engine(Default::default(), Default::default());
    let [a, b, c] = [0; 3].map(|_| engine.runtime().storage(4 << 20).unwrap());
    let sweep = || {
        let mut encoder = engine.runtime().device().create_command_encoder(&Default::default());
        for m in 1..=512 {
            let rows = Matrix::new(F32, [m, 1024]);
            engine
                .gemm(&mut encoder, rows.at(&a), Matrix::new(F32, [1024, 1024]).at(&b), rows.at(&c))
                .unwrap();
        }
        engine.runtime().queue().submit([encoder.finish()]);
        engine.kernel_counters()
    };
    let first = sweep();
    assert!(first.misses <= 16 && sweep() == first);
}

#[test]
fn the_short_road_takes_any_layout() {
    let (engine, data) = (engine(), [1f32, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let rows = HostMatrix::new(&data, [2, 3]);
    assert_eq!(engine.matmul(rows, rows.transposed()).unwrap(), [14.0, 32.0, 32.0, 77.0]);
    let (batch, every_other) =
        (HostMatrix::new(&data, [2, 1, 3]), HostMatrix::strided(&data, [3, 1], [2, 1]));
    assert_eq!(engine.matmul(batch, every_other).unwrap(), [22.0, 49.0]);
    assert_eq!(engine.matmul(HostMatrix::new(&data, [0, 2]), rows).unwrap(), [0f32; 0]);
    assert_eq!(
        engine.matmul(HostMatrix::new(&data, [1, 0]), HostMatrix::new(&data, [0, 2])).unwrap(),
        [0.0; 2]
    );
    let three = [half::f16::from_f32(3.0)];
    assert_eq!(
        engine.matmul(HostMatrix::new(&three, [1, 1]), HostMatrix::new(&three, [1, 1])).unwrap(),
        [half::f16::from_f32(9.0)]
    );
    assert!(matches!(engine.matmul(rows, rows), Err(Error::Shape { argument: Argument::B, .. })));
    assert!(matches!(
        engine.matmul(rows, HostMatrix::new(&data, [3, 3])),
        Err(Error::Short { argument: Argument::B, .. })
    ));
}

#[test]
#[cfg(feature = "ndarray")]
fn ndarray_views_of_every_kind() {
    use ndarray::{Array, s};
    let (engine, whole) = (engine(), Array::from_shape_fn((6, 6), |(i, j)| (i * 7 + j * j) as f32));
    let views = [
        whole.view(),
        whole.t(),
        whole.slice(s![..;-1, ..]),
        whole.slice(s![..;-2, ..;-1]),
        whole.slice(s![1..3, ..]),
        whole.slice(s![..0, ..]),
    ];
    for a in views {
        assert_eq!(engine.matmul_arrays(a, a.t()).unwrap(), a.dot(&a.t()));
    }
    let batch = engine
        .matmul_arrays(whole.broadcast((2, 6, 6)).unwrap(), whole.broadcast((1, 6, 6)).unwrap())
        .unwrap();
    assert_eq!(batch, whole.dot(&whole).broadcast((2, 6, 6)).unwrap());
    // A broadcast is not expanded, so the size of its product is what gets refused.
    let one = ndarray::array![[1f32]];
    let vast = one.broadcast((1 << 20, 1 << 20)).unwrap();
    assert!(matches!(engine.matmul_arrays(vast, vast), Err(Error::Limit { .. })));
    assert_eq!(
        engine
            .matmul_arrays(one.broadcast((1, 7)).unwrap(), one.broadcast((7, 2)).unwrap())
            .unwrap(),
        ndarray::array![[7.0, 7.0]]
    );
}

#[test]
fn quantized_weights_come_back_within_half_a_step() {
    let engine = engine();
    let weights =
        Vec::from_iter((0..3 * 32).map(|i| if i < 16 { 0.0 } else { (i as f32).sin() + 0.5 }));
    let identity = engine
        .runtime()
        .upload(&Vec::from_iter((0..32 * 32).map(|i| f32::from(i % 33 == 0))))
        .unwrap();
    for dtype in [DType::S8, DType::U8, DType::S4, DType::U4] {
        let quantized = Quantized::new(&weights, [3, 32], dtype, 16).unwrap();
        let (buffers, c) = (
            quantized.upload(engine.runtime()).unwrap(),
            engine.runtime().storage(4 * 96).unwrap(),
        );
        let plan = engine
            .plan(&buffers.desc(Matrix::new(F32, [32, 32]), Matrix::new(F32, [3, 32]).transposed()))
            .unwrap();
        engine.runtime().submit(|pass| plan.record(pass, &buffers.args(&identity, &c))).unwrap();
        for (i, got) in read(&engine, &c).into_iter().enumerate() {
            assert!(
                (got - weights[i]).abs() <= 0.501 * quantized.scales()[i / 16],
                "{dtype} at {i}"
            );
        }
    }
    assert!(
        Quantized::new(&weights, [3, 32], DType::S8, 5).is_err()
            && Quantized::new(&[f32::NAN], [1, 1], DType::S8, 1).is_err()
    );
}

#[test]
#[allow(unsafe_code)]
fn saved_kernels_are_restored_and_a_bad_blob_does_no_harm() {
    let (first, second, desc) = (engine(), engine(), product([F32; 3], [4; 3], false));
    first.plan(&desc).unwrap();
    let blob = first.save_kernels();
    // SAFETY: the blob is what `save_kernels` just gave, whole or cut.
    let load = |blob| unsafe { second.load_kernels(blob) };
    assert_eq!(load(&blob[..100]), Err(kernel::LoadError::Truncated { length: 100 }));
    assert_eq!(load(&blob), Ok(1));
    let ones = HostMatrix::new(&[1f32; 16], [4, 4]);
    assert_eq!(second.matmul(ones, ones).unwrap(), [4.0; 16]);
    assert_eq!(second.kernel_counters().restored, 1);
}

#[test]
fn tuning_is_remembered_saved_and_loaded() {
    let (engine, desc) = (engine(), product([F32; 3], [2, 16, 2048], true));
    let measured = engine.tune(&desc, &Preferences::default(), Duration::from_secs(4)).unwrap();
    assert!(measured.iter().all(|measurement| measurement.time_us > 0.0));
    assert_eq!(
        (engine.scratch_size(), engine.plan(&desc).unwrap().algorithm()),
        (0, measured[0].algorithm)
    );

    let (folder, other) = (tempfile::tempdir().unwrap(), self::engine());
    engine.save_tuning(folder.path().join("tuning.json")).unwrap();
    assert_eq!(other.load_tuning(folder.path().join("tuning.json")).unwrap(), 1);
    assert_eq!(other.plan(&desc).unwrap().algorithm(), measured[0].algorithm);
    assert!(matches!(
        other.load_tuning(folder.path().join("absent.json")),
        Err(FileError::Io { .. })
    ));
}

#[test]
fn an_entry_can_be_excluded_by_name() {
    let adapter = block_on(wgpu::Instance::default().request_adapter(&Default::default())).unwrap();
    let (device, queue) = block_on(adapter.request_device(&Default::default())).unwrap();
    let chosen = |options| {
        let engine = Engine::with_options(&adapter, &device, &queue, options)?;
        let algorithm = engine
            .planner()
            .outline(&product([F32; 3], [256; 3], false), &Preferences::default().max_scratch(0))?
            .algorithm();
        Ok(engine.planner().name(algorithm.id()))
    };
    let usual = chosen(EngineOptions::default()).unwrap();
    assert_ne!(chosen(EngineOptions::default().exclude(&usual)).unwrap(), usual);
    assert_eq!(
        chosen(EngineOptions::default().exclude("nothing")),
        Err(Error::UnknownEntry { name: "nothing".into() })
    );
    assert!(chosen(EngineOptions::default().exclude("plain")).is_err());
}
