//! Lists of problems, in the matmul syntax of oneDNN's benchdnn.

mod attributes;
mod gating;
mod grouping;
mod post_ops;
mod problem;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use self::problem::Fault;
use crate::case::Case;

/// The flags that shape a problem.
const FLAGS: &[&str] = &[
    "dt",
    "stag",
    "wtag",
    "dtag",
    "strides",
    "bia-dt",
    "bia_mask",
    "attr-scales",
    "attr-zero-points",
    "attr-offsets",
    "permutation",
    "routed",
    "route-weights",
    "grouped",
    "gated",
    "gate-layout",
    "runtime_dims_masks",
    "attr-post-ops",
    "attr-fpmath",
    "alpha",
    "beta",
    "sum-ab",
    "one-buffer",
    "offsets",
    "math",
    "invariant",
    "range",
    "following",
    "table-strides",
    "data",
];
/// benchdnn's flags that change nothing here.
const IGNORED: &[&str] = &[
    "matmul",
    "engine",
    "mode",
    "mode-modifier",
    "impl",
    "skip-impl",
    "verbose",
    "fast-ref",
    "cold-cache",
    // wgemm adds up A itself, and asks for no sums.
    "attr-precomputed-reductions",
    "attr-scratchpad",
    "attr-deterministic",
];
/// benchdnn's flags for things that we lack, with the values that ask for nothing.
const LACKING: &[(&str, &[&str])] = &[
    ("attr-acc-mode", &["strict", "relaxed", "any", "f32"]),
    ("attr-dropout", &[]),
    ("attr-rounding-mode", &[]),
    ("encoding", &[]),
];

/// Comma lists and files that name files multiply, so a short list could ask for more than memory holds.
const MAX_PROBLEMS: usize = 200_000;
const MAX_FILES: usize = 1000;

/// One problem of a list. It prints as the arguments that reproduce it.
#[derive(Clone, Debug)]
pub struct Listed {
    pub name: Option<String>,
    flags: BTreeMap<String, String>,
    /// The shapes of A and B, and of C if it was given.
    shapes: Vec<Vec<u64>>,
    /// The problem, or why it is skipped.
    pub case: Result<Case, String>,
}

impl Listed {
    /// Its name, or else its sizes.
    pub fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.sizes())
    }

    pub fn sizes(&self) -> String {
        let shape = |shape: &Vec<u64>| Vec::from_iter(shape.iter().map(u64::to_string)).join("x");
        Vec::from_iter(self.shapes.iter().map(shape)).join(":")
    }

    /// It as a line of a list, with its name.
    pub fn line(&self) -> String {
        let name = self.name.as_ref().map_or(String::new(), |name| format!("n\"{name}\""));
        format!("--reset {self}{name}\n")
    }

    /// The same problem with its longest axis halved. An odd size stays odd.
    pub fn halved(&self) -> Option<Self> {
        let longest =
            self.shapes.iter().flatten().copied().max().filter(|&longest| longest > 256)?;
        let half = |&size: &u64| if size == longest { (size / 2) | (size % 2) } else { size };
        let shapes: Vec<Vec<u64>> =
            self.shapes.iter().map(|shape| shape.iter().map(half).collect()).collect();
        let case = Ok(problem::build(&self.flags, &shapes).ok()?);
        Some(Self { shapes, case, ..self.clone() })
    }
}

impl fmt::Display for Listed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (flag, value) in &self.flags {
            write!(f, "--{flag}={value} ")?;
        }
        f.write_str(&self.sizes())
    }
}

/// The problems of one line or many, with f32 as the default type.
pub fn parse(text: &str) -> Result<Vec<Listed>> {
    let mut reader = Reader::new([("dt", "f32")]);
    reader.text(text, "the list")?;
    Ok(reader.finish())
}

/// A flag's comma list, and where it was given.
type Setting = (Vec<String>, String);

pub struct Reader {
    /// What `--reset` goes back to.
    defaults: BTreeMap<String, Setting>,
    settings: BTreeMap<String, Setting>,
    /// The files being read, outermost first.
    open: Vec<PathBuf>,
    files_read: usize,
    problems: Vec<Listed>,
}

impl Reader {
    pub fn new<'a>(defaults: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let default =
            |(flag, value): (&str, &str)| (flag.to_owned(), setting(value, "the command line"));
        let defaults: BTreeMap<_, _> = defaults.into_iter().map(default).collect();
        Self {
            settings: defaults.clone(),
            defaults,
            open: Vec::new(),
            files_read: 0,
            problems: Vec::new(),
        }
    }

    pub fn words(&mut self, words: &[String]) -> Result<()> {
        words.iter().try_for_each(|word| self.word(word, "the command line"))
    }

    pub fn text(&mut self, text: &str, source: &str) -> Result<()> {
        let text = text.replace('\u{FEFF}', "").replace("\r\n", "\n");
        // A comma list may go on over a backslash, in the next line.
        let mut unfinished = String::new();
        for (index, line) in text.split(['\n', '\r']).enumerate() {
            // Inside a quoted name, neither `#` nor a space is special.
            let mut quoted = false;
            let mut outside = |c: char| {
                quoted ^= c == '"';
                !quoted
            };
            let code = line.split(|c| outside(c) && c == '#').next().unwrap_or_default();
            for word in code
                .split(|c: char| outside(c) && c.is_whitespace())
                .filter(|word| !["", "\\"].contains(word))
            {
                let word = std::mem::take(&mut unfinished) + word;
                match word.strip_suffix('\\').filter(|start| start.ends_with(',')) {
                    Some(start) => unfinished = start.to_owned(),
                    None => self.word(&word, &format!("{source}:{}", index + 1))?,
                }
            }
        }
        ensure!(unfinished.is_empty(), "{source}: it ends in the middle of `{unfinished}`");
        Ok(())
    }

    pub fn finish(self) -> Vec<Listed> {
        self.problems
    }

    fn word(&mut self, word: &str, place: &str) -> Result<()> {
        let Some(flag) = word.strip_prefix("--") else { return self.problem(word, place) };
        let (flag, value) =
            flag.split_once('=').map_or((flag, None), |(flag, value)| (flag, Some(value)));
        let flag = flag.to_lowercase().replace("bia_dt", "bia-dt");
        let known = FLAGS.contains(&&*flag) || LACKING.iter().any(|(name, _)| *name == flag);
        match (&*flag, value) {
            ("reset", None) => self.settings = self.defaults.clone(),
            ("batch", Some(path)) => self.file(Path::new(path.trim_matches('"')), place)?,
            ("one-buffer" | "invariant" | "permutation", None) => {
                self.settings.insert(flag, setting("true", place));
            }
            // Each axis may have a flag of its own.
            ("range", Some(value)) if !value.is_empty() && self.settings.contains_key("range") => {
                let (earlier, (later, _)) = (&self.settings["range"].0, setting(value, place));
                ensure!(earlier.len() * later.len() <= MAX_PROBLEMS, "{place}: {}", too_many());
                let pairs =
                    earlier.iter().flat_map(|first| later.iter().map(move |it| (first, it)));
                let joined = pairs.map(|(first, second)| format!("{first}+{second}")).collect();
                self.settings.insert(flag, (joined, place.to_owned()));
            }
            (_, Some(value)) if known => _ = self.settings.insert(flag, setting(value, place)),
            _ if known || flag == "batch" => {
                bail!("{place}: `--{flag}` needs a value, as in `--{flag}=VALUE`")
            }
            _ => {
                ensure!(IGNORED.contains(&&*flag), "{place}: `--{flag}` is not a flag of a problem")
            }
        }
        Ok(())
    }

    /// A file that another names is looked for beside that one.
    fn file(&mut self, path: &Path, place: &str) -> Result<()> {
        let path = self
            .open
            .last()
            .and_then(|outer| outer.parent())
            .map_or(path.into(), |folder| folder.join(path));
        let unreadable = || format!("{place}: cannot read {}", path.display());
        let (text, real) =
            (std::fs::read_to_string(&path).with_context(unreadable)?, path.canonicalize()?);
        ensure!(!self.open.contains(&real), "{place}: {} includes itself", path.display());
        self.files_read += 1;
        ensure!(self.files_read <= MAX_FILES, "{place}: a list may read at most {MAX_FILES} files");
        self.open.push(real);
        self.text(&text, &path.display().to_string())?;
        self.open.pop();
        Ok(())
    }

    fn problem(&mut self, word: &str, place: &str) -> Result<()> {
        let (sizes, name) = word
            .split_once('n')
            .map_or((word, None), |(sizes, name)| (sizes.trim_end_matches('_'), Some(name)));
        let shape =
            |shape: &str| shape.split(['x', 'X']).map(str::parse).collect::<Result<Vec<u64>, _>>();
        let shapes = sizes
            .split(':')
            .map(shape)
            .collect::<Result<Vec<_>, _>>()
            .ok()
            .filter(|shapes| (2..=3).contains(&shapes.len()));
        let shapes = shapes
            .ok_or_else(|| anyhow!("{place}: `{word}` is not a problem, such as 64x32:32x16"))?;

        let lengths = self.settings.values().map(|(values, _)| values.len());
        let count = lengths.fold(1, usize::saturating_mul).saturating_add(self.problems.len());
        ensure!(count <= MAX_PROBLEMS, "{place}: {}", too_many());
        let mut combinations = vec![BTreeMap::new()];
        for (flag, (values, _)) in &self.settings {
            let extend = |flags: BTreeMap<String, String>| {
                values.iter().map(move |value| {
                    let given = Some((flag.clone(), value.clone())).filter(|_| !value.is_empty());
                    flags.clone().into_iter().chain(given).collect()
                })
            };
            combinations = combinations.into_iter().flat_map(extend).collect();
        }
        for flags in combinations {
            let lacking = LACKING.iter().find(|(flag, harmless)| {
                flags.get(*flag).is_some_and(|value| !harmless.contains(&&**value))
            });
            let case = match (problem::build(&flags, &shapes), lacking) {
                (Err((Some(flag), Fault::Malformed(why))), _) => {
                    bail!("{}: --{flag}={}: {why}", self.settings[flag].1, flags[flag])
                }
                (Err((None, Fault::Malformed(why))), _) => bail!("{place}: {sizes}: {why}"),
                (_, Some((flag, _))) => Err(format!("wgemm has no --{flag}")),
                (Err((_, Fault::Lacking(why))), _) => Err(why),
                (Ok(case), None) => Ok(case),
            };
            let name = name.map(|name| name.trim_matches('"').to_owned());
            self.problems.push(Listed { name, flags, shapes: shapes.clone(), case });
        }
        Ok(())
    }
}

fn too_many() -> String {
    format!("a list may have at most {MAX_PROBLEMS} problems, and its comma lists multiply")
}

fn setting(value: &str, place: &str) -> Setting {
    (
        value.trim_matches('"').to_lowercase().split(',').map(str::to_owned).collect(),
        place.to_owned(),
    )
}
