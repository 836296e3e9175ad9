//! Rendering the templates.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use wgemm_kernel::{BinaryKernel, CompileError};

use super::{KernelConfig, aliases};

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = environment();
    environment.set_loader(|path| Ok(wgemm_shaders::file(path)));
    environment
});

/// The same templates, with each line of WGSL led by a comment that says where it is.
static TRACED_TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = environment();
    environment.set_loader(|path| Ok(wgemm_shaders::file(path).map(|text| traced(path, text))));
    environment
});

fn environment() -> Environment<'static> {
    let syntax =
        SyntaxConfig::builder().line_statement_prefix("#").keep_trailing_newline(true).build();
    let mut environment = Environment::new();
    environment.set_syntax(syntax.expect("the syntax is valid"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment
}

fn traced(path: &str, template: &str) -> String {
    let line = |(line, number): (&str, usize)| match line.is_empty() || line.starts_with('#') {
        true => format!("{line}\n"),
        false => format!("/* {path}:{number} */ {line}\n"),
    };
    template.lines().zip(1..).map(line).collect()
}

impl KernelConfig {
    pub fn wgsl(&self) -> Result<String, CompileError> {
        Ok(aliases::expand(&self.render(&TEMPLATES)?))
    }

    pub fn traced_wgsl(&self) -> Result<String, CompileError> {
        self.render(&TRACED_TEMPLATES)
    }

    fn render(&self, templates: &Environment<'_>) -> Result<String, CompileError> {
        let (template, variables) = self.context();
        let rendered =
            templates.get_template(template).and_then(|template| template.render(variables));
        rendered.map_err(|error| CompileError::Invalid { line: None, report: format!("{error:#}") })
    }

    /// naga's checks and the zeroing of workgroup memory cost about 8%, so they are off.
    #[allow(unsafe_code)]
    pub fn binary(&self) -> Result<BinaryKernel, CompileError> {
        let binary = BinaryKernel::new(&self.wgsl()?, "main")?;
        // SAFETY: these kernels are launched only by `plan::stage`. It binds each view's whole span
        // for the sizes that it passes, all of which are at least 1, so divisors are not zero.
        // The shaders test or clamp every coordinate, or the index that it gives, by those sizes.
        // They index their own arrays by constants and invocation ids alone, write workgroup memory
        // before the barrier that precedes its reads, and loop over K, which is at most 2^30.
        Ok(unsafe { binary.unchecked() })
    }
}

/// The entry points `fill` and `copy`, which share a module.
pub fn words() -> Result<[BinaryKernel; 2], CompileError> {
    let fill =
        BinaryKernel::new(wgemm_shaders::file("stages/words.wgsl").unwrap_or_default(), "fill")?;
    Ok([fill.clone(), fill.sibling("copy")?])
}

/// Names all that turns a configuration into WGSL. Saved kernels from any other are outdated.
pub fn generator() -> String {
    let sources = [
        include_str!("aliases.rs"),
        include_str!("config.rs"),
        include_str!("context.rs"),
        include_str!("interface.rs"),
        include_str!("tiling.rs"),
    ];
    let mut checksum = crc32fast::Hasher::new();
    for text in wgemm_shaders::FILES.iter().map(|(_, text)| *text).chain(sources) {
        checksum.update(text.as_bytes());
    }
    format!("wgemm {} ({:08x})", env!("CARGO_PKG_VERSION"), checksum.finalize())
}
