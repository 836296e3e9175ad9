//! Tests that need something to go wrong underneath: a kernel is put in the cache with a fault in it.

use std::time::Duration;

use pollster::block_on;
use wgemm_catalog::Features;
use wgemm_kernel::BinaryKernel;
use wgemm_scratch::Damage;

use super::self_check::Family;
use crate::DType::F32;
use crate::*;

#[allow(unsafe_code)]
fn engine(options: EngineOptions) -> Engine {
    let adapter = block_on(wgpu::Instance::default().request_adapter(&Default::default())).unwrap();
    // SAFETY: trying wgpu's experimental cooperative matrices is the point.
    let experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
    let mut descriptor = wgpu::DeviceDescriptor { experimental_features, ..Default::default() };
    recommend(&adapter, &mut descriptor);
    let (device, queue) = block_on(adapter.request_device(&descriptor)).unwrap();
    Engine::with_options(&adapter, &device, &queue, options.skip_self_check()).unwrap()
}

/// Caches the first kernel of a plan that has `right` in its text, with `wrong` in its place.
fn sabotage(engine: &Engine, desc: &GemmDesc, preferences: &Preferences, right: &str, wrong: &str) {
    let outline = engine.planner().outline(desc, preferences).unwrap();
    let config =
        outline.kernels.iter().find(|config| config.wgsl().unwrap().contains(right)).unwrap();
    let faulty = || BinaryKernel::new(&config.wgsl()?.replace(right, wrong), "main");
    engine.0.kernels.cache.get_or_realize(config, faulty).unwrap();
}

fn with(entry: u16, slices: u32, repacks: u8) -> Preferences {
    Preferences::default().algorithm(AlgorithmId { entry, slices, repacks })
}

fn deep() -> GemmDesc {
    GemmDesc::new(
        Matrix::new(F32, [8, 1024]),
        Matrix::new(F32, [1024, 8]),
        Matrix::new(F32, [8, 8]),
    )
}

/// Only a kernel that writes partial sums has this line.
const PARTIAL_STORE: &str = "    first += tile.slice * params.slice_stride;";

fn overrunning_store() -> String {
    format!(
        "    c_binding[(first + params.slices * params.slice_stride) / 4u].x = 0u;\n{PARTIAL_STORE}"
    )
}

#[test]
fn an_overrun_of_four_bytes_in_a_nested_piece_is_named() {
    let (engine, desc, nested) = (
        engine(EngineOptions::default().protect_scratch()),
        deep().unaligned(Of::A),
        with(1, 4, 1),
    );
    sabotage(&engine, &desc, &nested, PARTIAL_STORE, &overrunning_store());
    let (plan, runtime) = (engine.plan_with(&desc, &nested).unwrap(), engine.runtime());
    let [input, c] = [32768, 256].map(|size| runtime.storage(size).unwrap());
    runtime.submit(|pass| plan.record(pass, &GemmArgs::new(&input, &input, &c))).unwrap();
    let damage =
        Damage::Overrun { path: "Product(0)/Child/Partials".into(), size: 1024, offset: 1024 };
    assert_eq!(engine.check_scratch(&plan), Err(Error::Damage(damage)));
}

#[test]
fn tuning_throws_out_wrong_results_and_overruns() {
    let (engine, desc, any) =
        (engine(EngineOptions::default()), deep(), Preferences::default().tensor_ops(false));
    let mut promising = engine.planner().rank(&desc, &any).unwrap().candidates;
    let hopeless = 2.0 * promising[0].estimate.time_us;
    promising.retain(|candidate| candidate.estimate.time_us < hopeless);
    let [whole, split] = [false, true].map(|split| {
        promising
            .iter()
            .map(|candidate| candidate.algorithm)
            .find(|algorithm| (algorithm.id().slices > 1) == split)
    });
    let faults = [
        (whole, "params.alpha * x", "1.25 * x".into()),
        (split, PARTIAL_STORE, overrunning_store()),
    ];
    let faults = faults.map(|(algorithm, right, wrong)| {
        algorithm.inspect(|&algorithm| {
            sabotage(&engine, &desc, &any.algorithm(algorithm), right, &wrong)
        })
    });
    assert!(faults.iter().any(Option::is_some));

    let measured = engine.tune(&desc, &any, Duration::from_secs(600)).unwrap();
    assert!(measured.iter().all(|measurement| !faults.contains(&Some(measurement.algorithm))));
}

/// Whether any f16 and any integer kernel is left on the matrices, once the self-check has met this
/// fault in the kernel that it runs for each of `integer`.
fn matrices_left(integer: &[bool], right: &str, wrong: &str) -> [bool; 2] {
    let engine = engine(EngineOptions::default());
    let offered = engine.planner().limits.features & Features::TENSOR_OPS;
    for feature in offered.iter() {
        for &integer in integer {
            let (desc, named) = engine.known_product(Family { feature, integer }).unwrap().unwrap();
            sabotage(&engine, &desc, &named, right, wrong);
        }
    }
    let checked = block_on(engine.checked()).unwrap();
    [false, true].map(|integer| {
        let mut families = offered.iter().map(|feature| Family { feature, integer });
        families.any(|family| checked.known_product(family).unwrap().is_some())
    })
}

#[test]
#[ignore = "needs cooperative matrices"]
fn wrong_matrices_are_left_out_and_inexact_ones_lose_only_integers() {
    assert_eq!(matrices_left(&[], "", ""), [true, true]);
    assert_eq!(matrices_left(&[false], "coopLoadT<", "coopLoad<"), [false, false]);
    // Sums that are a few units in the last place too small, and sums that went through f16.
    let [read, inexact] = ["(patch_quad(", "(0.9999998 * patch_quad("];
    assert_eq!(matrices_left(&[false, true], read, inexact), [true, false]);
    assert_eq!(matrices_left(&[false], read, "(0.9995 * patch_quad("), [false, false]);
    let flushed = "= select(values, vec4<f16>(), abs(values) < vec4<f16>(0x1p-14));";
    assert_eq!(matrices_left(&[false], "= values;", flushed), [false, false]);
}

/// The planner believes in more workgroup memory than the device has, so some kernels do not build.
fn engine_that_refuses_large_tiles() -> Engine {
    let limits = wgpu::Limits { max_compute_workgroup_storage_size: 5000, ..Default::default() };
    let descriptor = wgpu::DeviceDescriptor { required_limits: limits, ..Default::default() };
    let (device, queue) = wgpu::Device::noop(&descriptor);
    let capabilities = Capabilities { vendor: 0x10DE, ..Default::default() };
    let planner = Planner::new(capabilities.clone(), Profile::for_device(&capabilities));
    Engine::unchecked(planner, kernel::Runtime::new(&device, &queue), &EngineOptions::default())
}

#[test]
fn a_kernel_that_does_not_build_is_remembered_and_passed_over() {
    let (engine, any) = (engine_that_refuses_large_tiles(), Preferences::default());
    let square = Matrix::new(F32, [2048, 2048]);
    let desc = GemmDesc::new(square, square, square);
    let first_choice = engine.planner().outline(&desc, &any).unwrap().algorithm();
    let name = |plan: Result<Plan>| engine.planner().name(plan.unwrap().algorithm().id());
    assert_eq!(name(engine.plan(&desc)), "tiles-32x32x16");

    let compiled = engine.kernel_counters().misses;
    assert_eq!(name(block_on(engine.plan_async(&desc, &any))), "tiles-32x32x16");
    let named = engine.plan_with(&desc, &any.algorithm(first_choice));
    assert!(matches!(named, Err(Error::Compile(_))));
    assert_eq!(engine.kernel_counters().misses, compiled);

    // Each span of a range finds its own way round.
    engine.plan(&desc.range(Axis::M, 1..=2048)).unwrap();
}

#[test]
fn checked_planning_passes_over_a_kernel_that_is_wrong_far_from_the_origin() {
    let (engine, any) = (engine(EngineOptions::default()), Preferences::default().max_scratch(0));
    let [a, b, c] = [[600, 24], [24, 530], [600, 530]].map(|shape| Matrix::new(F32, shape));
    let desc = GemmDesc::new(a, b, c);
    let first_choice = engine.planner().outline(&desc, &any).unwrap().algorithm();
    // The last column is left out, but only where N is ragged.
    let edge = ["at.y + i < tile.bounds.y", "at.y + i < tile.bounds.y - tile.bounds.y % 4u / 2u"];
    sabotage(&engine, &desc, &any, edge[0], edge[1]);
    assert_eq!(engine.plan_with(&desc, &any).unwrap().algorithm(), first_choice);

    let checked = engine.plan_checked(&desc, &any).unwrap().algorithm();
    assert_ne!(checked, first_choice);
    assert_eq!(engine.plan_with(&desc, &any).unwrap().algorithm(), checked);
    assert!(matches!(
        engine.plan_checked(&desc, &any.algorithm(first_choice)),
        Err(Error::Wrong { .. })
    ));
}

#[test]
fn checked_planning_tries_every_span_of_a_range_and_keeps_right_kernels() {
    let (engine, any) = (engine(EngineOptions::default()), Preferences::default());
    let (weights, sums) =
        (Matrix::new(DType::Q4_0, [48, 256]).transposed(), Matrix::new(F32, [16, 1]));
    let layer = |m| GemmDesc::new(Matrix::new(F32, [m, 256]), weights, Matrix::new(F32, [m, 48]));
    let ranged = layer(16).sums(Sums::RowsOfA, sums).range(Axis::M, 1..=16).range(Axis::K, 0..=256);
    engine.plan_checked(&ranged, &any).unwrap();
    assert!(engine.0.kernels.failures.read().is_empty());

    let fresh = self::engine(EngineOptions::default());
    sabotage(&fresh, &layer(1), &any, "params.alpha * x", "1.25 * x");
    fresh.plan_checked(&layer(16).range(Axis::M, 1..=16), &any).unwrap();
    assert_eq!(fresh.0.kernels.failures.read().len(), 1);
}

#[test]
fn scratch_that_cannot_be_reserved_brings_the_fallback() {
    // The planner believes in larger buffers than the device will give.
    let limits = wgpu::Limits { max_buffer_size: 128, ..Default::default() };
    let (device, queue) = wgpu::Device::noop(&wgpu::DeviceDescriptor {
        required_limits: limits,
        ..Default::default()
    });
    let (runtime, capabilities) = (kernel::Runtime::new(&device, &queue), Capabilities::default());
    let planner = Planner::new(capabilities.clone(), Profile::for_device(&capabilities));
    let engine = Engine::unchecked(planner, runtime, &EngineOptions::default());

    let desc = GemmDesc::new(
        Matrix::new(F32, [32, 65536]),
        Matrix::new(F32, [65536, 32]),
        Matrix::new(F32, [32, 32]),
    );
    let config = engine.planner().rank(&desc, &Preferences::default()).unwrap().config().unwrap();
    let planned = |config: AlgorithmConfig| {
        engine
            .plan_with(&desc, &Preferences::default().algorithm(config))
            .map(|plan| plan.algorithm())
    };
    assert!(matches!(
        planned(config.algorithm.into()),
        Err(Error::Device(kernel::DeviceError::TooLarge { .. }))
    ));
    assert_eq!(planned(config).ok(), config.fallback);
    assert_eq!(planned(AlgorithmConfig::default()).ok(), config.fallback);
}
