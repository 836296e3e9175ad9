//! Puts WGSL files together into one module. It knows nothing of matrices.
//!
//! The files are plain WGSL, and their parameters are constants. Composing adds four things that WGSL lacks:
//!
//! - **Namespaces.** A file can be included once for each operand. In the namespace `a`, `fetch` becomes
//!   `a_fetch`, `Vector` becomes `AVector` and `PITCH` becomes `A_PITCH`, wherever those are declared.
//!   A namespace may lie within another, whose names it sees where it has none of its own.
//! - **Static `if`.** Where a condition is made of the module's constants, only the branch that is taken
//!   is kept. The others need not compile.
//! - **`#pragma unroll`**, on the line before `for (var i = FIRST; i < END; i++) {`. A `break` in
//!   its body then leaves the loop around it.
//! - **Aliases that are expanded.** naga makes a second type of each `alias`, after which its SPIR-V is
//!   invalid and its MSL and HLSL do not compile.
//!
//! Only what the entry point uses is kept. Files are read by lines, so a block must close at the
//! indentation at which it opened.

mod constants;
mod control_flow;
mod expression;
mod module;
mod names;

use wgemm_kernel::CompileError;

use self::module::{Line, Module, Namespaces};

/// A module that is being put together.
#[derive(Default)]
pub struct Source {
    /// Each piece's namespace and lines.
    pieces: Vec<(Namespaces, Vec<Line>)>,
}

/// Adds to a [`Source`], in one namespace or in none.
pub struct Scope<'a> {
    source: &'a mut Source,
    namespaces: Namespaces,
}

/// A value that a WGSL constant can have.
pub trait Literal {
    fn to_wgsl(self) -> String;
}

impl Source {
    pub fn global(&mut self) -> Scope<'_> {
        Scope { source: self, namespaces: [None; 2] }
    }

    pub fn namespace(&mut self, name: &'static str) -> Scope<'_> {
        Scope { source: self, namespaces: [Some(name), None] }
    }

    pub fn namespace_within(&mut self, name: &'static str, outer: &'static str) -> Scope<'_> {
        Scope { source: self, namespaces: [Some(name), Some(outer)] }
    }

    /// The WGSL of the entry point `main`. If `traced`, each line that came from a file starts with a
    /// comment that says where.
    pub fn finish(self, traced: bool) -> Result<String, CompileError> {
        let module = Module::new(self.pieces);
        let values = constants::evaluate(&module)?;
        let used = module.used_by("main", |lines| control_flow::specialize(lines, &values));
        let mut wgsl = String::new();
        for line in module.directives().chain(&used) {
            if let Some((path, number)) = line.origin.filter(|_| traced) {
                wgsl += &format!("/* {path}:{number} */ ");
            }
            wgsl += &line.text;
            wgsl.push('\n');
        }
        Ok(wgsl)
    }
}

impl Scope<'_> {
    /// Adds a file of `wgemm-shaders`.
    pub fn include(&mut self, path: &str) -> &mut Self {
        let file = wgemm_shaders::FILES.iter().find(|(name, _)| *name == path);
        let (path, text) = file.unwrap_or_else(|| panic!("there is no shader file `{path}`"));
        self.add(text, Some(path))
    }

    /// Adds declarations that no file can hold, because they list things.
    pub fn declare(&mut self, wgsl: &str) -> &mut Self {
        self.add(wgsl, None)
    }

    pub fn constant(&mut self, name: &str, value: impl Literal) -> &mut Self {
        self.declare(&format!("const {name} = {};", value.to_wgsl()))
    }

    pub fn alias(&mut self, name: &str, ty: &str) -> &mut Self {
        self.declare(&format!("alias {name} = {ty};"))
    }

    fn add(&mut self, text: &str, path: Option<&'static str>) -> &mut Self {
        self.source.pieces.push((self.namespaces, Line::all(text, path)));
        self
    }
}

impl Literal for bool {
    fn to_wgsl(self) -> String {
        self.to_string()
    }
}

impl Literal for u32 {
    fn to_wgsl(self) -> String {
        format!("{self}u")
    }
}

impl Literal for [u32; 2] {
    fn to_wgsl(self) -> String {
        format!("vec2u({}u, {}u)", self[0], self[1])
    }
}

#[cfg(test)]
mod tests;
