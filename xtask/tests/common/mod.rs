//! Engines and helpers. Every test here needs an adapter, and fails without one.
#![allow(dead_code, reason = "each test uses its own part")]

use std::cell::Cell;

use wgemm::{Argument, Engine, EngineOptions, GemmArgs, Plan, Preferences};
use xtask::case::Case;
use xtask::check::{Breadth, Checker, algorithms, submit};
use xtask::device::{DeviceFlags, Limits};
use xtask::oracle::{Oracle, Tensor};
use xtask::placed::Placed;

pub fn options() -> EngineOptions {
    EngineOptions::default().protect_scratch().skip_self_check()
}

/// On a device with all that the adapter has.
pub fn engine() -> Engine {
    DeviceFlags::default().engine(options()).unwrap()
}

/// On wgpu's default limits, with no features.
pub fn bare_engine() -> Engine {
    DeviceFlags { limits: Limits::Default, ..Default::default() }.engine(options()).unwrap()
}

/// With bindings so small that tiny products must be cut into windows.
pub fn cramped_engine(binding: u64) -> Engine {
    let flags = DeviceFlags { limits: Limits::Default, ..Default::default() };
    flags
        .engine_with(options(), |device| {
            device.required_limits.max_storage_buffer_binding_size = binding
        })
        .unwrap()
}

/// It plans as for a browser, and runs on the adapter that is here, with bindings of this size.
pub fn web_engine(binding: u64) -> Engine {
    let runtime = cramped_engine(binding).runtime().clone();
    let adapter = xtask::stand_in::adapter(xtask::preset::Preset::Web.capabilities());
    Engine::with_options(&adapter, runtime.device(), runtime.queue(), options()).unwrap()
}

/// Submits a call. If it was planned for a browser, it first applies WebGPU's rule that native wgpu
/// lacks: no binding of a dispatch may overlap one that is writable.
pub fn submit_apart(engine: &Engine, plan: &Plan, args: &GemmArgs<'_>) -> anyhow::Result<()> {
    let on_the_web = engine.planner().capabilities().backend == wgemm::wgpu::Backend::BrowserWebGpu;
    let bound = on_the_web.then(|| plan.bind(args)).transpose()?;
    let launches = bound.as_ref().map_or(&[][..], |bound| bound.launches());
    // Each launch's source is composed anew, so of many windows only some are looked at.
    for launch in launches.iter().step_by((launches.len() / 32) | 1) {
        let (source, buffers) = (launch.source(), Vec::from_iter(launch.buffers()));
        for (name, slice) in
            buffers.iter().filter(|(name, _)| source.contains(&format!("read_write> {name}:")))
        {
            for (other_name, other) in buffers.iter().filter(|(other_name, _)| other_name != name) {
                let apart = slice.buffer() != other.buffer()
                    || slice.offset() + slice.size() <= other.offset()
                    || other.offset() + other.size() <= slice.offset();
                anyhow::ensure!(apart, "the bindings of {name} and {other_name} overlap");
            }
        }
    }
    // Calls take turns between the two ways to their dispatches.
    thread_local!(static IS_RESIZED: Cell<bool> = const { Cell::new(false) });
    match IS_RESIZED.replace(!IS_RESIZED.get()).then(|| plan.bind_resizable(args)) {
        None | Some(Err(wgemm::Error::Limit { .. })) => submit(engine, plan, args),
        Some(call) => Ok(engine.runtime().submit(|pass| call.map(|call| call.record(pass)))?),
    }
}

pub fn cases(lines: &str) -> Vec<Case> {
    xtask::list::parse(lines).unwrap().into_iter().map(|listed| listed.case.unwrap()).collect()
}

pub fn case(line: &str) -> Case {
    cases(line).remove(0)
}

/// Checks a case against the reference, and returns the names of the algorithms that ran.
pub fn check_case(engine: &Engine, case: &Case, breadth: Breadth) -> Vec<String> {
    let checker = Checker {
        engine,
        preferences: Preferences::default(),
        breadth: &breadth,
        execute: &submit_apart,
    };
    let outcomes = pollster::block_on(checker.case(case));
    let passed = |(name, outcome): (String, anyhow::Result<f64>)| match outcome {
        Ok(_) => name,
        Err(fault) => panic!("{} with {name}: {fault}", case.desc()),
    };
    outcomes
        .unwrap_or_else(|error| panic!("{}: {error}", case.desc()))
        .into_iter()
        .map(passed)
        .collect()
}

pub fn check(engine: &Engine, lines: &str, breadth: Breadth) -> Vec<String> {
    cases(lines).iter().flat_map(|case| check_case(engine, case, breadth.clone())).collect()
}

/// Runs a case on given data with the best kernel of each main loop. Each must agree with the
/// reference; gives each one's C, row by row.
pub fn run_with(
    engine: &Engine,
    case: &Case,
    edit: impl Fn(Argument, &mut Tensor),
) -> Vec<Vec<f64>> {
    run_on(engine, case, &Breadth::Families, edit)
}

/// The same, with these kernels.
pub fn run_on(
    engine: &Engine,
    case: &Case,
    breadth: &Breadth,
    edit: impl Fn(Argument, &mut Tensor),
) -> Vec<Vec<f64>> {
    let case = Case { alpha: case.alpha.or(Some(1.0)), ..case.clone() };
    let oracle = Oracle::with_data(&case, edit);
    let run = |algorithm| {
        let plan =
            engine.plan_with(&case.desc(), &Preferences::default().algorithm(algorithm)).unwrap();
        let placed = Placed::new(engine, &oracle, 0).unwrap();
        placed.verify(&plan).unwrap_or_else(|fault| panic!("{}: {fault}", plan.outline()));
        let c = oracle.tensors[&Argument::C].after_call(placed.read(Argument::C).unwrap()).unwrap();
        (0..case.sizes()[1]).flat_map(|row| c.line([0, 0, 0, 0, row, 0], 5)).collect()
    };
    algorithms(engine, &case, Preferences::default(), breadth)
        .unwrap()
        .into_iter()
        .map(run)
        .collect()
}

/// Sets a matrix from its row and column.
pub fn fill(tensor: &mut Tensor, value: impl Fn(u64, u64) -> f64) {
    let [.., rows, cols] = xtask::case::shape(&tensor.matrix);
    for (row, col) in (0..rows).flat_map(|row| (0..cols).map(move |col| (row, col))) {
        tensor.set([0, 0, 0, 0, row, col], value(row, col));
    }
}

/// As [`run_with`], with operands given row by row, and every kernel must give exactly `expected`.
pub fn expect(engine: &Engine, line: &str, data: &[(Argument, &[f64])], expected: &[f64]) {
    let edit = |argument, tensor: &mut Tensor| {
        let cols = xtask::case::shape(&tensor.matrix)[5];
        for (_, values) in data.iter().filter(|(name, _)| *name == argument) {
            fill(tensor, |row, col| values[(row * cols + col) as usize % values.len()]);
        }
    };
    for c in run_with(engine, &case(line), edit) {
        assert_eq!(c, expected, "{line}");
    }
}

/// The best candidate for `line` whose name starts with `family`.
pub fn best_of(engine: &Engine, line: &str, family: &str) -> xtask::check::Breadth {
    let ranked = engine.planner().rank(&case(line).desc(), &Preferences::default()).unwrap();
    let mut names = ranked.candidates.iter().map(|it| engine.planner().name(it.algorithm.id()));
    Breadth::Named(vec![names.find(|name| name.starts_with(family)).expect(line)])
}
