//! `def` and `lambda`, and the making of any function inside another.

use super::*;
use crate::ir::Signature;
use crate::syntax::tree::{FunctionDef, Parameters};

/// All that must be known of a function before its body is lowered.
pub struct Heading<'n> {
    pub scope: ScopeId,
    pub name: &'n str,
    pub kind: FunctionKind,
    pub signature: Signature,
    pub span: Span,
    pub first_line: u32,
}

/// The parts that a function is given after it is made: a symbol from `oph_function_part`, and a value.
pub type Parts = Vec<(&'static str, Operand)>;

impl Lowerer<'_> {
    /// The heading of a plain function with `positional` parameters.
    pub(super) fn heading<'n>(
        &self,
        kind: ScopeKind,
        name: &'n str,
        positional: u32,
        span: Span,
    ) -> Heading<'n> {
        Heading {
            scope: self.scopes.child(self.scope, kind, span),
            name,
            kind: FunctionKind::Plain,
            signature: Signature { positional, ..Signature::default() },
            span,
            first_line: self.line(span),
        }
    }

    pub(super) fn qualified_name(&self, name: &str) -> String {
        let is_global = self.scopes[self.scopes.frame(self.scope)].declares_global(name);
        if is_global { name.to_owned() } else { format!("{}{name}", self.qualifier) }
    }

    /// Lowers a function with `body`, and makes its object here.
    pub(super) fn nested_function(&mut self, heading: Heading, body: impl FnOnce(&mut Lowerer)) -> Operand {
        let Heading { scope, name, kind, signature, span, first_line } = heading;
        let qualname = self.qualified_name(name);
        let mut code = Builder::new(name, &qualname, kind, span, first_line);
        (code.function.parent, code.function.signature) = (Some(self.id), signature);
        let mut inner = Lowerer::new(self.tree, self.source, self.scopes, self.output, scope, code);
        inner.qualifier = match self.scopes[scope].kind {
            ScopeKind::Function => format!("{qualname}.<locals>."),
            ScopeKind::Class | ScopeKind::Comprehension => format!("{qualname}."),
            _ => self.qualifier.clone(),
        };
        body(&mut inner);
        let mut args = vec![Operand::Function(inner.finish())];
        args.extend(self.scopes[scope].free.iter().map(|&variable| self.slot(variable)));
        self.code.call(&core::NEW_FUNCTION, &args)
    }

    pub(super) fn define(&mut self, function: Operand, parts: Parts) -> Operand {
        parts.into_iter().fold(function, |function, (part, value)| {
            self.code.call(&core::DEFINE_FUNCTION, &[function, Operand::Symbol(part), value])
        })
    }

    pub(super) fn function_definition(&mut self, definition: &FunctionDef, span: Span) {
        self.decorated(&definition.decorators, &definition.name.text, span, |this, first_line| {
            let mut parts = this.defaults(&definition.parameters, span);
            this.generic(&definition.type_params, span, |this, type_params| {
                parts.extend(this.function_annotations(definition, span));
                parts.extend(type_params.map(|tuple| ("OPH_TYPE_PARAMS", tuple)));
                let heading = this.callable_heading(
                    &definition.name.text,
                    &definition.parameters,
                    definition.is_async,
                    span,
                );
                this.at(span);
                let function = this.nested_function(Heading { first_line, ..heading }, |inner| {
                    let body = inner.take_docstring(&definition.body);
                    inner.statements(body);
                });
                this.define(function, parts)
            })
        });
    }

    pub(super) fn lambda(&mut self, parameters: &Parameters, body: ExprId, span: Span) -> Operand {
        let parts = self.defaults(parameters, span);
        let function =
            self.nested_function(self.callable_heading("<lambda>", parameters, false, span), |inner| {
                inner.begin(inner.tree[body].span);
                let value = inner.expression(body);
                inner.code.end(Control::Return(value));
            });
        self.define(function, parts)
    }

    /// Evaluates the decorators, applies them to what `define` makes from the first line, and binds the result.
    pub(super) fn decorated(
        &mut self,
        decorators: &[ExprId],
        name: &str,
        span: Span,
        define: impl FnOnce(&mut Self, u32) -> Operand,
    ) {
        let spans: Vec<Span> = decorators.iter().map(|&decorator| self.tree[decorator].span).collect();
        let mut callables = Vec::new();
        for (&decorator, &span) in decorators.iter().zip(&spans) {
            self.begin(span);
            callables.push(self.expression(decorator));
        }
        self.begin(span);
        let mut value = define(self, self.line(*spans.first().unwrap_or(&span)));
        for (decorator, span) in callables.into_iter().zip(spans).rev() {
            self.at(span);
            value = self.code.call(&core::CALL, &[decorator, Operand::Null, value]);
        }
        self.at(span);
        self.mark_line(span);
        self.store_name(name, value);
    }

    fn callable_heading<'n>(
        &self,
        name: &'n str,
        parameters: &Parameters,
        is_async: bool,
        span: Span,
    ) -> Heading<'n> {
        let heading = self.heading(ScopeKind::Function, name, 0, span);
        let signature = Signature {
            positional: (parameters.positional_only.len() + parameters.positional.len()) as u32,
            positional_only: parameters.positional_only.len() as u32,
            keyword_only: parameters.keyword_only.len() as u32,
            star: parameters.star.is_some(),
            double_star: parameters.double_star.is_some(),
        };
        Heading { kind: function_kind(is_async, self.scopes[heading.scope].yields), signature, ..heading }
    }

    fn defaults(&mut self, parameters: &Parameters, span: Span) -> Parts {
        let mut parts = Parts::new();
        let positional = parameters.positional_only.iter().chain(&parameters.positional);
        let values: Vec<ExprId> = positional.filter_map(|parameter| parameter.default).collect();
        if !values.is_empty() {
            parts.push(("OPH_DEFAULTS", self.tuple(&values, span)));
        }
        let mut items = Vec::new();
        for parameter in &parameters.keyword_only {
            if let Some(default) = parameter.default {
                items.extend([self.mangled(&parameter.name.text), self.expression(default)]);
            }
        }
        if !items.is_empty() {
            parts.push(("OPH_KWDEFAULTS", self.code.call(&core::NEW_DICT, &items)));
        }
        parts
    }
}

pub fn function_kind(is_async: bool, yields: bool) -> FunctionKind {
    match (is_async, yields) {
        (false, false) => FunctionKind::Plain,
        (false, true) => FunctionKind::Generator,
        (true, false) => FunctionKind::Coroutine,
        (true, true) => FunctionKind::AsyncGenerator,
    }
}
