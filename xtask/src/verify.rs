//! `cargo xtask verify` in this process.

use std::sync::Mutex;

use anyhow::Result;
use indicatif::ProgressBar;
use pollster::block_on;
use rayon::prelude::*;
use wgemm::{EngineOptions, Preferences};

use crate::check::{self, Breadth, Checker, Scope, Tally};
use crate::list::Listed;

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Candidates {
    /// Check every candidate, not only the chosen one
    #[arg(long)]
    all_algorithms: bool,
    /// Check the best candidate of each main loop
    #[arg(long)]
    main_loops: bool,
    /// Check each entry of the catalog once, on the first problem that it can run
    #[arg(long)]
    each_entry: bool,
    /// Check only the candidates with these names, which `explain` lists
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    algorithm: Vec<String>,
}

impl Candidates {
    pub fn scope(self, is_self_check: bool) -> Scope {
        match self {
            Self { all_algorithms: true, .. } => Scope::Everywhere(Breadth::All),
            Self { main_loops: true, .. } => Scope::Everywhere(Breadth::Families),
            Self { each_entry: true, .. } => Scope::EachEntry,
            _ if !self.algorithm.is_empty() => Scope::Everywhere(Breadth::Named(self.algorithm)),
            _ if is_self_check => Scope::SelfCheck,
            _ => Scope::Everywhere(Breadth::Chosen),
        }
    }
}

/// What to verify, wherever that is done.
pub struct Job {
    pub problems: Vec<Listed>,
    pub scope: Scope,
    pub max_scratch: u64,
    /// What reproduces a failure, with its problem added.
    pub command: String,
}

pub fn options() -> EngineOptions {
    EngineOptions::default().protect_scratch()
}

impl Job {
    pub fn run(&self, engine: &wgemm::Engine, execute: check::Execute<'_>) -> Result<bool> {
        println!("{}", check::describe(engine.planner().capabilities()));
        let preferences = Preferences::default().max_scratch(self.max_scratch);
        let breadths = self.scope.breadths(engine, &self.problems);
        let queue = Mutex::new(self.problems.iter().zip(&breadths));
        let tally = Mutex::new(Tally::default());
        let progress = ProgressBar::new(self.problems.len() as u64);
        // Most of the time goes into compiling, so problems run side by side, as do their kernels' compilers.
        let work = || {
            while let Some((listed, breadth)) = { queue.lock().unwrap().next() } {
                let checker = Checker { engine, preferences, breadth, execute };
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
    let algorithms = check::algorithms(engine, case, preferences, breadth).unwrap_or_default();
    algorithms.into_par_iter().for_each(|algorithm| {
        _ = engine.plan_with(&case.desc(), &preferences.algorithm(algorithm).own_scratch());
    });
}
