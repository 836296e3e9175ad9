//! Calls that are recorded in parts.

mod common;

use std::time::Duration;

use common::*;
use wgemm::{Argument, BoundGemm, Engine, EngineOptions, Error, HostMatrix, Plan, Preferences};
use xtask::device::DeviceFlags;
use xtask::oracle::Oracle;
use xtask::placed::Placed;
use xtask::preset::Preset;

fn submit(engine: &Engine, call: &BoundGemm) {
    let mut encoder = engine.runtime().device().create_command_encoder(&Default::default());
    call.encode(&mut encoder);
    engine.runtime().queue().submit([encoder.finish()]);
}

/// Runs a case in parts of at most a `fraction`th of its time, with another plan scribbling on the
/// engine's scratch between them. Gives the plan.
fn run_in_parts(engine: &Engine, line: &str, preferences: Preferences, fraction: u32) -> Plan {
    let oracle = Oracle::new(&case(line));
    let (desc, [whole, parted]) =
        (oracle.case.desc(), [0; 2].map(|_| Placed::new(engine, &oracle, 0).unwrap()));
    let time =
        engine.plan_with(&desc, &preferences).unwrap().bind(&whole.args()).unwrap().estimate()
            / fraction;
    let plan = engine.plan_with(&desc, &preferences.parts_under(time)).unwrap();

    let other = Oracle::new(&case("8x4096:4096x8"));
    let scribbler = engine.plan(&other.case.desc()).unwrap();
    assert!(scribbler.algorithm().scratch_size() > 0);
    let scribble = scribbler.bind(&Placed::new(engine, &other, 0).unwrap().args()).unwrap();

    let mut count = 0;
    for part in plan.parts(&parted.args()).unwrap().map(Result::unwrap) {
        assert!(part.estimate() < time, "{line}: {:?} against {time:?}", part.estimate());
        submit(engine, &part);
        submit(engine, &scribble);
        count += 1;
    }
    assert!((fraction..8 * fraction).contains(&count), "{line}: {count} parts");
    pollster::block_on(parted.judge(&plan)).unwrap();
    whole.verify(&plan).unwrap();
    assert!(whole.read(Argument::C).unwrap() == parted.read(Argument::C).unwrap(), "{line}");
    plan
}

/// An engine that takes every adapter for the same GPU, so that its estimates are the same too.
fn described_engine() -> Engine {
    let profile = Preset::Intel.planner().profile().clone();
    let runtime = bare_engine().runtime().clone();
    let adapter = xtask::stand_in::adapter(wgemm::Capabilities {
        name: "Intel Arc 140V".into(),
        ..Preset::Intel.capabilities()
    });
    Engine::with_options(&adapter, runtime.device(), runtime.queue(), options().profile(profile))
        .unwrap()
}

#[test]
fn parts_keep_to_their_time_and_give_the_bits_of_the_whole() {
    let (engine, any) = (described_engine(), Preferences::default());
    // With a beta, a workgroup that ran twice would show.
    run_in_parts(&engine, "--beta=1 --sum-ab=a 3x500x128:1x128x700", any.max_scratch(0), 6);
    let posts = ["add:f32:per_tensor"; 7].join("+");
    let gathering =
        run_in_parts(&engine, &format!("--attr-post-ops={posts} 600x32:32x600"), any, 8);
    assert!(gathering.outline().to_string().contains("gather"));
    let repacking = run_in_parts(&engine, "--dt=s8:s8:s32 --stag=ba 700x601:601x700", any, 16);
    assert_ne!(repacking.algorithm().id().repacks, 0);
}

#[test]
fn k_is_split_where_one_workgroup_would_take_too_long() {
    let (engine, line) = (described_engine(), "32x40000:40000x32");
    let usual = engine.plan(&case(line).desc()).unwrap().algorithm().id().slices;
    let plan = run_in_parts(&engine, line, Preferences::default(), 8);
    assert!(plan.algorithm().id().slices > usual);

    let instant = Preferences::default().parts_under(Duration::from_nanos(1));
    let error = engine.plan_with(&case(line).desc(), &instant).unwrap_err();
    assert!(matches!(error, Error::Rejected { .. }) && error.to_string().contains("parts_under"));
}

#[test]
fn a_folded_grid_is_cut_without_overshooting() {
    let profile = Preset::Intel.planner().profile().clone();
    let few_workgroups = |device: &mut wgemm::wgpu::DeviceDescriptor<'_>| {
        device.required_limits.max_compute_workgroups_per_dimension = 13
    };
    let engine =
        DeviceFlags::default().engine_with(options().profile(profile), few_workgroups).unwrap();
    run_in_parts(&engine, "--beta=1 1000x64:64x900", Preferences::default().max_scratch(0), 3);
}

#[test]
fn a_part_holds_a_bounded_number_of_bind_groups() {
    let engine = cramped_engine(2048);
    let oracle = Oracle::new(&case("3000x16x16:3000x16x1"));
    let (plan, placed) =
        (engine.plan(&oracle.case.desc()).unwrap(), Placed::new(&engine, &oracle, 0).unwrap());
    let sizes = Vec::from_iter(plan.parts(&placed.args()).unwrap().map(|part| {
        let part = part.unwrap();
        submit(&engine, &part);
        part.dispatches()
    }));
    assert_eq!(sizes, [1024, 1024, 952]);
    pollster::block_on(placed.judge(&plan)).unwrap();
}

#[test]
fn the_short_road_keeps_to_the_engines_submit_time() {
    let engine = |time| {
        let options = EngineOptions::default().profile(Preset::Intel.planner().profile().clone());
        DeviceFlags::default().engine(options.skip_self_check().submit_time(time)).unwrap()
    };
    let ones = vec![1f32; 512 * 512];
    let square = HostMatrix::new(&ones, [512, 512]);
    let product = engine(Duration::from_micros(60)).matmul(square, square).unwrap();
    assert!(product.iter().all(|&element| element == 512.0));
    assert!(engine(Duration::ZERO).matmul(square, square).is_err());
}
