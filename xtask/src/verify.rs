//! `cargo xtask verify`, and running a case on a device.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Mutex;

use anyhow::{Result, anyhow};
use indicatif::ProgressBar;
use pollster::block_on;
use wgemm::{
    AlgorithmDesc, Argument, Engine, EngineOptions, Error, GemmArgs, Location, Plan, Preferences,
    Table, wgpu,
};

use crate::case::Case;
use crate::device::{self, DeviceFlags};
use crate::list::Listed;
use crate::oracle::{Method, Oracle};

/// Which candidates to check.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Breadth<'a> {
    Chosen,
    /// Those with these names.
    Named(&'a [String]),
    /// The best of each main loop.
    Families,
    All,
}

pub fn run(
    device: &DeviceFlags,
    preferences: Preferences,
    breadth: Breadth<'_>,
    problems: &[Listed],
) -> Result<bool> {
    let engine = device.engine(EngineOptions::default().protect_scratch())?;
    println!("{}", device::describe(&engine));
    let (queue, tally) = (Mutex::new(problems.iter()), Mutex::new([0; 3]));
    let progress = ProgressBar::new(problems.len() as u64);
    let report = |column: usize, line: Option<String>| {
        tally.lock().unwrap()[column] += 1;
        line.into_iter().for_each(|line| progress.suspend(|| println!("{line}")));
    };
    // Most of the time goes into compiling, so problems run side by side.
    let work = || {
        while let Some(listed) = { queue.lock().unwrap().next() } {
            let command = format!("cargo xtask verify{device} {listed}");
            match listed.case.as_ref().map(|case| check(&engine, case, preferences, breadth)) {
                Err(reason) => report(2, Some(format!("skipped: {listed}: {reason}"))),
                Ok(Err(reason @ (Error::Type { .. } | Error::Limit { .. }))) => {
                    report(2, Some(format!("skipped: {listed}: {reason}")))
                }
                Ok(Err(error)) => report(1, Some(format!("FAILED: {command} # {error}"))),
                Ok(Ok(outcomes)) => {
                    outcomes.into_iter().for_each(|(name, outcome)| match outcome {
                        Ok(_) => report(0, None),
                        Err(fault) => report(
                            1,
                            Some(format!("FAILED: {command} --algorithm={name} # {fault}")),
                        ),
                    })
                }
            }
            progress.inc(1);
        }
    };
    std::thread::scope(|scope| {
        (0..rayon::current_num_threads()).for_each(|_| _ = scope.spawn(work))
    });
    progress.finish_and_clear();
    let [passed, failed, skipped] = *tally.lock().unwrap();
    println!("{passed} passed, {failed} failed, {skipped} skipped");
    Ok(failed == 0 && passed > 0)
}

/// Runs a case with each algorithm, and gives their names and outcomes.
pub fn check(
    engine: &Engine,
    case: &Case,
    preferences: Preferences,
    breadth: Breadth<'_>,
) -> wgemm::Result<Vec<(String, Result<f64>)>> {
    let algorithms = algorithms(engine, case, preferences, breadth)?;
    let oracle = Oracle::new(case);
    let outcome = |algorithm: AlgorithmDesc| {
        let plan =
            engine.plan_with(&case.desc(), &preferences.algorithm(algorithm).own_scratch())?;
        Placed::new(engine, &oracle, plan.algorithm().scratch_size())?.verify(&plan)
    };
    Ok(algorithms
        .into_iter()
        .map(|algorithm| (engine.planner().name(algorithm.id()), outcome(algorithm)))
        .collect())
}

pub fn algorithms(
    engine: &Engine,
    case: &Case,
    preferences: Preferences,
    breadth: Breadth<'_>,
) -> wgemm::Result<Vec<AlgorithmDesc>> {
    let (planner, desc) = (engine.planner(), case.desc());
    let chosen = planner.outline(&desc, &preferences)?.algorithm();
    let mut families = BTreeSet::new();
    let wanted = |algorithm: &AlgorithmDesc| {
        let family: String =
            planner.name(algorithm.id()).chars().take_while(|&c| c != '-' && c != '+').collect();
        let first = families.insert(family);
        algorithm.id() != chosen.id()
            && (breadth == Breadth::All || (breadth == Breadth::Families && first))
    };
    let ranked = planner
        .rank(&desc, &preferences)?
        .candidates
        .into_iter()
        .map(|candidate| candidate.algorithm);
    Ok(match breadth {
        Breadth::Named(names) => {
            ranked.filter(|algorithm| names.contains(&planner.name(algorithm.id()))).collect()
        }
        _ => [chosen].into_iter().chain(ranked.filter(wanted)).collect(),
    })
}

/// An oracle's operands, and scratch, on a device.
pub struct Placed<'a> {
    engine: &'a Engine,
    oracle: &'a Oracle,
    places: BTreeMap<Argument, (wgpu::Buffer, Range<u64>)>,
}

impl<'a> Placed<'a> {
    pub fn new(engine: &'a Engine, oracle: &'a Oracle, scratch_size: u64) -> Result<Self> {
        let runtime = engine.runtime();
        let sizes =
            oracle.tensors.iter().map(|(&argument, tensor)| (argument, tensor.bytes.len() as u64));
        let sizes: Vec<_> = sizes.chain([(Argument::Scratch, scratch_size)]).collect();
        let total = sizes.iter().map(|(_, size)| size.next_multiple_of(256)).sum();
        let shared = oracle.case.one_buffer.then(|| runtime.storage(total)).transpose()?;

        let (mut places, mut next) = (BTreeMap::new(), 0);
        for (argument, size) in sizes {
            let (buffer, start) = shared.clone().map_or_else(
                || runtime.storage(size).map(|own| (own, 0)),
                |shared| Ok((shared, next)),
            )?;
            if let Some(tensor) = oracle.tensors.get(&argument) {
                runtime.capture(|_| runtime.queue().write_buffer(&buffer, start, &tensor.bytes))?;
            }
            places.insert(argument, (buffer, start..start + size));
            next += size.next_multiple_of(256);
        }
        Ok(Self { engine, oracle, places })
    }

    pub fn slice(&self, argument: Argument) -> wgpu::BufferSlice<'_> {
        let (buffer, range) = &self.places[&argument];
        buffer.slice(range.clone())
    }

    /// The arguments of a call. If no scratch was placed, the engine's serves.
    pub fn args(&self) -> GemmArgs<'_> {
        let Oracle { case, tensors, alpha, .. } = self.oracle;
        let at = |argument| {
            Location::at(
                self.slice(argument).slice(tensors[&argument].guard as u64..),
                tensors[&argument].offset,
            )
        };
        let args = GemmArgs::new(at(Argument::A), at(Argument::B), at(Argument::C))
            .alpha(*alpha)
            .beta(case.beta);
        let args =
            case.desc().operands().fold(args, |args, (argument, table)| match (argument, table) {
                (Argument::Scale(of), Table::Host(_)) => {
                    args.host_scale(of, tensors[&argument].get([0; 6]) as f32)
                }
                (Argument::ZeroPoint(of), Table::Host(_)) => {
                    args.host_zero_point(of, tensors[&argument].get([0; 6]) as i32)
                }
                (Argument::Sums, _) => args.sums(at(argument), self.oracle.sums_beta()),
                _ => args.operand(argument, at(argument)),
            });
        Some(self.slice(Argument::Scratch))
            .filter(|scratch| scratch.size() > 0)
            .into_iter()
            .fold(args, GemmArgs::scratch)
    }

    pub fn read(&self, argument: Argument) -> Result<Vec<u8>> {
        Ok(block_on(self.engine.runtime().download(self.slice(argument)))?)
    }

    /// Runs `plan` once and judges all that it wrote. Gives the relative error of C.
    pub fn verify(&self, plan: &Plan) -> Result<f64> {
        self.engine.runtime().submit(|pass| plan.record(pass, &self.args()))?;
        if self.slice(Argument::Scratch).size() > 0 {
            plan.scratch_layout().check(&self.read(Argument::Scratch)?)?;
        }
        if self.oracle.case.sums.is_some() {
            self.oracle.judge_sums(self.read(Argument::Sums)?).map_err(|fault| anyhow!(fault))?;
        }
        // In one buffer, a stray write could land on an input.
        let inputs = self
            .oracle
            .tensors
            .iter()
            .filter(|(_, tensor)| self.oracle.case.one_buffer && tensor.guard == 0);
        for (&argument, tensor) in inputs {
            anyhow::ensure!(self.read(argument)? == tensor.bytes, "{argument} was changed");
        }
        let method = Method { tensor_ops: plan.algorithm().uses_tensor_ops() };
        self.oracle.judge(self.read(Argument::C)?, method).map_err(|fault| anyhow!(fault))
    }
}
