//! Commands and flags.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::device::DeviceFlags;
use crate::list::{self, Listed};
use crate::{bench, explain, lavapipe, project, verify};

const PROBLEMS: &str = "\
Problems use the matmul syntax of oneDNN's benchdnn, and may come from --batch=FILE:

  --dt=f16:u4:f16 --wtag=ba --attr-scales=wei:per_ocic:f16:128x1 16x4096:4096x14336

A flag holds for the problems after it, until --reset. docs/command-line.md lists them all.";

#[derive(Parser)]
#[command(name = "cargo xtask", about = "wgemm's command line")]
enum Command {
    /// Time products; by default the headline sizes, in f32 and f16
    #[command(after_help = PROBLEMS)]
    Bench {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        flags: bench::Flags,
    },
    /// Check products against a CPU reference; by default a self-check of about a minute
    #[command(after_help = PROBLEMS)]
    Verify {
        #[command(flatten)]
        common: Common,
        /// Check every candidate, not only the chosen one
        #[arg(long)]
        all_algorithms: bool,
        /// Check only the candidates with these names, which `explain` lists
        #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with = "all_algorithms")]
        algorithm: Vec<String>,
    },
    /// Show how a product is planned, and why
    #[command(after_help = PROBLEMS)]
    Explain {
        #[command(flatten)]
        common: Common,
        /// Print the shaders too
        #[arg(long)]
        wgsl: bool,
    },
    /// Measure the adapter and fit the cost model, in under a minute
    Calibrate {
        #[command(flatten)]
        device: DeviceFlags,
        /// Save the profile here, instead of printing it
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    #[command(flatten)]
    Project(Project),
}

#[derive(Subcommand)]
enum Project {
    /// Run every test. With WGEMM_REQUIRE_MATRICES set, fail if cooperative matrices cannot be tested
    Test {
        /// Passed on to the tests
        filters: Vec<String>,
    },
    /// Build and run each README's program outside the checkout, from git and from packaged crates
    Package,
    /// Check the published crates for Windows, macOS and the web
    Cross,
}

#[derive(Args)]
struct Common {
    #[command(flatten)]
    device: DeviceFlags,
    /// Cap the scratch
    #[arg(long, value_name = "BYTES")]
    max_scratch: Option<u64>,
    /// Start each operand that many elements into its buffer
    #[arg(long, value_name = "A:B:C")]
    offsets: Option<String>,
    /// Allow f32 and bf16 on f16 matrix units
    #[arg(long, value_parser = ["strict", "split"])]
    math: Option<String>,
    /// Keep only the problems whose name or sizes match
    #[arg(long = "match", value_name = "REGEX")]
    pattern: Option<regex_lite::Regex>,
}

impl Common {
    fn preferences(&self) -> wgemm::Preferences {
        wgemm::Preferences::default().max_scratch(self.max_scratch.unwrap_or(u64::MAX))
    }

    /// The problems that `words` name, and whether they named none, so that `fallback` was read.
    fn problems(
        &self,
        words: &[String],
        types: &str,
        fallback: &str,
    ) -> Result<(Vec<Listed>, bool)> {
        let defaults = [
            ("dt", Some(types)),
            ("offsets", self.offsets.as_deref()),
            ("math", self.math.as_deref()),
        ];
        let mut reader = list::Reader::new(
            defaults.into_iter().filter_map(|(flag, value)| Some((flag, value?))),
        );
        reader.words(words)?;
        let built_in =
            words.iter().all(|word| word.starts_with("--") && !word.starts_with("--batch"));
        if built_in {
            reader.text(fallback, "the built-in list")?;
        }
        let mut problems = reader.finish();
        problems.retain(|listed| {
            self.pattern.as_ref().is_none_or(|pattern| pattern.is_match(&listed.label()))
        });
        anyhow::ensure!(!problems.is_empty(), "there are no problems to run");
        Ok((problems, built_in))
    }
}

pub fn run(args: Vec<String>) -> Result<ExitCode> {
    let (ours, words) = partition(&args);
    let succeeded = match Command::parse_from(ours) {
        Command::Project(Project::Test { filters }) => project::test(&filters)?,
        Command::Project(Project::Package) => project::package()?,
        Command::Project(Project::Cross) => project::cross()?,
        _ if !lavapipe::has_adapter(false) => lavapipe::rerun(&args[1..])?,
        Command::Bench { common, flags } => {
            let (problems, built_in) =
                common.problems(&words, "f32,f16", include_str!("../../benches/headline.txt"))?;
            bench::run(&common.device, common.preferences(), &flags, problems, built_in)?
        }
        Command::Verify { common, all_algorithms, algorithm } => {
            let (problems, built_in) =
                common.problems(&words, "f32", include_str!("self_check.txt"))?;
            let breadth = match (all_algorithms, built_in) {
                _ if !algorithm.is_empty() => verify::Breadth::Named(&algorithm),
                (true, _) => verify::Breadth::All,
                (false, true) => verify::Breadth::Families,
                (false, false) => verify::Breadth::Chosen,
            };
            verify::run(&common.device, common.preferences(), breadth, &problems)?
        }
        Command::Explain { common, wgsl } => explain::run(
            &common.device,
            common.preferences(),
            &common.problems(&words, "f32", "")?.0,
            wgsl,
        )?,
        Command::Calibrate { device, out } => {
            let engine = device.engine(wgemm::EngineOptions::default())?;
            let (profile, capabilities) = (engine.calibrate()?, engine.planner().capabilities());
            match out {
                Some(path) => profile.save(path, capabilities)?,
                None => print!("{}", profile.to_json(capabilities)),
            }
            true
        }
    };
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Parts our own flags, which hold for the whole run, from the list of problems, where order counts.
fn partition(args: &[String]) -> (Vec<String>, Vec<String>) {
    let root = Command::command();
    let command = args.get(1).and_then(|name| root.find_subcommand(name));
    let Some(command) = command.filter(|command| command.get_after_help().is_some()) else {
        return (args.to_vec(), Vec::new());
    };
    let (mut ours, mut words, mut rest) =
        (args[..2].to_vec(), Vec::new(), args[2..].iter().cloned());
    while let Some(arg) = rest.next() {
        let name = arg.strip_prefix("--").and_then(|flag| flag.split('=').next());
        match command.get_arguments().find(|flag| name.is_some() && flag.get_long() == name) {
            Some(flag)
                if flag.get_action().takes_values()
                    && !flag.is_require_equals_set()
                    && !arg.contains('=') =>
            {
                ours.extend([arg].into_iter().chain(rest.next()))
            }
            None if !["-h", "--help"].contains(&arg.as_str()) => words.push(arg),
            _ => ours.push(arg),
        }
    }
    (ours, words)
}
