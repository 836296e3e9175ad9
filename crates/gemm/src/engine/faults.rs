//! Tests that need something to go wrong underneath: a kernel is put in the cache with a fault in it.

use std::time::Duration;

use pollster::block_on;
use wgemm_catalog::Features;
use wgemm_kernel::BinaryKernel;
use wgemm_scratch::Damage;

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
    engine.0.kernels.get_or_realize(config, faulty).unwrap();
}

fn with(entry: u16, slices: u32, repacks: u8) -> Preferences {
    Preferences::default().algorithm(AlgorithmDesc::new(
        AlgorithmId { entry, slices, repacks },
        false,
        0,
    ))
}

fn deep() -> GemmDesc {
    GemmDesc::new(
        Matrix::new(F32, [8, 1024]),
        Matrix::new(F32, [1024, 8]),
        Matrix::new(F32, [8, 8]),
    )
}

/// Only a kernel that writes partial sums has this line.
const PARTIAL_STORE: &str = "    let first = origin(params.c) + slice * params.slice_stride;";

fn overrunning_store() -> String {
    format!(
        "    c[(origin(params.c) + params.slices * params.slice_stride) / 4u].x = 0u;\n{PARTIAL_STORE}"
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
        (whole, "vec4f(params.alpha)", "vec4f(1.25)".into()),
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

#[test]
#[ignore = "needs cooperative matrices"]
fn wrong_matrices_are_left_out_and_right_ones_kept() {
    let matrices = |engine: &Engine| engine.planner().limits.features & Features::TENSOR_OPS;
    let sound = engine(EngineOptions::default());
    let offered = matrices(&sound);
    assert!(!offered.is_empty() && matrices(&block_on(sound.checked()).unwrap()) == offered);

    let faulty = engine(EngineOptions::default());
    for feature in offered.iter() {
        let (desc, preferences) = faulty.known_product(feature).unwrap().unwrap();
        sabotage(&faulty, &desc, &preferences, "= coopLoadT<", "= coopLoad<");
    }
    assert!(matrices(&block_on(faulty.checked()).unwrap()).is_empty());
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
    let kernels = kernel::KernelCache::new(&runtime, super::KERNELS_KEPT).into();
    let engine = Engine::from_parts(planner, runtime, kernels, false);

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
