//! What the page in `xtask/page/` and the benchmark in `benches/web/` call, once this crate is built for
//! WebGPU. Problems cross as lines of a list, and results as JSON.

use std::time::Duration;

use anyhow::anyhow;
use serde_json::json;
use wasm_bindgen::prelude::{JsError, wasm_bindgen};
use wgemm::{BoundGemm, Engine, EngineOptions, Preferences, Stopwatch};

use crate::check::{self, Checker, Outcome, Scope};
use crate::list::{self, Listed};
use crate::oracle::Oracle;
use crate::timing::{self, HEADLINE, LAP, ROUNDS};

type Result<T> = std::result::Result<T, JsError>;

fn thrown(error: impl Into<anyhow::Error>) -> JsError {
    JsError::new(&format!("{:#}", error.into()))
}

#[wasm_bindgen]
pub struct Gpu {
    engine: Engine,
    stopwatch: Stopwatch,
}

/// A product whose result was right, and that is ready to be timed.
#[wasm_bindgen]
pub struct Job {
    engine: Engine,
    stopwatch: Stopwatch,
    calls: Vec<BoundGemm>,
    facts: String,
}

#[wasm_bindgen]
impl Gpu {
    pub async fn open() -> Result<Gpu> {
        let engine =
            crate::browser::engine(false, EngineOptions::default()).await.map_err(thrown)?;
        Ok(Self { stopwatch: Stopwatch::new(&engine)?, engine })
    }

    pub fn describe(&self) -> String {
        let device = check::describe(self.engine.planner().capabilities());
        format!("wgemm {}\n{device}", env!("CARGO_PKG_VERSION"))
    }

    #[wasm_bindgen(js_name = selfCheck)]
    pub fn self_check() -> Result<Vec<String>> {
        Ok(list::parse(&check::self_check()).map_err(thrown)?.iter().map(Listed::line).collect())
    }

    /// Checks one line of the self-check. Gives how many kernels passed, and a line for each other one.
    pub async fn check(&self, line: String) -> Result<String> {
        let (engine, listed) = (&self.engine, one_problem(&line)?);
        let breadth = &Scope::SelfCheck.breadths(engine, std::slice::from_ref(&listed))[0];
        let preferences = Preferences::default();
        let checker = Checker { engine, preferences, breadth, execute: &check::submit };
        let (mut passed, mut failed, mut skipped) = (0, Vec::new(), Vec::new());
        for outcome in checker.listed(&listed, "cargo xtask verify").await {
            match outcome {
                Outcome::Passed => passed += 1,
                Outcome::Failed(line) => failed.push(line),
                Outcome::Skipped(line) => skipped.push(line),
            }
        }
        Ok(json!({ "passed": passed, "failed": failed, "skipped": skipped }).to_string())
    }

    /// The headline sizes in f32 and f16, as small as this adapter needs them, with no operand over
    /// `most_bytes`.
    pub async fn headline(&self, most_bytes: u32) -> Result<Vec<String>> {
        let list = format!("--dt=f32\n{HEADLINE}--dt=f16\n{HEADLINE}");
        let mut problems = list::parse(&list).map_err(thrown)?;
        timing::shrink(&self.engine, &self.stopwatch, &mut problems, most_bytes.into())
            .await
            .map_err(thrown)?;
        Ok(problems.iter().map(Listed::line).collect())
    }

    /// Plans a problem, and checks its result on random data.
    pub async fn prepare(&self, line: String) -> Result<Job> {
        let (engine, listed) = (&self.engine, one_problem(&line)?);
        let case = listed.case.as_ref().map_err(|reason| JsError::new(reason))?;
        let plan = engine.plan_async(&case.desc(), &Preferences::default()).await?;
        let (error, calls) =
            timing::verified(engine, &Oracle::new(case), &plan).await.map_err(thrown)?;
        let facts = json!({
            "name": listed.label(),
            "sizes": listed.sizes(),
            "type": case.matrices[1].dtype().name(),
            "algorithm": engine.planner().name(plan.algorithm().id()),
            "error": error,
            "flops": case.flops(),
            "bytes": case.bytes(),
        });
        let (engine, stopwatch) = (engine.clone(), self.stopwatch.clone());
        Ok(Job { engine, stopwatch, calls, facts: facts.to_string() })
    }
}

#[wasm_bindgen]
impl Job {
    pub fn facts(&self) -> String {
        self.facts.clone()
    }

    /// The microseconds of one call, as `bench` measures them.
    pub async fn time(&self) -> Result<f32> {
        self.stopwatch.warm_async(Duration::MAX).await?;
        Ok(self.stopwatch.time_async(&[&self.calls], LAP, ROUNDS).await?[0])
    }

    /// Submits `count` calls and waits for them, for a caller that has a clock of its own.
    pub async fn run(&self, count: usize) -> Result<()> {
        let runtime = self.engine.runtime();
        runtime.submit::<wgemm::Error>(|pass| {
            self.calls.iter().cycle().take(count).for_each(|call| call.record(pass));
            Ok(())
        })?;
        Ok(runtime.finish().await?)
    }
}

fn one_problem(line: &str) -> Result<Listed> {
    let problems = list::parse(line).map_err(thrown)?;
    problems.into_iter().next().ok_or_else(|| thrown(anyhow!("`{line}` names no problem")))
}
