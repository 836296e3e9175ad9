//! The values of the constant expressions that control flow depends on.

use std::collections::{BTreeSet, HashMap};

use wgemm_kernel::CompileError;

use super::module::Module;
use super::names::names;
use super::{control_flow, expression};

/// By the expression's text. A condition is 0 or 1.
pub type Values = HashMap<String, u32>;

/// The built-in functions that such an expression may call.
const FUNCTIONS: [&str; 3] = ["min", "max", "u32"];

pub fn evaluate(module: &Module) -> Result<Values, CompileError> {
    let is_constant = |text: &&str| {
        names(text).all(|(_, name)| module.constant(name).is_some() || FUNCTIONS.contains(&name))
    };
    let texts = BTreeSet::from_iter(module.lines().flat_map(control_flow::expressions));
    let mut values = Values::new();
    for text in texts.into_iter().filter(is_constant) {
        let [value, _] = value_of(module, text).ok_or_else(|| CompileError::Invalid {
            line: None,
            report: format!("`{text}` cannot be worked out while composing"),
        })?;
        values.insert(text.into(), value);
    }
    Ok(values)
}

fn value_of(module: &Module, text: &str) -> Option<expression::Value> {
    expression::evaluate(text, &|name| value_of(module, module.constant(name)?))
}
