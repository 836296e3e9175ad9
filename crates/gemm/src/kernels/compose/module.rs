//! A module as its top-level declarations, with namespaces and aliases resolved.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::names::{names, qualified, replace_names};

/// A declaration's own namespace, and the one around that.
pub type Namespaces = [Option<&'static str>; 2];

/// A line of code, without its comment.
#[derive(Clone, Debug)]
pub struct Line {
    pub text: String,
    /// Its file and its number there.
    pub origin: Option<(&'static str, usize)>,
}

pub struct Module {
    declarations: Vec<Declaration>,
    by_name: HashMap<String, usize>,
}

struct Declaration {
    /// Empty for a directive, such as `enable f16;`.
    name: String,
    namespaces: Namespaces,
    lines: Vec<Line>,
}

impl Line {
    /// The lines of `text` that hold code.
    pub fn all(text: &str, path: Option<&'static str>) -> Vec<Self> {
        let line = |(line, number): (&str, usize)| {
            let code = line.split_once("//").map_or(line, |(code, _)| code).trim_end();
            let origin = path.map(|path| (path, number));
            (!code.is_empty()).then(|| Self { text: code.into(), origin })
        };
        text.lines().zip(1..).filter_map(line).collect()
    }

    pub fn code(&self) -> &str {
        self.text.trim_start()
    }

    pub fn indentation(&self) -> &str {
        &self.text[..self.text.len() - self.code().len()]
    }

    /// Other code in this line's place.
    pub fn with_code(&self, code: &str) -> Self {
        Self { text: [self.indentation(), code].concat(), origin: self.origin }
    }

    pub fn outdented(&self) -> Self {
        Self { text: self.text.strip_prefix("    ").unwrap_or(&self.text).into(), ..*self }
    }

    fn ends_declaration(&self) -> bool {
        self.indentation().is_empty() && self.text.ends_with([';', '}'])
    }
}

impl Module {
    pub fn new(pieces: Vec<(Namespaces, Vec<Line>)>) -> Self {
        let mut declarations = Vec::new();
        for (namespaces, lines) in pieces {
            let parts = lines.split_inclusive(Line::ends_declaration);
            declarations.extend(parts.map(|lines| Declaration::new(namespaces, lines)));
        }
        let mut by_name = HashMap::new();
        for (index, Declaration { name, .. }) in declarations.iter().enumerate() {
            let is_new = name.is_empty() || by_name.insert(name.clone(), index).is_none();
            assert!(is_new, "`{name}` is declared twice");
        }
        let mut module = Self { declarations, by_name };
        module.qualify_names();
        module.expand_aliases();
        module
    }

    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.declarations.iter().flat_map(|declaration| &declaration.lines)
    }

    /// Each directive, once. They must come before all declarations.
    pub fn directives(&self) -> impl Iterator<Item = &Line> {
        let mut seen = HashSet::new();
        let directives = self.declarations.iter().filter(|it| it.name.is_empty());
        directives.flat_map(|it| &it.lines).filter(move |line| seen.insert(&line.text))
    }

    /// The expression that defines a constant.
    pub fn constant(&self, name: &str) -> Option<&str> {
        let line = &self.declarations[*self.by_name.get(name)?].lines[0].text;
        let (_, expression) = line.strip_prefix("const ")?.split_once(" = ")?;
        Some(expression.trim_end_matches(';'))
    }

    /// The lines of `root` and of all that it uses, in the order of the source. Each declaration
    /// goes through `rewrite` first, so what that drops is not a use.
    pub fn used_by(&self, root: &str, rewrite: impl Fn(&[Line]) -> Vec<Line>) -> Vec<Line> {
        let index_of = |name: &str| self.by_name.get(name).copied();
        let mut pending = Vec::from_iter(index_of(root));
        let mut used = BTreeMap::new();
        while let Some(index) = pending.pop() {
            used.entry(index).or_insert_with(|| {
                let lines = rewrite(&self.declarations[index].lines);
                let mentioned = lines.iter().flat_map(|line| names(&line.text));
                pending.extend(mentioned.filter_map(|(_, name)| index_of(name)));
                lines
            });
        }
        used.into_values().flatten().collect()
    }

    fn qualify_names(&mut self) {
        for declaration in self.declarations.iter_mut().filter(|it| it.namespaces[0].is_some()) {
            let namespaces = declaration.namespaces.into_iter().flatten();
            for line in &mut declaration.lines {
                line.text = replace_names(&line.text, |name| {
                    let mut candidates = namespaces.clone().map(|it| qualified(it, name));
                    candidates.find(|name| self.by_name.contains_key(name))
                });
            }
        }
    }

    fn expand_aliases(&mut self) {
        fn expand(code: &str, aliases: &HashMap<String, String>) -> String {
            replace_names(code, |name| Some(expand(aliases.get(name)?, aliases)))
        }
        let alias = |line: &Line| {
            let (name, ty) =
                line.text.strip_prefix("alias ")?.strip_suffix(';')?.split_once(" = ")?;
            Some((name.to_owned(), ty.to_owned()))
        };
        let aliases = HashMap::from_iter(self.lines().filter_map(alias));
        for line in self.declarations.iter_mut().flat_map(|it| &mut it.lines) {
            line.text = expand(&line.text, &aliases);
        }
    }
}

impl Declaration {
    fn new(namespaces: Namespaces, lines: &[Line]) -> Self {
        let name = match (lines.iter().find_map(|line| declared_name(&line.text)), namespaces[0]) {
            (Some(name), Some(namespace)) => qualified(namespace, name),
            (name, _) => name.unwrap_or_default().into(),
        };
        Self { name, namespaces, lines: lines.to_vec() }
    }
}

fn declared_name(line: &str) -> Option<&str> {
    let keywords = ["fn ", "const ", "alias ", "struct "];
    let after_keyword = keywords.into_iter().find_map(|keyword| line.strip_prefix(keyword));
    let rest = after_keyword.or_else(|| Some(line.split_once("var<")?.1.split_once("> ")?.1))?;
    names(rest).next().map(|(_, name)| name)
}
