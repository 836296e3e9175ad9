//! The caller's own post-op.

mod size;
mod translate;

use std::sync::Arc;

use naga::valid::{Capabilities, ValidationFlags, Validator};

use super::{GemmDesc, Link, Matrix};

/// A post-op of your own: one WGSL function that gives an element's new value.
///
/// Its first parameter is the value so far, and it returns an `f32` too. The second may be a `vec3u`, which is the
/// element's row and column in C, and the number of its matrix in the batch or stack. Any further ones are its
/// operands, each an `f32`, an `i32` or a `u32`.
///
/// Kernels run without bounds checks. So it may have only arithmetic on scalars and vectors of those types and
/// `bool`, built-in math, `let`, `var`, `const`, `if` and constant indices. Blocks may be 10 deep, where each
/// `else if` of a chain is one deeper. A statement may have 64 operators, where a point counts as one and a bracket as three.
///
/// ```
/// use wgemm::{DType::*, GemmDesc, Matrix, PostOpFunction};
///
/// let causal = PostOpFunction::new(
///     "fn causal(x: f32, at: vec3u, earlier_tokens: u32) -> f32 {
///          return select(x, -1e30, at.y > at.x + earlier_tokens);
///      }",
/// )?;
/// let [queries, keys, scores] = [[8, 16, 64], [8, 64, 100], [8, 16, 100]].map(|shape| Matrix::new(F32, shape));
/// let desc = GemmDesc::new(queries, keys, scores).function(&causal, [Matrix::scalar(S32)]);
/// # Ok::<(), wgemm::FunctionError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct PostOpFunction(Arc<Accepted>);

#[derive(Debug, PartialEq)]
struct Accepted {
    source: String,
    takes_position: bool,
    /// The WGSL type of each operand.
    operands: Vec<String>,
    /// The function as kernels have it, from its list of parameters on.
    wgsl: String,
}

/// Why a text is no [`PostOpFunction`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} of the post-op's function: {reason}")]
#[non_exhaustive]
pub struct FunctionError {
    /// It counts from 1.
    pub line: u32,
    /// What is wrong there.
    pub reason: String,
}

impl PostOpFunction {
    /// The longest text, in bytes.
    pub const MAX_BYTES: usize = 4096;
    /// The most operands.
    pub const MAX_OPERANDS: usize = 4;

    /// Checks a function. In a browser, this is what adds naga's parser to your program.
    pub fn new(wgsl: &str) -> Result<Self, FunctionError> {
        let source = wgsl.strip_prefix('\u{FEFF}').unwrap_or(wgsl);
        size::check(source)?;
        let at = |location: Option<naga::SourceLocation>, reason: String| FunctionError {
            line: location.map_or(1, |location| location.line_number),
            reason,
        };
        let module = naga::front::wgsl::parse_str(source)
            .map_err(|error| at(error.location(source), error.message().into()))?;
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        let info = validator.validate(&module).map_err(|error| {
            let innermost = error.spans().last().map(|(span, _)| span.location(source));
            at(innermost, root_cause(error.as_inner()))
        })?;
        let accepted = translate::module(source, &module, &info)
            .map_err(|(span, reason)| at(Some(span.location(source)), reason))?;
        Ok(Self(Arc::new(accepted)))
    }

    /// Its text, as it was given.
    pub fn source(&self) -> &str {
        &self.0.source
    }

    pub(crate) fn takes_position(&self) -> bool {
        self.0.takes_position
    }

    pub(crate) fn operand_types(&self) -> &[String] {
        &self.0.operands
    }

    /// It is written anew from naga's IR, and has none of the caller's text. `fn NAME` must go before it.
    pub(crate) fn wgsl(&self) -> &str {
        &self.0.wgsl
    }
}

impl GemmDesc {
    /// Appends a post-op of your own. Its operands broadcast to C, and each call gives them with
    /// [`GemmArgs::function_operands`](crate::GemmArgs::function_operands).
    pub fn function(
        mut self,
        function: &PostOpFunction,
        operands: impl IntoIterator<Item = Matrix>,
    ) -> Self {
        self.post_ops.push(Link::Function(function.clone(), operands.into_iter().collect()));
        self
    }
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
