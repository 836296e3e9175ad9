//! Writes the caller's function anew from naga's IR. This is the allow-list: what it cannot write is refused.
//!
//! Each expression becomes a `let` that is named by its number, so no name of the caller's reaches a kernel.

use naga::common::wgsl::TryToWgsl;
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{
    Arena, BinaryOperator, Block, Expression, Function, Handle, Literal, Module,
    RelationalFunction, Scalar, ScalarKind, Span, Statement, TypeInner, UnaryOperator,
};

use super::{Accepted, PostOpFunction};

/// A place in the text, and what is wrong there.
type Refusal = (Span, String);
type Result<T> = std::result::Result<T, Refusal>;

const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];
const POSITION: &str = "vec3<u32>";

struct Translator<'a> {
    module: &'a Module,
    function: &'a Function,
    info: &'a FunctionInfo,
    /// That of the function, for what has no span of its own.
    span: Span,
}

pub fn module(source: &str, module: &Module, info: &ModuleInfo) -> Result<Accepted> {
    if let Some((variable, _)) = module.global_variables.iter().next() {
        return refuse(module.global_variables.get_span(variable), "a global variable");
    }
    if let Some((constant, _)) = module.overrides.iter().next() {
        return refuse(module.overrides.get_span(constant), "an override");
    }
    let Some((handle, function)) =
        module.functions.iter().next_back().filter(|_| module.entry_points.is_empty())
    else {
        return Err((
            Span::UNDEFINED,
            "it must be one function, which is not an entry point".into(),
        ));
    };
    let span = module.functions.get_span(handle);
    let accepted = Translator { module, function, info: &info[handle], span }.function(source)?;
    if module.functions.len() > 1 { refuse(span, "a second function") } else { Ok(accepted) }
}

impl Translator<'_> {
    fn function(&self, source: &str) -> Result<Accepted> {
        let Function { arguments, result, local_variables, body, .. } = self.function;
        let mut statements = String::new();
        for (handle, variable) in local_variables.iter() {
            let ty =
                type_name(&self.module.types[variable.ty].inner, local_variables.get_span(handle))?;
            let value = match variable.init {
                Some(init) => self.constant(&self.function.expressions, init)?,
                None => format!("{ty}()"),
            };
            statements += &format!("var local_{}: {ty} = {value};\n", handle.index());
        }
        // naga has no statement for the expressions that need no work.
        for (handle, expression) in self.function.expressions.iter() {
            if expression.needs_pre_emit() {
                statements += &self.binding(handle)?;
            }
        }
        statements += &self.block(body)?;

        let type_of = |ty| type_name(&self.module.types[ty].inner, self.span);
        let types: Vec<String> =
            arguments.iter().map(|it| type_of(it.ty)).collect::<Result<_>>()?;
        let returned = result.as_ref().map(|result| type_of(result.ty)).transpose()?;
        let takes_position = types.get(1).is_some_and(|ty| ty == POSITION);
        let operands = Vec::from_iter(types.iter().skip(1 + usize::from(takes_position)).cloned());
        let reason = if [types.first(), returned.as_ref()]
            .iter()
            .any(|ty| ty.is_none_or(|ty| ty != "f32"))
        {
            "its first parameter and its result must be f32".into()
        } else if operands.iter().any(|ty| !["f32", "i32", "u32"].contains(&ty.as_str())) {
            "its second parameter may be a vec3u, and all others must be f32, i32 or u32".into()
        } else if operands.len() > PostOpFunction::MAX_OPERANDS {
            format!(
                "it has {} operands, and the limit is {}",
                operands.len(),
                PostOpFunction::MAX_OPERANDS
            )
        } else {
            let parameters = types.iter().enumerate().map(|(i, ty)| format!("argument_{i}: {ty}"));
            let wgsl = format!(
                "({}) -> f32 {{\n{}}}",
                Vec::from_iter(parameters).join(", "),
                indented(&statements)
            );
            return Ok(Accepted { source: source.into(), takes_position, operands, wgsl });
        };
        Err((self.span, reason))
    }

    fn block(&self, block: &Block) -> Result<String> {
        block.span_iter().map(|(statement, &span)| self.statement(statement, span)).collect()
    }

    fn statement(&self, statement: &Statement, span: Span) -> Result<String> {
        match statement {
            Statement::Emit(range) => range.clone().map(|handle| self.binding(handle)).collect(),
            Statement::Block(block) => self.block(block),
            Statement::If { condition, accept, reject } => {
                let (accept, reject) =
                    (indented(&self.block(accept)?), indented(&self.block(reject)?));
                Ok(format!("if {} {{\n{accept}}} else {{\n{reject}}}\n", self.name(*condition)))
            }
            Statement::Store { pointer, value } => {
                Ok(format!("{} = {};\n", self.name(*pointer), self.name(*value)))
            }
            Statement::Return { value: Some(value) } => {
                Ok(format!("return {};\n", self.name(*value)))
            }
            // A function with no result is refused for that.
            Statement::Return { value: None } => Ok(String::new()),
            Statement::Loop { .. } => refuse(span, "a loop"),
            Statement::Call { .. } => refuse(span, "a call of another function"),
            Statement::ControlBarrier(_) | Statement::MemoryBarrier(_) => refuse(span, "a barrier"),
            Statement::Switch { .. } => refuse(span, "`switch`"),
            _ => refuse(span, "this statement"),
        }
    }

    /// The `let` of an expression. A variable, or a component of one, needs none.
    fn binding(&self, handle: Handle<Expression>) -> Result<String> {
        let expression = &self.function.expressions[handle];
        let span = Some(self.function.expressions.get_span(handle))
            .filter(Span::is_defined)
            .unwrap_or(self.span);
        if matches!(expression, Expression::Access { .. }) {
            return refuse(span, "an index that is not a constant");
        }
        if self.type_of(handle).pointer_space().is_some() {
            return Ok(String::new());
        }
        let ty = type_name(self.type_of(handle), span)?;
        let Some(value) = self.value(handle, &ty)? else { return refuse(span, "this expression") };
        Ok(format!("let {}: {ty} = {value};\n", self.name(handle)))
    }

    /// An expression of the type `ty`, if it is allowed.
    fn value(&self, handle: Handle<Expression>, ty: &str) -> Result<Option<String>> {
        let call = |function: &str, arguments: &[Handle<Expression>]| {
            format!(
                "{function}({})",
                Vec::from_iter(arguments.iter().map(|&it| self.name(it))).join(", ")
            )
        };
        Ok(Some(match self.function.expressions[handle] {
            Expression::Literal(_) | Expression::Constant(_) | Expression::ZeroValue(_) => {
                self.constant(&self.function.expressions, handle)?
            }
            Expression::FunctionArgument(index) => format!("argument_{index}"),
            Expression::Load { pointer } => self.name(pointer),
            Expression::Compose { ref components, .. } => call(ty, components),
            Expression::Splat { value, .. } | Expression::As { expr: value, .. } => {
                call(ty, &[value])
            }
            Expression::Bitcast { expr, .. } => call(&format!("bitcast<{ty}>"), &[expr]),
            Expression::AccessIndex { base, index } => format!("{}[{index}]", self.name(base)),
            Expression::Swizzle { size, vector, pattern } => {
                let components = pattern[..size as usize].iter().map(|&it| COMPONENTS[it as usize]);
                format!("{}.{}", self.name(vector), String::from_iter(components))
            }
            Expression::Unary { op: UnaryOperator::Negate, expr } => call("-", &[expr]),
            Expression::Unary { op: UnaryOperator::LogicalNot, expr } => call("!", &[expr]),
            Expression::Unary { op: UnaryOperator::BitwiseNot, expr } => call("~", &[expr]),
            Expression::Binary { op, left, right } => self.binary(op, [left, right], ty),
            Expression::Select { condition, accept, reject } => {
                call("select", &[reject, accept, condition])
            }
            Expression::Relational { fun: RelationalFunction::All, argument } => {
                call("all", &[argument])
            }
            Expression::Relational { fun: RelationalFunction::Any, argument } => {
                call("any", &[argument])
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let arguments = Vec::from_iter([Some(arg), arg1, arg2, arg3].into_iter().flatten());
                return Ok(fun.try_to_wgsl().map(|name| call(name, &arguments)));
            }
            _ => return Ok(None),
        }))
    }

    /// naga's own guards are off in a kernel, so those that WGSL promises are written out.
    fn binary(&self, op: BinaryOperator, operands: [Handle<Expression>; 2], ty: &str) -> String {
        let [left, right] = operands.map(|operand| self.name(operand));
        let by_zero = format!("{ty}({right}) == {ty}()");
        let right = match (op, self.type_of(operands[0]).scalar_kind()) {
            (BinaryOperator::Divide | BinaryOperator::Modulo, Some(ScalarKind::Uint)) => {
                format!("select({ty}({right}), {ty}(1), {by_zero})")
            }
            (BinaryOperator::Divide | BinaryOperator::Modulo, Some(ScalarKind::Sint)) => {
                let overflows =
                    format!("({ty}({left}) == {ty}({})) & ({ty}({right}) == {ty}(-1))", i32::MIN);
                format!("select({ty}({right}), {ty}(1), ({by_zero}) | ({overflows}))")
            }
            (BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight, _) => {
                format!("({right} % 32u)")
            }
            _ => right,
        };
        format!("{left} {} {right}", symbol(op))
    }

    /// An expression that naga has evaluated.
    fn constant(&self, arena: &Arena<Expression>, handle: Handle<Expression>) -> Result<String> {
        let span = arena.get_span(handle);
        let type_of = |ty| type_name(&self.module.types[ty].inner, span);
        Ok(match arena[handle] {
            Expression::Literal(Literal::F32(value)) => format!("{value:?}f"),
            Expression::Literal(Literal::I32(value)) => format!("i32({value})"),
            Expression::Literal(Literal::U32(value)) => format!("{value}u"),
            Expression::Literal(Literal::Bool(value)) => value.to_string(),
            Expression::Constant(constant) => self
                .constant(&self.module.global_expressions, self.module.constants[constant].init)?,
            Expression::ZeroValue(ty) => format!("{}()", type_of(ty)?),
            Expression::Splat { size, value } => {
                format!("vec{}({})", size as u8, self.constant(arena, value)?)
            }
            Expression::Compose { ty, ref components } => {
                let (ty, components) =
                    (type_of(ty)?, components.iter().map(|&it| self.constant(arena, it)));
                format!("{ty}({})", components.collect::<Result<Vec<_>>>()?.join(", "))
            }
            _ => return refuse(span, "this constant"),
        })
    }

    /// What an expression is called, or the variable that it points to.
    fn name(&self, handle: Handle<Expression>) -> String {
        match self.function.expressions[handle] {
            Expression::LocalVariable(variable) => format!("local_{}", variable.index()),
            Expression::AccessIndex { base, index }
                if self.type_of(base).pointer_space().is_some() =>
            {
                format!("{}[{index}]", self.name(base))
            }
            _ => format!("value_{}", handle.index()),
        }
    }

    fn type_of(&self, handle: Handle<Expression>) -> &TypeInner {
        self.info[handle].ty.inner_with(&self.module.types)
    }
}

fn type_name(ty: &TypeInner, span: Span) -> Result<String> {
    let is_allowed =
        |scalar: &Scalar| [Scalar::F32, Scalar::I32, Scalar::U32, Scalar::BOOL].contains(scalar);
    match (ty, ty.scalar().filter(is_allowed).and_then(Scalar::try_to_wgsl)) {
        (TypeInner::Scalar(_), Some(scalar)) => Ok(scalar.into()),
        (&TypeInner::Vector { size, .. }, Some(scalar)) => {
            Ok(format!("vec{}<{scalar}>", size as u8))
        }
        _ => refuse(span, "a type other than scalars and vectors of f32, i32, u32 and bool"),
    }
}

fn symbol(op: BinaryOperator) -> &'static str {
    match op {
        BinaryOperator::Add => "+",
        BinaryOperator::Subtract => "-",
        BinaryOperator::Multiply => "*",
        BinaryOperator::Divide => "/",
        BinaryOperator::Modulo => "%",
        BinaryOperator::Equal => "==",
        BinaryOperator::NotEqual => "!=",
        BinaryOperator::Less => "<",
        BinaryOperator::LessEqual => "<=",
        BinaryOperator::Greater => ">",
        BinaryOperator::GreaterEqual => ">=",
        BinaryOperator::And | BinaryOperator::LogicalAnd => "&",
        BinaryOperator::InclusiveOr | BinaryOperator::LogicalOr => "|",
        BinaryOperator::ExclusiveOr => "^",
        BinaryOperator::ShiftLeft => "<<",
        BinaryOperator::ShiftRight => ">>",
    }
}

fn indented(lines: &str) -> String {
    lines.lines().map(|line| format!("    {line}\n")).collect()
}

fn refuse<T>(span: Span, what: &str) -> Result<T> {
    Err((span, format!("{what} is not allowed")))
}
