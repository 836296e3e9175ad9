//! The values of the constant expressions that control flow depends on. naga works them out.

use std::collections::{BTreeSet, HashMap};

use naga::{Expression, Literal};
use wgemm_kernel::CompileError;

use super::control_flow;
use super::module::{Line, Module};
use super::names::names;

/// By the expression's text. A condition is 0 or 1.
pub type Values = HashMap<String, u32>;

/// The built-in functions that such an expression may call.
const FUNCTIONS: [&str; 3] = ["min", "max", "u32"];

pub fn evaluate(module: &Module) -> Result<Values, CompileError> {
    let is_constant = |expression: &&str| {
        names(expression).all(|(_, name)| module.is_constant(name) || FUNCTIONS.contains(&name))
    };
    let expressions =
        BTreeSet::from_iter(module.lines().flat_map(control_flow::expressions).filter(is_constant));

    let mentioned = expressions.iter().flat_map(|it| names(it)).map(|(_, name)| name);
    let constants = module.used_by(mentioned, <[Line]>::to_vec);
    let mut wgsl = String::from_iter(constants.iter().map(|line| format!("{}\n", line.text)));
    for (index, expression) in expressions.iter().enumerate() {
        wgsl += &format!("const value_{index} = u32({expression});\n");
    }
    let parsed = naga::front::wgsl::parse_str(&wgsl).map_err(|error| CompileError::Invalid {
        line: None,
        report: error.emit_to_string(&wgsl),
    })?;

    let expressions = Vec::from_iter(expressions);
    let value = |(_, constant): (_, &naga::Constant)| {
        let index: usize = constant.name.as_ref()?.strip_prefix("value_")?.parse().ok()?;
        match parsed.global_expressions[constant.init] {
            Expression::Literal(Literal::U32(value)) => Some((expressions[index].into(), value)),
            _ => None,
        }
    };
    Ok(parsed.constants.iter().filter_map(value).collect())
}
