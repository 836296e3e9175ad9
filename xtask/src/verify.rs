//! `cargo xtask verify` in this process.

use std::sync::Mutex;

use anyhow::Result;
use indicatif::ProgressBar;
use pollster::block_on;
use rayon::prelude::*;
use wgemm::{DType, EngineOptions, Preferences};

use crate::check::{self, Breadth, Checker, Tally};
use crate::list::Listed;

/// What to verify, wherever that is done.
pub struct Job {
    pub problems: Vec<Listed>,
    pub breadth: Breadth,
    pub max_scratch: u64,
    /// What reproduces a failure, with its problem added.
    pub command: String,
}

/// The list that runs when none is given.
pub fn self_check() -> String {
    let formats = DType::ALL.iter().filter(|dtype| dtype.block_len() > 1);
    // Matrix units and one row take turns, so that each format costs one kernel.
    let lines = formats.zip([20, 1].into_iter().cycle()).map(|(dtype, m)| {
        format!("--reset --data=wild --dt=f16:{dtype}:f32 {m}x256:256x40n\"{dtype}\"\n")
    });
    include_str!("self_check.txt").to_owned() + &String::from_iter(lines)
}

pub fn options() -> EngineOptions {
    EngineOptions::default().protect_scratch()
}

impl Job {
    pub fn run(&self, engine: &wgemm::Engine, execute: check::Execute<'_>) -> Result<bool> {
        println!("{}", check::describe(engine.planner().capabilities()));
        let preferences = Preferences::default().max_scratch(self.max_scratch);
        let checker = Checker { engine, preferences, breadth: &self.breadth, execute };
        let (queue, tally) = (Mutex::new(self.problems.iter()), Mutex::new(Tally::default()));
        let progress = ProgressBar::new(self.problems.len() as u64);
        // Most of the time goes into compiling, so problems run side by side, as do their kernels' compilers.
        let work = || {
            while let Some(listed) = { queue.lock().unwrap().next() } {
                compile_ahead(&checker, listed);
                for outcome in block_on(checker.listed(listed, &self.command)) {
                    if let Some(line) = tally.lock().unwrap().add(outcome) {
                        progress.suspend(|| println!("{line}"));
                    }
                }
                progress.inc(1);
            }
        };
        std::thread::scope(|scope| {
            (0..rayon::current_num_threads()).for_each(|_| _ = scope.spawn(work))
        });
        progress.finish_and_clear();
        let tally = tally.into_inner()?;
        println!("{tally}");
        Ok(tally.is_success())
    }
}

/// Fills the engine's cache. Whatever fails here fails again when it is checked, and is reported then.
fn compile_ahead(checker: &Checker<'_>, listed: &Listed) {
    let Checker { engine, preferences, breadth, .. } = *checker;
    let Ok(case) = &listed.case else { return };
    let algorithms =
        check::algorithms(engine, case, preferences, breadth.of(listed)).unwrap_or_default();
    algorithms.into_par_iter().for_each(|algorithm| {
        _ = engine.plan_with(&case.desc(), &preferences.algorithm(algorithm).own_scratch());
    });
}
