//! States, launches and the cache. These need an adapter, and fail without one.

use std::num::NonZeroUsize;
use std::sync::Barrier;
use std::sync::atomic::{AtomicU32, Ordering};

use pollster::block_on;
use wgemm_kernel::*;

const SOURCE: &str = "
struct Scalars { first: u32, count: u32, value: f32 }
var<immediate> scalars: Scalars;
@group(0) @binding(3) var<storage, read_write> output: array<f32>;
@group(0) @binding(1) var<storage, read> input: array<f32>;

@compute @workgroup_size(1)
fn add(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = invocation_index(id, grid, 0u, 1u);
    if i < scalars.count { output[scalars.first + i] += input[0] + scalars.value; }
}

@compute @workgroup_size(1)
fn reset() { output[0] = 0.0; }";

fn runtime(features: wgpu::Features) -> Runtime {
    let adapter = block_on(wgpu::Instance::default().request_adapter(&Default::default()));
    let mut descriptor =
        wgpu::DeviceDescriptor { required_features: features, ..Default::default() };
    descriptor.required_limits.max_immediate_size =
        128 * u32::from(features.contains(wgpu::Features::IMMEDIATES));
    let adapter = adapter.expect("no adapter: run `cargo xtask test`");
    let (device, queue) = block_on(adapter.request_device(&descriptor)).unwrap();
    Runtime::new(&device, &queue)
}

fn binary() -> BinaryKernel {
    BinaryKernel::new(SOURCE, "add").unwrap()
}

fn args<'a>(
    input: &'a wgpu::Buffer,
    output: &'a wgpu::Buffer,
    first: u32,
    count: u32,
) -> [Arg<'a>; 5] {
    [
        Arg::buffer("input", input.slice(..)),
        Arg::buffer("output", output.slice(..)),
        Arg::u32("first", first),
        Arg::u32("count", count),
        Arg::f32("value", first as f32),
    ]
}

#[test]
fn a_binary_knows_its_arguments_and_size() {
    let binary = binary();
    let names = |kernel: &BinaryKernel| {
        Vec::from_iter(kernel.parameters().iter().map(|p| p.name().to_owned()))
    };
    assert_eq!(names(&binary), ["input", "output", "first", "count", "value"]);
    assert_eq!(names(&binary.sibling("reset").unwrap()), ["output"]);
    assert_eq!(binary.parameters()[0].ty(), ArgType::Storage { writable: false, min_size: 4 });
    assert_eq!(binary.parameters()[4].ty(), ArgType::F32);
    assert!(matches!(binary.sibling("other"), Err(CompileError::NoEntryPoint { .. })));
    binary.clear();
    assert_eq!((binary.source(), binary.size()), (None, SOURCE.len()));
}

#[test]
fn a_realized_kernel_shares_its_binary_until_that_is_cleared() {
    let (runtime, binary) = (runtime(Default::default()), binary());
    let kernel = binary.realize(&runtime).unwrap();
    kernel.binary().realize(&runtime).unwrap();
    assert_eq!(kernel.binary().source().as_deref(), Some(SOURCE));

    binary.clear();
    assert_eq!(kernel.binary().source(), None);
    assert!(matches!(binary.realize(&runtime), Err(CompileError::Cleared { .. })));
    let (input, output) = (runtime.upload(&[5f32]).unwrap(), runtime.storage(4).unwrap());
    runtime.submit(|pass| kernel.parallel_for(pass, 1, &args(&input, &output, 0, 1))).unwrap();
    assert_eq!(block_on(runtime.download::<f32>(output.slice(..))).unwrap(), [5.0]);
}

#[test]
fn entry_points_of_one_module_cost_one_build() {
    let (runtime, first) = (runtime(Default::default()), binary());
    let mut programs = ProgramList::new(&runtime);
    programs.realize(&first).unwrap();
    programs.realize(&first.sibling("reset").unwrap()).unwrap();
    assert_eq!(programs.modules_built(), 1);
    programs.realize(&binary()).unwrap();
    assert_eq!(programs.modules_built(), 2);
}

#[test]
fn a_bad_shader_is_an_error_with_its_line() {
    for fault in ["let x = ;", "input[0] = 1.0;"] {
        let source = SOURCE.replace("output[0] = 0.0;", fault);
        let error = BinaryKernel::new(&source, "add").unwrap_err();
        assert!(matches!(error, CompileError::Invalid { line: Some(14), .. }), "{error:?}");
    }
    let texture = "@group(0) @binding(0) var t: texture_2d<f32>;
        @compute @workgroup_size(1) fn main() { _ = textureDimensions(t); }";
    assert!(matches!(BinaryKernel::new(texture, "main"), Err(CompileError::Unsupported { .. })));

    let runtime = runtime(Default::default());
    for beyond_the_device in [
        "enable f16; @compute @workgroup_size(1) fn main() { var x = 1h; }",
        "@compute @workgroup_size(1024) fn main() {}",
    ] {
        let result = BinaryKernel::new(beyond_the_device, "main").unwrap().realize(&runtime);
        assert!(matches!(result, Err(CompileError::Device { .. })));
    }
    binary().realize(&runtime).unwrap();
}

#[test]
fn each_call_keeps_its_scalars_and_long_ranges_fold() {
    for features in [wgpu::Features::empty(), wgpu::Features::IMMEDIATES] {
        let runtime = runtime(features);
        let kernel = binary().realize(&runtime).unwrap();
        let (input, output) =
            (runtime.upload(&[1f32]).unwrap(), runtime.storage(4 * 140_000).unwrap());
        let record = |pass: &mut wgpu::ComputePass<'_>| {
            for first in 0..1000 {
                kernel.parallel_for(pass, 1, &args(&input, &output, first, 1))?;
            }
            kernel.parallel_for(pass, 0, &args(&input, &output, 0, 1))?;
            kernel.parallel_for(pass, 139_000, &args(&input, &output, 1000, 139_000))
        };
        runtime.submit(record).unwrap();
        let got = block_on(runtime.download::<f32>(output.slice(..))).unwrap();
        assert!(got.iter().enumerate().all(|(i, &x)| x == 1.0 + i.min(1000) as f32));
    }
}

#[test]
fn a_bound_launch_changes_its_range_and_scalars_between_recordings() {
    for features in [wgpu::Features::empty(), wgpu::Features::IMMEDIATES] {
        let runtime = runtime(features);
        let (input, output) = (runtime.upload(&[10f32]).unwrap(), runtime.storage(16).unwrap());
        let mut dispatch = binary()
            .realize(&runtime)
            .unwrap()
            .bind(1, &args(&input, &output, 0, 4))
            .unwrap()
            .unwrap();
        let refused =
            dispatch.set_scalars(&[Arg::u32("first", 9), Arg::buffer("input", input.slice(..))]);
        assert!(matches!(refused, Err(LaunchError::NotScalar { .. })));

        let record = |pass: &mut wgpu::ComputePass<'_>| {
            dispatch.record(pass);
            dispatch.set_scalars(&[Arg::u32("first", 2), Arg::f32("value", 1.0)])?;
            for workgroups in [2, 0] {
                dispatch.set_workgroups(workgroups)?;
                dispatch.record(pass);
            }
            Ok::<_, LaunchError>(())
        };
        runtime.submit(record).unwrap();
        assert_eq!(
            block_on(runtime.download::<f32>(output.slice(..))).unwrap(),
            [10.0, 0.0, 11.0, 11.0]
        );
    }
}

#[test]
fn an_indirect_launch_reads_its_grid_as_it_runs() {
    let runtime = runtime(Default::default());
    let (kernel, grid) = (binary().realize(&runtime).unwrap(), runtime.grid_buffer().unwrap());
    let (input, output) = (runtime.upload(&[10f32]).unwrap(), runtime.storage(16).unwrap());
    let dispatch = kernel.bind_indirect(grid.slice(..), &args(&input, &output, 0, 4)).unwrap();
    for workgroups in [[1u32, 3, 1], [u32::MAX, 1, 1]] {
        runtime.queue().write_buffer(&grid, 0, &workgroups.map(u32::to_le_bytes).concat());
        runtime
            .submit(|pass| {
                dispatch.record(pass);
                Ok::<_, LaunchError>(())
            })
            .unwrap();
    }
    assert_eq!(
        block_on(runtime.download::<f32>(output.slice(..))).unwrap(),
        [10.0, 10.0, 10.0, 0.0]
    );

    let refusal =
        |grid, output| kernel.bind_indirect(grid, &args(&input, output, 0, 1)).unwrap_err();
    assert!(matches!(refusal(input.slice(..), &output), LaunchError::Usage { .. }));
    assert!(matches!(refusal(grid.slice(4..), &output), LaunchError::Size { .. }));
    assert!(matches!(refusal(grid.slice(..), &grid), LaunchError::GridWritten { .. }));
}

#[test]
fn scalars_may_come_as_one_struct() {
    let runtime = runtime(Default::default());
    let kernel = binary().realize(&runtime).unwrap();
    let (input, output) = (runtime.upload(&[1f32]).unwrap(), runtime.storage(12).unwrap());
    let [input_arg, output_arg, ..] = args(&input, &output, 0, 0);
    let words = [1, 2, 0.5f32.to_bits()];
    let whole = [input_arg, output_arg, Arg::bytes("scalars", &words)];
    runtime.submit(|pass| kernel.parallel_for(pass, 2, &whole)).unwrap();
    assert_eq!(block_on(runtime.download::<f32>(output.slice(..))).unwrap(), [0.0, 1.5, 1.5]);

    let short = kernel.bind(1, &[input_arg, output_arg, Arg::bytes("scalars", &words[..2])]);
    assert_eq!(
        short.unwrap_err().to_string(),
        "argument 2, `scalars`, must be a value of 12 bytes"
    );
}

#[test]
fn wrong_arguments_are_named() {
    let runtime = runtime(Default::default());
    let kernel = binary().realize(&runtime).unwrap();
    let (input, output) = (runtime.storage(512).unwrap(), runtime.storage(512).unwrap());
    let good = args(&input, &output, 0, 1);
    let with = |position: usize, arg| {
        let mut args = good;
        args[position] = arg;
        kernel.bind(1, &args).unwrap_err()
    };
    let usage = wgpu::BufferUsages::UNIFORM;
    let descriptor =
        wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: false };
    let uniform = runtime.device().create_buffer(&descriptor);

    assert_eq!(
        kernel.bind(1, &good[..4]).unwrap_err(),
        LaunchError::Missing { name: "value".into() }
    );
    assert_eq!(with(2, good[3]).to_string(), "argument `count` was given twice");
    assert_eq!(with(2, Arg::u32("frist", 0)), LaunchError::Unknown { name: "frist".into() });
    assert!(kernel.bind(1, &[4, 2, 0, 3, 1].map(|index| good[index])).unwrap().is_some());
    assert_eq!(with(4, Arg::u32("value", 1)).to_string(), "argument 4, `value`, must be an f32");
    assert!(matches!(with(0, Arg::buffer("input", uniform.slice(..))), LaunchError::Usage { .. }));
    assert!(matches!(with(0, Arg::buffer("input", input.slice(4..))), LaunchError::Offset { .. }));
    assert!(matches!(with(0, Arg::buffer("input", input.slice(..6))), LaunchError::Size { .. }));
    assert!(matches!(
        with(0, Arg::buffer("input", output.slice(256..))),
        LaunchError::Conflict { .. }
    ));
    assert!(matches!(kernel.bind(u64::MAX, &good), Err(LaunchError::Range { .. })));
    assert!(matches!(runtime.storage(u64::MAX), Err(DeviceError::TooLarge { .. })));
}

#[test]
fn the_cache_builds_once_evicts_the_oldest_and_forgets_failures() {
    let cache = KernelCache::new(&runtime(Default::default()), NonZeroUsize::new(2).unwrap());
    let (builds, start) = (AtomicU32::new(0), Barrier::new(8));
    let get = |key: u8| {
        let make = || Ok((builds.fetch_add(1, Ordering::Relaxed), binary()).1);
        cache.get_or_realize(&key, make).unwrap();
        builds.load(Ordering::Relaxed)
    };
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (start.wait(), assert_eq!(get(0), 1)));
        }
    });
    assert!(cache.get_or_realize(&1, || BinaryKernel::new("fn", "main")).is_err());
    assert_eq!([1, 0, 2, 0, 1].map(get), [2, 2, 3, 3, 4]);
    let counters = cache.counters();
    assert_eq!((counters.hits, counters.misses, counters.evictions, counters.len), (9, 5, 2, 2));
}

#[test]
#[allow(unsafe_code)]
fn saved_kernels_are_realized_without_being_made() {
    let new_cache = || {
        KernelCache::new(&runtime(wgpu::Features::PIPELINE_CACHE & supported()), NonZeroUsize::MAX)
    };
    fn supported() -> wgpu::Features {
        block_on(wgpu::Instance::default().request_adapter(&Default::default())).unwrap().features()
    }
    let first = new_cache();
    first.get_or_realize(&7u8, || Ok(binary())).unwrap();
    let blob = first.save("generator 1");

    let second = new_cache();
    // SAFETY: the blob is the one that `save` just gave.
    let load = |generator| unsafe { second.load(&blob, generator) };
    assert!(matches!(load("generator 2"), Err(LoadError::Outdated { .. })));
    assert_eq!(load("generator 1"), Ok(1));
    let kernel = second.get_or_realize(&7, || panic!("it was saved")).unwrap();
    assert_eq!((kernel.binary().name(), second.counters().restored), ("add", 1));
}

#[test]
fn a_declared_kernel_runs_only_if_it_takes_what_was_declared() {
    let runtime = runtime(wgpu::Features::empty());
    let storage = |writable| ArgType::Storage { writable, min_size: 4 };
    let partial =
        |size| Interface::new(size).scalars("scalars", 12).buffer(3, "output", storage(true));
    let whole = |size| partial(size).buffer(1, "input", storage(false));
    let realize =
        |source, name, interface| BinaryKernel::declared(source, name, interface).realize(&runtime);

    let kernel = realize(SOURCE, "add", whole([1; 3])).unwrap();
    let [input, output] = [2f32, 3.0].map(|value| runtime.upload(&[value]).unwrap());
    let scalars = [0, 1, 4f32.to_bits()];
    let args = [
        Arg::buffer("input", input.slice(..)),
        Arg::buffer("output", output.slice(..)),
        Arg::bytes("scalars", &scalars),
    ];
    runtime.submit(|pass| kernel.parallel_for(pass, 1, &args)).unwrap();
    assert_eq!(block_on(runtime.download::<f32>(output.slice(..))).unwrap(), [9.0]);

    for wrong in [partial([1; 3]), whole([2, 1, 1]), whole([1; 3]).scalars("scalars", 16)] {
        assert!(matches!(realize(SOURCE, "add", wrong), Err(CompileError::Unsupported { .. })));
    }
    assert!(matches!(
        realize(SOURCE, "sub", whole([1; 3])),
        Err(CompileError::NoEntryPoint { .. })
    ));
    assert!(matches!(realize("fn", "add", whole([1; 3])), Err(CompileError::Invalid { .. })));
}
