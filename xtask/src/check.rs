//! Checking problems against the reference. This runs in a browser too.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use wgemm::wgpu::Features;
use wgemm::{
    AlgorithmDesc, Argument, Axis, Capabilities, Engine, Error, GemmArgs, Plan, Preferences,
};

use crate::case::{Case, Data, block_formats};
use crate::list::Listed;
use crate::oracle::Oracle;
use crate::placed::Placed;

/// The reference holds lines of K numbers, however few bytes their strides give them.
const MAX_K: u64 = 1 << 26;

/// Which candidates to check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Breadth {
    Chosen,
    /// Those with these names.
    Named(Vec<String>),
    /// The best of each main loop.
    Families,
    All,
}

/// Which candidates to check for each problem of a list.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Scope {
    Everywhere(Breadth),
    /// The chosen candidate for a problem that has a name, and otherwise the best of each main loop.
    SelfCheck,
    /// Each entry of the catalog once, on the first problem that it can run as it is.
    EachEntry,
}

impl Scope {
    pub fn breadths(&self, engine: &Engine, problems: &[Listed]) -> Vec<Breadth> {
        let mut entries = BTreeSet::new();
        let breadth = |listed: &Listed| match self {
            Self::Everywhere(breadth) => breadth.clone(),
            Self::SelfCheck if listed.name.is_some() => Breadth::Chosen,
            Self::SelfCheck => Breadth::Families,
            Self::EachEntry => {
                let all = |case| algorithms(engine, case, Preferences::default(), &Breadth::All);
                let all = listed.case.iter().flat_map(|case| all(case).unwrap_or_default());
                let names = all.map(|algorithm| engine.planner().name(algorithm.id()));
                let is_new = |name: &String| !name.contains('+') && entries.insert(name.clone());
                Breadth::Named(names.filter(is_new).collect())
            }
        };
        problems.iter().map(breadth).collect()
    }
}

/// The list that runs when none is given.
pub fn self_check() -> String {
    // Matrix units and one row take turns, so that each format costs one kernel.
    let lines = block_formats().zip([20, 1].into_iter().cycle()).map(|(dtype, m)| {
        format!("--reset --data=wild --dt=f16:{dtype}:f32 {m}x256:256x40n\"{dtype}\"\n")
    });
    include_str!("self_check.txt").to_owned() + &String::from_iter(lines)
}

/// Runs one call, so that the next download sees its results.
pub type Execute<'a> = &'a (dyn Fn(&Engine, &Plan, &GemmArgs<'_>) -> Result<()> + Sync);

/// The usual [`Execute`].
pub fn submit(engine: &Engine, plan: &Plan, args: &GemmArgs<'_>) -> Result<()> {
    Ok(engine.runtime().submit(|pass| plan.record(pass, args))?)
}

pub struct Checker<'a> {
    pub engine: &'a Engine,
    pub preferences: Preferences,
    pub breadth: &'a Breadth,
    pub execute: Execute<'a>,
}

/// What became of one algorithm on one problem. Those that did not pass have a line to print.
pub enum Outcome {
    Passed,
    Failed(String),
    Skipped(String),
}

/// It prints as the last line of `verify`.
#[derive(Default)]
pub struct Tally {
    passed: usize,
    failed: usize,
    skipped: usize,
}

impl Checker<'_> {
    /// Checks a problem of a list. `command` would reproduce a failure, with the problem added.
    pub async fn listed(&self, listed: &Listed, command: &str) -> Vec<Outcome> {
        let skipped =
            |reason: &dyn fmt::Display| Outcome::Skipped(format!("skipped: {listed}: {reason}"));
        let outcomes = match &listed.case {
            Ok(case) if case.sizes()[3] > MAX_K => {
                return vec![skipped(&format!("the reference takes a K of at most {MAX_K}"))];
            }
            Ok(case) => self.case(case).await,
            Err(reason) => return vec![skipped(reason)],
        };
        let outcome = |(name, outcome): (String, Result<f64>)| match outcome {
            Ok(_) => Outcome::Passed,
            Err(fault) => {
                Outcome::Failed(format!("FAILED: {command} {listed} --algorithm={name} # {fault}"))
            }
        };
        match outcomes {
            Ok(outcomes) => outcomes.into_iter().map(outcome).collect(),
            Err(reason @ (Error::Type { .. } | Error::Limit { .. })) => vec![skipped(&reason)],
            Err(error) => vec![Outcome::Failed(format!("FAILED: {command} {listed} # {error}"))],
        }
    }

    /// Runs a case with each algorithm, and gives their names and relative errors.
    pub async fn case(&self, case: &Case) -> wgemm::Result<Vec<(String, Result<f64>)>> {
        let algorithms = algorithms(self.engine, case, self.preferences, self.breadth)?;
        let name = |algorithm: &AlgorithmDesc| self.engine.planner().name(algorithm.id());
        let mut outcomes = Vec::from_iter(algorithms.iter().map(|it| (name(it), Ok(0.0))));
        for (draw, whole) in Oracle::draws(case).enumerate() {
            let smaller = case.calls().into_iter().skip(1).map(|sizes| whole.at(sizes));
            for oracle in Vec::from_iter(smaller).iter().chain([&whole]) {
                for (&algorithm, (_, outcome)) in algorithms.iter().zip(&mut outcomes) {
                    if outcome.is_ok() {
                        let checked = self.algorithm(oracle, algorithm).await;
                        *outcome = checked.map_err(|fault| located(fault, oracle, draw));
                    }
                }
            }
        }
        Ok(outcomes)
    }

    async fn algorithm(&self, oracle: &Oracle, algorithm: AlgorithmDesc) -> Result<f64> {
        // It is named, so a kernel that does not build is a failure, and is not planned around.
        let (plan, placed) = self.run(oracle, self.preferences.algorithm(algorithm)).await?;
        let error = placed.judge(&plan).await?;
        let has_values = oracle.case.flops() > 0.0 && oracle.specifies_values();
        if oracle.case.invariant && oracle.case.ranges.is_empty() && has_values {
            self.compare_with_first_row(oracle, &placed).await?;
        }
        Ok(error)
    }

    /// The first row of an invariant product must have the bits that it has alone, in a plan of its own.
    async fn compare_with_first_row(&self, oracle: &Oracle, whole: &Placed<'_>) -> Result<()> {
        let sizes = vec![(Axis::Batch, 1), (Axis::M, oracle.case.granule(Axis::M))];
        let case = oracle.case.cut_to(&sizes);
        let row = oracle.at(sizes).described_as(case);
        let (_, alone) = self.run(&row, self.preferences).await?;
        let c = &row.tensors[&Argument::C];
        let (alone, among_others) =
            (alone.download(Argument::C).await?, whole.download(Argument::C).await?);
        ensure!(
            c.with_elements_of(&alone) == c.with_elements_of(&among_others),
            "the first row has other bits when it is alone"
        );
        Ok(())
    }

    async fn run<'a>(
        &'a self,
        oracle: &'a Oracle,
        preferences: Preferences,
    ) -> Result<(Plan, Placed<'a>)> {
        let plan = self.engine.plan_async(&oracle.case.desc(), &preferences.own_scratch()).await?;
        let call = |_: &_| {
            let placed = Placed::new(self.engine, oracle, plan.algorithm().scratch_size())?;
            (self.execute)(self.engine, &plan, &placed.args()).map(|()| placed)
        };
        let placed = self.engine.runtime().capture_async(call).await??;
        Ok((plan, placed))
    }
}

/// Says which of a case's calls a fault was in, if it has several.
fn located(fault: anyhow::Error, oracle: &Oracle, draw: usize) -> anyhow::Error {
    let sizes = oracle.sizes.iter().map(|(axis, size)| format!("with {axis:?} = {size}, "));
    let draw = (oracle.case.data == Data::Wild).then(|| format!("in draw {draw}, "));
    anyhow!("{}{fault}", String::from_iter(draw.into_iter().chain(sizes)))
}

pub fn algorithms(
    engine: &Engine,
    case: &Case,
    preferences: Preferences,
    breadth: &Breadth,
) -> wgemm::Result<Vec<AlgorithmDesc>> {
    let (planner, desc) = (engine.planner(), case.desc());
    let chosen = planner.outline(&desc, &preferences)?.algorithm();
    let mut families = BTreeSet::new();
    let wanted = |algorithm: &AlgorithmDesc| {
        let family: String =
            planner.name(algorithm.id()).chars().take_while(|&c| c != '-' && c != '+').collect();
        let first = families.insert(family);
        algorithm.id() != chosen.id()
            && (*breadth == Breadth::All || (*breadth == Breadth::Families && first))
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

impl Tally {
    /// Counts an outcome, and gives its line if it has one.
    pub fn add(&mut self, outcome: Outcome) -> Option<String> {
        let (count, line) = match outcome {
            Outcome::Passed => (&mut self.passed, None),
            Outcome::Failed(line) => (&mut self.failed, Some(line)),
            Outcome::Skipped(line) => (&mut self.skipped, Some(line)),
        };
        *count += 1;
        line
    }

    pub fn is_success(&self) -> bool {
        self.failed == 0 && self.passed > 0
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}

/// Two lines that name the adapter and its fast paths.
pub fn describe(device: &Capabilities) -> String {
    let paths = [
        ("16×16 matrices", device.has_matrices(16)),
        ("8×8 matrices", device.has_matrices(8)),
        ("f16 shaders", device.features.contains(Features::SHADER_F16)),
        ("immediates", device.features.contains(Features::IMMEDIATES)),
    ];
    let paths: String =
        paths.iter().filter(|(_, has)| *has).map(|(name, _)| format!("{name}, ")).collect();
    let memory = device.limits.max_compute_workgroup_storage_size >> 10;
    let name = if device.name.is_empty() { "An unnamed adapter" } else { &device.name };
    let compiler = device.hlsl_compiler.map(|compiler| format!("{compiler:?}").to_uppercase());
    let facts = [device.backend.to_str(), device.driver.trim(), compiler.as_deref().unwrap_or("")];
    format!(
        "{name} ({})\nfast paths: {paths}{memory} KiB of workgroup memory",
        Vec::from_iter(facts.into_iter().filter(|fact| !fact.is_empty())).join(", ")
    )
}
