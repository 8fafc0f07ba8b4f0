//! Builds functions, classes and type aliases, with their parameters.

use super::{Builder, span_of};
use crate::source::Span;
use crate::syntax::grammar::{Children, Pair, Rule, first_child};
use crate::syntax::tree::{
    Arguments, ClassDef, ExprId, FunctionDef, Parameter, Parameters, Stmt, StmtKind, TypeParam, TypeParamKind,
};
use crate::syntax::{Result, refuse};

impl Builder<'_> {
    pub fn definition(&mut self, rule: Rule, mut parts: Children, span: Span) -> Result<Stmt> {
        let mut decorators = Vec::new();
        while let Some(decorator) = parts.optional(Rule::decorator) {
            decorators.push(self.expression(first_child(decorator))?);
        }
        let span = span_of(&parts.required()).to(span);
        let is_async = parts.skip_if(Rule::asynchronous);
        let name = self.name(parts.required());
        let type_params = self.type_parameters(&mut parts)?;
        let kind = if rule == Rule::function {
            let parameters = self.parameters(parts.required())?;
            let returns = self.optional_expression(parts.optional(Rule::expression))?;
            let body = self.block(parts.required())?;
            let function = FunctionDef { is_async, decorators, name, type_params, parameters, returns, body };
            StmtKind::Function(Box::new(function))
        } else {
            let arguments = match parts.optional(Rule::call) {
                Some(bases) => self.arguments(bases, false)?,
                None => Arguments::default(),
            };
            let body = self.block(parts.required())?;
            StmtKind::Class(Box::new(ClassDef { decorators, name, type_params, arguments, body }))
        };
        Ok(Stmt { kind, span })
    }

    pub fn type_alias(&mut self, mut parts: Children, span: Span) -> Result<StmtKind> {
        self.require(12, "the `type` statement", span);
        Ok(StmtKind::TypeAlias {
            name: self.name(parts.required()),
            type_params: self.type_parameters(&mut parts)?,
            value: self.expression(parts.required())?,
        })
    }

    pub fn parameters(&mut self, list: Pair) -> Result<Parameters> {
        let mut all = Parameters::default();
        let mut star = None;
        for pair in list.into_inner() {
            let span = span_of(&pair);
            let (marker, parameter) = self.parameter(pair)?;
            match (marker, parameter) {
                _ if all.double_star.is_some() => {
                    return refuse(span, "no parameter can follow a `**` parameter");
                }
                (Some(Rule::slash), _) if star.is_some() => return refuse(span, "`/` must come before `*`"),
                (Some(Rule::slash), _) if !all.positional_only.is_empty() => {
                    return refuse(span, "`/` may appear only once");
                }
                (Some(Rule::slash), _) if all.positional.is_empty() => {
                    return refuse(span, "`/` must follow at least one parameter");
                }
                (Some(Rule::slash), _) => all.positional_only = std::mem::take(&mut all.positional),
                (Some(Rule::star), _) if star.is_some() => return refuse(span, "`*` may appear only once"),
                (Some(Rule::star), parameter) => (star, all.star) = (Some(span), parameter),
                (_, None) => return refuse(span, "expected a name after `**`"),
                (Some(_), parameter) => all.double_star = parameter,
                (None, Some(parameter)) if star.is_some() => all.keyword_only.push(parameter),
                (None, Some(parameter)) => {
                    let previous = all.positional.last().or(all.positional_only.last());
                    if parameter.default.is_none() && previous.is_some_and(|it| it.default.is_some()) {
                        return refuse(span, "a parameter without a default follows one with a default");
                    }
                    all.positional.push(parameter);
                }
            }
        }
        match star {
            Some(span) if all.star.is_none() && all.keyword_only.is_empty() => {
                refuse(span, "a bare `*` must be followed by a keyword-only parameter")
            }
            _ => Ok(all),
        }
    }

    /// The `*`, `**` or `/`, and the parameter; either may be missing.
    fn parameter(&mut self, pair: Pair) -> Result<(Option<Rule>, Option<Parameter>)> {
        let mut parts = Children::of(pair);
        let marker = marker(&mut parts);
        let Some(name) = parts.optional(Rule::name) else {
            return match parts.next() {
                Some(extra) => refuse(span_of(&extra), "expected a parameter name or `,`"),
                None => Ok((marker, None)),
            };
        };
        let annotation =
            self.parameter_value(parts.optional(Rule::annotation), marker == Some(Rule::star))?;
        if let (Some(_), Some(default)) = (marker, parts.peek()) {
            return refuse(span_of(default), "a `*` or `**` parameter cannot have a default");
        }
        let default = self.parameter_value(parts.next(), false)?;
        Ok((marker, Some(Parameter { name: self.name(name), annotation, default })))
    }

    /// The expression of an `annotation` or a `default`.
    fn parameter_value(&mut self, pair: Option<Pair>, may_unpack: bool) -> Result<Option<ExprId>> {
        let build = if may_unpack { Self::expression } else { Self::unstarred };
        pair.map(|pair| build(self, first_child(pair))).transpose()
    }

    fn type_parameters(&mut self, parts: &mut Children) -> Result<Vec<TypeParam>> {
        let Some(list) = parts.optional(Rule::type_parameters) else { return Ok(Vec::new()) };
        self.require(12, "type parameters", span_of(&list));
        list.into_inner().map(|pair| self.type_parameter(pair)).collect()
    }

    fn type_parameter(&mut self, pair: Pair) -> Result<TypeParam> {
        let mut parts = Children::of(pair);
        let kind = match marker(&mut parts) {
            None => TypeParamKind::TypeVar,
            Some(Rule::star) => TypeParamKind::TypeVarTuple,
            Some(_) => TypeParamKind::ParamSpec,
        };
        let name = self.name(parts.required());
        let bound = self.parameter_value(parts.optional(Rule::annotation), false)?;
        if let Some(bound) = bound.filter(|_| kind != TypeParamKind::TypeVar) {
            return refuse(self.module[bound].span, "a `*` or `**` type parameter cannot have a bound");
        }
        let default = self.parameter_value(parts.next(), kind == TypeParamKind::TypeVarTuple)?;
        if let Some(default) = default {
            self.require(13, "defaults for type parameters", self.module[default].span);
        }
        Ok(TypeParam { kind, name, bound, default })
    }
}

fn marker(parts: &mut Children) -> Option<Rule> {
    [Rule::star, Rule::double_star, Rule::slash].into_iter().find(|&rule| parts.skip_if(rule))
}
