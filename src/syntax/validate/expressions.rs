//! Where each expression may stand.

use super::{ScopeKind, Validator, check_binding, check_distinct, check_names};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::builder::describe;
use crate::syntax::tree::{Arguments, ExprId, ExprKind, Parameters, StringPart};
use crate::syntax::{Result, limits, refuse};

impl<'a> Validator<'a> {
    pub fn exprs(&mut self, ids: impl IntoIterator<Item = ExprId>) -> Result<()> {
        ids.into_iter().try_for_each(|id| self.expr(id))
    }

    /// Checks expressions that may be starred.
    pub fn items(&mut self, ids: impl IntoIterator<Item = ExprId>) -> Result<()> {
        ids.into_iter().try_for_each(|id| self.expr(self.starred(id).unwrap_or(id)))
    }

    pub fn starred(&self, id: ExprId) -> Option<ExprId> {
        if let ExprKind::Starred(value) = self.module[id].kind { Some(value) } else { None }
    }

    pub fn expr(&mut self, id: ExprId) -> Result<()> {
        if self.height == limits::EXPRESSION_HEIGHT {
            let start = self.module[id].span.first(0);
            return Err(limits::exceeded(start, "operations in one chain", limits::EXPRESSION_HEIGHT));
        }
        self.height += 1;
        self.parts(id)?;
        self.height -= 1;
        Ok(())
    }

    fn parts(&mut self, id: ExprId) -> Result<()> {
        let module = self.module;
        let (kind, span) = (&module[id].kind, module[id].span);
        if let ExprKind::Walrus { .. } | ExprKind::Await(_) | ExprKind::Yield(_) | ExprKind::YieldFrom(_) =
            kind
            && let ScopeKind::Typing(place) = self.scope.kind
            && (self.scope.comprehensions.is_empty()
                || !matches!(kind, ExprKind::Walrus { .. } | ExprKind::Await(_)))
        {
            return refuse(span, format!("{} cannot be used in {place}", describe(kind)));
        }
        match kind {
            ExprKind::Literal(_) | ExprKind::Name(_) => Ok(()),
            ExprKind::Attribute { value, .. } | ExprKind::Unary { operand: value, .. } => self.expr(*value),
            ExprKind::Subscript { value: left, index: right } | ExprKind::Binary { left, right, .. } => {
                self.exprs([*left, *right])
            }
            ExprKind::Slice { lower, upper, step } => {
                self.exprs([*lower, *upper, *step].into_iter().flatten())
            }
            ExprKind::Starred(_) => Err(lone_star(span)),
            ExprKind::Call { callee, arguments } => {
                self.expr(*callee).and_then(|()| self.arguments(arguments))
            }
            ExprKind::Logical { operands, .. } => self.exprs(operands.iter().copied()),
            ExprKind::Compare { left, rest } => {
                self.exprs([*left].into_iter().chain(rest.iter().map(|it| it.1)))
            }
            ExprKind::Conditional { test, then, orelse } => self.exprs([*test, *then, *orelse]),
            ExprKind::Walrus { target, value } => {
                check_names([target])?;
                self.walrus_target(target)?;
                self.expr(*value)
            }
            ExprKind::Lambda { parameters, body } => {
                self.parameters(parameters)?;
                self.within(ScopeKind::Function, |this| this.expr(*body)).map(drop)
            }
            ExprKind::Tuple(items) | ExprKind::List(items) | ExprKind::Set(items) => {
                self.items(items.iter().copied())
            }
            ExprKind::Dict(entries) => {
                self.exprs(entries.iter().flat_map(|it| it.key.into_iter().chain([it.value])))
            }
            ExprKind::Comprehension(comprehension) => self.comprehension(comprehension, span),
            ExprKind::Await(value) => self.suspension(span, "`await`").and_then(|()| self.expr(*value)),
            ExprKind::Yield(value) => self.yield_point(span).and_then(|()| self.exprs(*value)),
            ExprKind::YieldFrom(_) if self.scope.kind == ScopeKind::AsyncFunction => {
                refuse(span, "`yield from` inside an async function")
            }
            ExprKind::YieldFrom(value) => self.yield_point(span).and_then(|()| self.expr(*value)),
            ExprKind::FString(parts) | ExprKind::TString(parts) => self.fields(parts),
        }
    }

    fn yield_point(&mut self, span: Span) -> Result<()> {
        if !self.scope.comprehensions.is_empty() {
            return refuse(span, "`yield` inside a comprehension or generator expression");
        }
        if !self.scope.is_function() {
            return refuse(span, "`yield` outside a function");
        }
        self.scope.first_yield.get_or_insert(span);
        Ok(())
    }

    fn fields(&mut self, parts: &'a [StringPart]) -> Result<()> {
        for part in parts {
            if let StringPart::Field(field) = part {
                self.expr(field.value)?;
                self.fields(field.format.as_deref().unwrap_or_default())?;
            }
        }
        Ok(())
    }

    pub fn arguments(&mut self, Arguments { positional, keywords }: &'a Arguments) -> Result<()> {
        check_distinct(keywords.iter().filter_map(|keyword| keyword.name.as_ref()), "keyword argument")?;
        self.items(positional.iter().copied())?;
        self.exprs(keywords.iter().map(|keyword| keyword.value))
    }

    /// Checks the names and the defaults, but not the annotations.
    pub fn parameters(&mut self, parameters: &'a Parameters) -> Result<()> {
        check_distinct(parameters.iter().map(|parameter| &parameter.name), "parameter")?;
        self.exprs(parameters.iter().filter_map(|parameter| parameter.default))
    }

    pub fn target(&mut self, id: ExprId) -> Result<()> {
        let module = self.module;
        let span = module[id].span;
        match &module[id].kind {
            ExprKind::Name(name) => check_binding(name, span),
            ExprKind::Attribute { value, name } => check_names([name]).and_then(|()| self.expr(*value)),
            ExprKind::Tuple(items) | ExprKind::List(items) => {
                let mut stars = (0..items.len()).filter(|&index| self.starred(items[index]).is_some());
                if stars.next().is_some_and(|before| before > limits::TARGETS_BEFORE_STAR) {
                    return Err(limits::exceeded(
                        span,
                        "targets before a starred one",
                        limits::TARGETS_BEFORE_STAR,
                    ));
                }
                if stars.next().is_some() {
                    return refuse(span, "only one target in a list can be starred");
                }
                items.iter().try_for_each(|&item| self.target(self.starred(item).unwrap_or(item)))
            }
            _ => self.expr(id),
        }
    }
}

fn lone_star(span: Span) -> Diagnostic {
    Diagnostic::error(span, "a starred expression cannot stand alone").help("add a comma to make a tuple")
}
