//! Commands and flags.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use crate::check;
use crate::device::DeviceFlags;
use crate::list::{self, Listed};
use crate::preset::Preset;
use crate::rigs::{self, Rig};
use crate::timing::HEADLINE;
use crate::{backends, bench, explain, lavapipe, project, site, verify};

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
        /// Run on this rig, `wine` or `validation`, and install what it needs
        #[arg(long, value_name = "RIG")]
        on: Option<Rig>,
    },
    /// Check products against a CPU reference; by default a self-check of one or two minutes
    #[command(after_help = PROBLEMS)]
    Verify {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        candidates: verify::Candidates,
        /// Run on this rig, and install what it needs
        #[arg(long, value_name = "RIG")]
        on: Option<Rig>,
        #[command(flatten)]
        msl: rigs::msl::Flags,
    },
    /// Show how a product is planned, and why
    #[command(after_help = PROBLEMS)]
    Explain {
        #[command(flatten)]
        common: Common,
        /// Plan for a device that is not here
        #[arg(long = "as", value_name = "DEVICE", conflicts_with = "adapter")]
        preset: Option<Preset>,
        #[command(flatten)]
        flags: explain::Flags,
    },
    /// Report the registers and spills of the chosen kernels, as Mesa compiles them for AMD or Intel
    #[command(after_help = PROBLEMS)]
    Registers {
        #[command(flatten)]
        common: Common,
        /// The GPU to compile for
        #[arg(long)]
        gpu: rigs::registers::Gpu,
    },
    /// Multiply every matrix of the GGUF files that `xtask/mixes/make.py` has made, and check the products
    Mixes {
        #[command(flatten)]
        device: DeviceFlags,
        /// Where they are
        folder: PathBuf,
    },
    /// Measure the adapter and fit the cost model, in one or two minutes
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
    /// Compile a covering set of kernels with every back end's compiler, and verify on every rig
    Backends {
        /// Only these checks
        checks: Vec<backends::Check>,
    },
    /// Build the page that checks and times a visitor's GPU, and serve it on localhost
    Web(site::Flags),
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
    /// `split` allows f32 on f16 matrix units, and `int8` activations in 8 bits beside quantized weights
    #[arg(long, value_parser = ["strict", "split", "int8"])]
    math: Option<String>,
    /// What to fill A, B and their scales with; `wild` has every sign and size
    #[arg(long, value_parser = ["ordinary", "wild", "softmax"])]
    data: Option<String>,
    /// Make a row's bits depend on nothing but that row and B
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    invariant: Option<String>,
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
            ("data", self.data.as_deref()),
            ("invariant", self.invariant.as_deref()),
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
        ensure!(!problems.is_empty(), "there are no problems to run");
        Ok((problems, built_in))
    }

    fn job(&self, words: &[String], candidates: verify::Candidates) -> Result<verify::Job> {
        let (problems, built_in) = self.problems(words, "f32", &check::self_check())?;
        let scope = candidates.scope(built_in);
        let max_scratch = self.max_scratch.unwrap_or(u64::MAX);
        let rig =
            std::env::var(rigs::OUTER_RIG).map_or(String::new(), |rig| format!(" --on={rig}"));
        let command = format!("cargo xtask verify{}{rig}", self.device);
        Ok(verify::Job { problems, scope, max_scratch, command })
    }
}

pub fn run(args: Vec<String>) -> Result<ExitCode> {
    let (ours, words) = partition(&args);
    let succeeded = match Command::parse_from(ours) {
        Command::Project(Project::Test { filters }) => project::test(&filters)?,
        Command::Project(Project::Web(flags)) => site::run(&flags)?,
        Command::Project(Project::Package) => project::package()?,
        Command::Project(Project::Cross) => project::cross()?,
        Command::Project(Project::Backends { checks }) => backends::run(&checks)?,
        Command::Explain { common, preset: Some(preset), flags } => {
            let (planner, problems) =
                (common.device.planner_of(preset)?, common.problems(&words, "f32", "")?);
            explain::run(&planner, common.preferences(), &problems.0, &flags)?
        }
        Command::Verify { on, msl, .. } if on != Some(Rig::Msl) && msl != Default::default() => {
            bail!("`--as` and `--subgroup-size` need `--on=msl`")
        }
        Command::Bench { on: Some(Rig::Wine), .. }
        | Command::Verify { on: Some(Rig::Wine), .. } => {
            rigs::wine::xtask(&without_rig(&args[1..]))?
        }
        Command::Bench { on: Some(Rig::Validation), .. }
        | Command::Verify { on: Some(Rig::Validation), .. } => {
            rigs::validation::xtask(&without_rig(&args[1..]))?
        }
        Command::Bench { on: Some(rig), .. } => bail!("`bench` does not run on `{rig}`"),
        Command::Verify { common, candidates, on: Some(rig), msl } => {
            let mut job = common.job(&words, candidates)?;
            job.command += &format!(" --on={rig}{msl}");
            match rig {
                Rig::Msl => rigs::msl::verify(&job, &common.device, &msl)?,
                _ => rigs::web::verify(rig, job, &common.device)?,
            }
        }
        Command::Registers { gpu, .. } if std::env::var_os(rigs::OUTER_RIG).is_none() => {
            rigs::registers::report(gpu, &args[1..])?
        }
        Command::Registers { common, .. } => {
            let (problems, _) = common.problems(&words, "f32,f16", HEADLINE)?;
            // Nothing runs on that driver, so its matrices would fail the check.
            let engine = common.device.engine(wgemm::EngineOptions::default().skip_self_check())?;
            rigs::registers::plan_all(&engine, common.preferences(), &problems)?
        }
        _ if !lavapipe::has_adapter(false) => lavapipe::rerun(&args[1..])?,
        Command::Bench { common, flags, .. } => {
            let list = flags.sweep.map_or(HEADLINE.into(), bench::Sweep::list);
            let (problems, built_in) = common.problems(&words, "f32,f16", &list)?;
            ensure!(built_in || flags.sweep.is_none(), "`--sweep` draws its own problems");
            bench::run(&common.device, common.preferences(), &flags, problems, built_in)?
        }
        Command::Verify { common, candidates, .. } => {
            let job = common.job(&words, candidates)?;
            job.run(&common.device.engine(verify::options())?, &check::submit)?
        }
        Command::Explain { common, flags, .. } => {
            let (problems, _) = common.problems(&words, "f32", "")?;
            let engine = common.device.engine(wgemm::EngineOptions::default())?;
            explain::run(engine.planner(), common.preferences(), &problems, &flags)?
        }
        Command::Mixes { device, folder } => {
            crate::mixes::run(&device.engine(wgemm::EngineOptions::default())?, &folder)?;
            true
        }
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

/// What the command line calls a value of a flag.
pub fn name_of(value: &impl ValueEnum) -> String {
    value.to_possible_value().expect("no value is hidden").get_name().into()
}

/// The arguments for the process that a rig starts.
fn without_rig(args: &[String]) -> Vec<String> {
    let is_rig = |i: usize| {
        args[i] == "--on" || args[i].starts_with("--on=") || (i > 0 && args[i - 1] == "--on")
    };
    (0..args.len()).filter(|&i| !is_rig(i)).map(|i| args[i].clone()).collect()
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
