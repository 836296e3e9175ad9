//! Metal's source, compiled as C++ against a stand-in for Apple's header, and run on the CPU.
//!
//! Metal has no robust buffer access, and our kernels have no bounds checks. Here every binding is
//! an allocation of exactly its size under AddressSanitizer, so any access outside one is caught.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};
use std::{fmt, fs};

use anyhow::{Context, Result, anyhow, ensure};
use pollster::block_on;
use regex_lite::{Captures, Regex};
use wgemm::kernel::Runtime;
use wgemm::wgpu::{Backend, BufferSlice};
use wgemm::{Capabilities, Launch};

use super::{home, install, source};
use crate::device::DeviceFlags;
use crate::emit::{MSL_PARAMS_SLOT, Shader};
use crate::preset::Preset;
use crate::stand_in;
use crate::verify::{self, Job};

const SANITIZERS: [&str; 2] = [
    "-fsanitize=address,shift-exponent,integer-divide-by-zero,bounds-strict",
    "-fno-sanitize-recover=all",
];

#[derive(clap::Args, Default, PartialEq)]
#[group(id = "msl")]
pub struct Flags {
    /// With --on=msl, run this device's kernels in place of Apple's
    #[arg(long = "as", value_name = "DEVICE")]
    pub preset: Option<Preset>,
    /// With --on=msl, the size of subgroups; by default the device's largest
    #[arg(long, value_name = "SIZE")]
    pub subgroup_size: Option<u32>,
}

pub fn verify(job: &Job, device: &DeviceFlags, flags: &Flags) -> Result<bool> {
    let capabilities = device.capabilities_of(flags.preset.unwrap_or(Preset::Apple));
    let [least, most] = capabilities.subgroup_sizes;
    let subgroup_size = flags.subgroup_size.unwrap_or(most);
    ensure!(
        subgroup_size.is_power_of_two() && (least..=most).contains(&subgroup_size),
        "this device's subgroups are powers of two from {least} to {most}, not {subgroup_size}"
    );
    let options = device.applied(verify::options(), &capabilities)?;
    let engine = stand_in::idle_engine(capabilities, options)?;
    let cpu = Cpu::new(engine.planner().capabilities(), subgroup_size)?;
    job.run(&engine, &|engine, plan, args| {
        plan.bind(args)?.launches().iter().try_for_each(|launch| cpu.run(engine.runtime(), launch))
    })
}

/// Whether a kernel's MSL has the right types. The error quotes the compiler.
pub fn type_check(msl: &str) -> Result<()> {
    let file = tempfile::Builder::new().suffix(".cpp").tempfile()?;
    fs::write(&file, to_cpp(msl))?;
    succeed(compiler().arg("-fsyntax-only").arg(file.path()))
}

struct Cpu<'a> {
    device: &'a Capabilities,
    subgroup_size: u32,
    /// It holds the programs, and `host.o`.
    folder: tempfile::TempDir,
    /// By the source and the entry point.
    programs: Mutex<HashMap<(String, String), Slot>>,
}

type Slot = Arc<OnceLock<Result<Program, String>>>;

/// One kernel, linked with the host.
struct Program {
    path: PathBuf,
    threads: u32,
    /// The slot of each buffer, by name.
    slots: HashMap<String, u32>,
}

impl<'a> Cpu<'a> {
    fn new(device: &'a Capabilities, subgroup_size: u32) -> Result<Self> {
        install("gxx")?;
        let folder = tempfile::tempdir_in(home())?;
        let mut host = compiler();
        host.args(SANITIZERS).args(["-O2", "-c"]).arg(source("metal/host.cpp"));
        succeed(host.arg("-o").arg(folder.path().join("host.o")))?;
        Ok(Self { device, subgroup_size, folder, programs: Mutex::default() })
    }

    fn run(&self, runtime: &Runtime, launch: &Launch) -> Result<()> {
        let key = (launch.source(), launch.entry_point().to_owned());
        let slot = self.programs.lock().unwrap().entry(key).or_default().clone();
        let program = slot.get_or_init(|| self.build(launch).map_err(|error| format!("{error:#}")));
        let program = program.as_ref().map_err(|error| anyhow!("{error}"))?;

        let files = tempfile::tempdir_in(&self.folder)?;
        let params = Vec::from_iter(launch.params().iter().flat_map(|word| word.to_le_bytes()));
        fs::write(files.path().join(MSL_PARAMS_SLOT.to_string()), params)?;
        let mut bindings = Vec::new();
        for (name, slice) in launch.buffers() {
            let file = files.path().join(program.slots[name].to_string());
            let before: Vec<u8> = block_on(runtime.download(slice))?;
            fs::write(&file, &before)?;
            bindings.push((slice, file, before));
        }

        let sizes = [program.threads, self.subgroup_size].into_iter().chain(launch.grid());
        let mut command = Command::new(&program.path);
        command.args(sizes.map(|size| size.to_string())).current_dir(&files);
        succeed(command.env("ASAN_OPTIONS", "detect_leaks=0"))?;
        for (slice, file, before) in bindings {
            write_changes(runtime, slice, &before, &fs::read(file)?);
        }
        Ok(())
    }

    fn build(&self, launch: &Launch) -> Result<Program> {
        let source = launch.source();
        let shader = Shader::new(&source, launch.entry_point(), self.device)?;
        let (msl, entry_point) = shader.msl()?;
        let mut cpp = to_cpp(&msl);
        if self.device.backend != Backend::Metal {
            // Vulkan's matrices load through pointers to vectors too.
            cpp = cpp.replace("half* ptr", "auto* ptr");
        }
        let folder = tempfile::tempdir_in(&self.folder)?.keep();
        let (text, path) = (folder.join("kernel.cpp"), folder.join("kernel"));
        fs::write(&text, format!("{cpp}\nvoid rig::invoke() {{ {entry_point}(); }}\n"))?;
        let host = self.folder.path().join("host.o");
        succeed(compiler().args(SANITIZERS).arg(text).arg(host).arg("-o").arg(&path))?;

        let globals = shader.module.global_variables.iter();
        let slots = globals.filter_map(|(_, it)| Some((it.name.clone()?, it.binding?.binding)));
        let threads = shader.module.entry_points[0].workgroup_size[0];
        Ok(Program { path, threads, slots: slots.collect() })
    }
}

/// Bindings may overlap, so only the words that the kernel changed are written back.
fn write_changes(runtime: &Runtime, slice: BufferSlice<'_>, before: &[u8], after: &[u8]) {
    let changed = (0..after.len()).step_by(4).filter(|&at| after[at..at + 4] != before[at..at + 4]);
    for run in Vec::from_iter(changed).chunk_by(|at, next| at + 4 == *next) {
        let bytes = &after[run[0]..][..4 * run.len()];
        runtime.queue().write_buffer(slice.buffer(), slice.offset() + run[0] as u64, bytes);
    }
}

/// Rewrites what C++ cannot spell, and keeps every line's number.
fn to_cpp(msl: &str) -> String {
    let rewrites = [
        // Literals of type half.
        (r"\b(\d[\d.]*(e-?\d+)?)h\b", "half($1)"),
        // naga gives an array of unknown length one element, which the sanitizer would hold it to.
        (r"(?m)^typedef (.*) (\w+)\[1\];", "typedef $1 $2[];"),
        // The entry point's parameters take their values from the host, as defaults.
        (r"\[\[buffer\((\d+)\)\]\]", "= rig::Buffer{$1}"),
        (r"(?m)^(, threadgroup [^\[\n]*)(\[\[.*\]\])?$", "$1 = rig::Threadgroup{__LINE__}"),
        (r"\[\[(\w+_in_\w+|threadgroups_per_grid)\]\]", "= rig::$1()"),
    ];
    let regex = |pattern: &str| Regex::new(pattern).expect("the patterns are valid");
    let swizzle = |found: &Captures<'_>| {
        let lanes = found[1].chars().filter_map(|lane| Some("xyzw".find(lane)?.to_string()));
        format!(".swizzle<{}>()", Vec::from_iter(lanes).join(", "))
    };
    let text = regex(r"\.([xyzw]{2,4})\b").replace_all(msl, swizzle).into_owned();
    let rewrite = |text: String, (from, to)| regex(from).replace_all(&text, to).into_owned();
    rewrites.into_iter().fold(text, rewrite)
}

fn compiler() -> Command {
    let mut command = Command::new("g++");
    command.args(["-std=gnu++20", "-w", "-mf16c", "-fsingle-precision-constant", "-I"]);
    command.arg(source("metal"));
    command
}

/// Runs a command. If it fails, the error has the start of what it said.
fn succeed(command: &mut Command) -> Result<()> {
    let name = Path::new(command.get_program()).file_name().unwrap_or_default().to_owned();
    let output = command.output().with_context(|| format!("cannot start {name:?}"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    let lines = said.lines().skip_while(|line| !line.to_lowercase().contains("error"));
    let start = Vec::from_iter(lines.take(8)).join("\n  ");
    ensure!(output.status.success(), "{} failed ({}):\n  {start}", name.display(), output.status);
    Ok(())
}

/// The flags as they were given, each after a space.
impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.preset.iter().try_for_each(|preset| write!(f, " --as={preset}"))?;
        self.subgroup_size.iter().try_for_each(|size| write!(f, " --subgroup-size={size}"))
    }
}
