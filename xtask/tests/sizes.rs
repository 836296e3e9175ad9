//! Sizes from the GPU, strides that follow the sizes, and calls that are resized. `random.rs` has more.

mod common;

use common::*;
use pollster::block_on;
use wgemm::DType::F32;
use wgemm::scratch::Registry;
use wgemm::{Axis, Error, GemmArgs, GemmDesc, Matrix, Preferences, Sequence};
use xtask::check::Breadth::{Chosen, Families, Named};

#[test]
fn two_sizes_in_one_submit_each_hold() {
    for engine in [engine(), bare_engine()] {
        let (runtime, row) = (engine.runtime(), Matrix::new(F32, [1, 8]));
        let desc =
            GemmDesc::new(row, row.transposed(), Matrix::scalar(F32)).beta().range(Axis::K, 4..=8);
        let a = runtime.upload(&[1f32, 1.0, 1.0, 1.0, 10.0, 100.0, 0.0, 0.0]).unwrap();
        let (ones, c) = (runtime.upload(&[1f32; 8]).unwrap(), runtime.storage(4).unwrap());
        let args = GemmArgs::new(&a, &ones, &c).beta(1.0).size(Axis::K, 8);
        let mut call = engine.plan(&desc).unwrap().bind_resizable(&args).unwrap();
        let compiled = engine.kernel_counters();

        let record = |pass: &mut wgemm::wgpu::ComputePass<'_>| {
            [5, 6, 4, 5]
                .into_iter()
                .try_for_each(|k| call.resize([(Axis::K, k)]).map(|()| call.record(pass)))
        };
        runtime.submit(record).unwrap();
        assert_eq!(
            block_on(runtime.download::<f32>(c.slice(..))).unwrap(),
            [14.0 + 114.0 + 4.0 + 14.0]
        );
        assert_eq!(engine.kernel_counters(), compiled);
    }
}

#[test]
fn scores_need_room_only_for_the_sizes_that_calls_have() {
    let engine = bare_engine();
    let [queries, keys, scores] =
        [[32, 2048, 1], [32, 1, 32768], [32, 2048, 32768]].map(|shape| Matrix::new(F32, shape));
    let desc = |scores| {
        GemmDesc::new(queries, keys, scores).range(Axis::M, 1..=2048).range(Axis::N, 1..=32768)
    };
    assert!(matches!(engine.plan(&desc(scores)), Err(Error::Limit { .. })));

    let plain = Preferences::default().algorithm(engine.planner().find("plain").unwrap());
    let (plan, runtime) =
        (engine.plan_with(&desc(scores.following_sizes(4)), &plain).unwrap(), engine.runtime());
    let [a, b] = [(queries, 2f32), (keys, 3.0)]
        .map(|(it, value)| runtime.upload(&vec![value; it.span() as usize]).unwrap());
    let c = runtime.storage(32 * 2 * 4 * 4).unwrap();
    let mut call =
        plan.bind_resizable(&GemmArgs::new(&a, &b, &c).size(Axis::M, 2).size(Axis::N, 3)).unwrap();
    assert!(matches!(call.resize([(Axis::N, 5)]), Err(Error::Short { .. })));
    runtime
        .submit(|pass| {
            call.record(pass);
            Ok::<_, Error>(())
        })
        .unwrap();
    assert_eq!(
        block_on(runtime.download::<f32>(c.slice(..))).unwrap(),
        [6.0, 6.0, 6.0, 0.0].repeat(64)
    );
    call.resize([(Axis::M, 1), (Axis::N, 5)]).unwrap();
}

#[test]
fn every_main_loop_takes_sizes_from_buffers() {
    check(
        &engine(),
        "--data=wild --dt=bf16:bf16:f32 --wtag=ba --range=m:0:buffer --range=k:0:buffer 12x72:72x24",
        Families,
    );
}

#[test]
fn a_large_grid_is_counted_and_its_windows_are_cut() {
    let line = "--range=n:0:buffer --range=m:3 --sum-ab=b 4x1:1x60000";
    let outline = |engine: &wgemm::Engine| {
        engine.planner().outline(&case(line).desc(), &Preferences::default()).unwrap().to_string()
    };
    let engine = cramped_engine(1 << 19);
    assert!(outline(&engine).contains("the GPU counts"), "{}", outline(&engine));
    check(&engine, line, Chosen);
}

#[test]
fn many_experts_are_sorted_whatever_the_size_in_the_buffer() {
    let line = "--routed=2 --range=m:1:buffer 8x4:256x4x4";
    check(&bare_engine(), line, Named(vec!["plain+sort".into()]));
}

#[test]
fn a_buffer_of_a_following_matrix_holds_its_largest_size() {
    let engine = bare_engine();
    let [a, b, c] = [[2, 1], [1, 5], [2, 5]].map(|shape| Matrix::new(F32, shape));
    let c = c.following_sizes(4);
    let plain = Preferences::default().algorithm(engine.planner().find("plain").unwrap());
    let plan = engine.plan_with(&GemmDesc::new(a, b, c).range(Axis::N, 1..=5), &plain).unwrap();
    let [a, b, c] = [a, b, c].map(|it| engine.runtime().storage(it.buffer_size()).unwrap());
    let mut call = plan.bind_resizable(&GemmArgs::new(&a, &b, &c).size(Axis::N, 1)).unwrap();
    assert_eq!(call.resize([(Axis::N, 5)]), Ok(()));
}

#[test]
fn a_nested_plan_finds_its_scratch_and_a_step_its_sequence() {
    let engine = bare_engine();
    let (runtime, row) = (engine.runtime(), Matrix::new(F32, [1, 1 << 18]));
    let (mut registry, desc) =
        (Registry::new(), GemmDesc::new(row, row.transposed(), Matrix::scalar(F32)));
    registry.book("x", row.buffer_size(), 256).unwrap();
    let plan = engine.plan_nested(&desc, registry.during(..), "dot").unwrap();
    assert!(plan.algorithm().scratch_size() > 0 && engine.scratch_size() == 0);

    let layout = registry.layout();
    let (storage, c) = (
        runtime.upload(&vec![1f32; layout.size() as usize / 4]).unwrap(),
        runtime.storage(4).unwrap(),
    );
    let grantor = layout.grant(storage.slice(..)).unwrap();
    let x = grantor.piece(&"x").unwrap();
    let args = GemmArgs::new(x, x, &c).scratch(&grantor);
    assert_eq!(engine.plan(&desc.aliased()).unwrap().bind(&args).unwrap_err(), Error::NotNested);

    let (mut sequence, mut other) = (Sequence::new(), Sequence::new());
    let step = sequence.push(plan.bind(&args).unwrap());
    other.push(plan.bind(&args).unwrap());
    assert_eq!(other.step(step).unwrap_err(), Error::UnknownStep);
    assert_eq!(sequence.step(step).unwrap().resize([]), Err(Error::NotResizable));
    runtime
        .submit(|pass| {
            sequence.record(pass);
            Ok::<_, Error>(())
        })
        .unwrap();
    assert_eq!(block_on(runtime.download::<f32>(c.slice(..))).unwrap(), [262_144.0]);
}
