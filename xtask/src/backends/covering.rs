//! A small set of kernels for each device, which between them reach every line of every shader file.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, anyhow};
use wgemm::Preferences;

use crate::case::block_formats;
use crate::list;
use crate::preset::Preset;

/// The one file that is a whole module, with its entry points.
const WORDS: (&str, [&str; 2]) = ("stages/words.wgsl", ["fill", "copy"]);

/// A kernel whose entry point is `main`.
pub struct Kernel {
    /// Fit for a file.
    pub name: String,
    /// The problem that it is for.
    pub problem: String,
    pub wgsl: String,
    /// Whether it has a line in a new form. Otherwise only its entry, and so its constants, are new.
    pub adds_a_line: bool,
}

pub struct Covering {
    pub kernels: Vec<Kernel>,
    /// The lines of the files that they hold, as `FILE:LINE`.
    reached: BTreeSet<String>,
}

/// The list beside this file, and each block format in the kernel that is quickest to compile. The
/// self-check takes them all through faster ones.
fn problems() -> String {
    let line = |dtype| format!("--reset --dt=f16:{dtype}:f32 8x1024:1024x320n\"plain\"\n");
    include_str!("covering.txt").to_owned() + &String::from_iter(block_formats().map(line))
}

impl Covering {
    /// Of the best candidate of each kind for each problem, the kernels that add something: an
    /// entry, or a line of a file in a form that no earlier kernel has. A problem's name, if it has
    /// one, is how its one candidate's name starts.
    pub fn of(preset: Preset) -> Result<Self> {
        let planner = preset.planner();
        let (mut kernels, mut entries, mut lines) = (words(), HashSet::new(), HashSet::new());
        for listed in list::parse(&problems())? {
            let desc = listed.case.as_ref().map_err(|why| anyhow!("{listed}: {why}"))?.desc();
            let mut kinds = HashSet::new();
            let mut candidates = planner.rank(&desc, &Preferences::default())?.candidates;
            if let Some(start) = &listed.name {
                candidates.retain(|it| planner.name(it.algorithm.id()).starts_with(start));
                candidates.truncate(1);
            }
            for candidate in candidates {
                let id = candidate.algorithm.id();
                let name = planner.name(id);
                let family = name.split(['-', '+']).next().map(str::to_owned);
                let new_entry = entries.insert(id.entry);
                if !kinds.insert((family, id.repacks, id.slices > 1)) && !new_entry {
                    continue;
                }
                let named = Preferences::default().algorithm(candidate.algorithm);
                let outline = planner.outline(&desc, &named)?;
                for (index, traced) in outline.traced_shaders()?.iter().enumerate() {
                    let known = lines.len();
                    lines.extend(traced.lines().map(without_numbers));
                    let adds_a_line = lines.len() > known;
                    if adds_a_line || (new_entry && index == 0) {
                        let name = format!("{}-{name}-{index}", kernels.len());
                        let wgsl = outline.shaders()?.swap_remove(index);
                        kernels.push(Kernel {
                            name,
                            problem: listed.to_string(),
                            wgsl,
                            adds_a_line,
                        });
                    }
                }
            }
        }
        let reached = lines.iter().filter_map(|line| origin(line)).map(str::to_owned).collect();
        Ok(Self { kernels, reached })
    }
}

/// The lines of code that none of `coverings` reaches, as `FILE:LINE: TEXT`.
pub fn unreached<'a>(coverings: impl IntoIterator<Item = &'a Covering>) -> Vec<String> {
    let reached: BTreeSet<_> = coverings.into_iter().flat_map(|it| &it.reached).collect();
    let files = wgemm_shaders::FILES.iter().filter(|(path, _)| *path != WORDS.0);
    let lines = files.flat_map(|(path, text)| {
        text.lines().zip(1..).map(move |(line, number)| (format!("{path}:{number}"), line))
    });
    lines
        .filter(|(origin, line)| is_code(line) && !reached.contains(origin))
        .map(|(origin, line)| format!("{origin}: {line}"))
        .collect()
}

/// Whether a line does anything itself. Composing drops or rewrites the others: comments, directives,
/// aliases, and the frame of an `if` on constants, whose branches are code.
fn is_code(line: &str) -> bool {
    let line = line.trim_start();
    let skipped = ["//", "#", "enable ", "alias ", "const ", "if ", "}"];
    !line.is_empty() && !skipped.iter().any(|start| line.starts_with(start))
}

fn words() -> Vec<Kernel> {
    let (path, entry_points) = WORDS;
    let kernel = |name: &str| Kernel {
        name: name.into(),
        problem: path.into(),
        wgsl: wgemm_shaders::file(path)
            .unwrap_or_default()
            .replace(&format!("fn {name}("), "fn main("),
        adds_a_line: true,
    };
    entry_points.map(kernel).into()
}

/// A traced line with the digits left out of its code, so that unrolled copies are alike.
fn without_numbers(line: &str) -> String {
    let mut in_origin = false;
    let word = |word: &str| {
        in_origin = (in_origin || word.ends_with("/*")) && word != "*/";
        word.replace(|c: char| c.is_ascii_digit() && !in_origin, "")
    };
    Vec::from_iter(line.split(' ').map(word)).join(" ")
}

/// The place that a traced line comes from.
fn origin(line: &str) -> Option<&str> {
    Some(line.strip_prefix("/* ")?.split_once(" */")?.0)
}
