//! Where each statement may stand.

use super::{ScopeKind, Validator, check_binding, check_distinct, check_names};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::tree::{Alias, ClassDef, ExprId, ExprKind, FunctionDef, Stmt, StmtKind, Try, TypeParam};
use crate::syntax::{Result, limits, refuse};

/// The statements around the current one, within its scope.
#[derive(Clone, Copy, Default)]
pub struct Flow {
    /// Blocks that need unwinding, counted as CPython counts them.
    blocks: usize,
    in_loop: bool,
    in_try: bool,
    in_except_star: bool,
    /// Whether an `except*` is nearer than any loop.
    break_leaves_except_star: bool,
}

impl Flow {
    fn deeper(self, blocks: usize, span: Span) -> Result<Flow> {
        if self.blocks + blocks > limits::BLOCKS {
            return Err(limits::exceeded(
                span.first(0),
                "nested loops, `try` and `with` blocks",
                limits::BLOCKS,
            ));
        }
        Ok(Flow { blocks: self.blocks + blocks, ..self })
    }
}

impl<'a> Validator<'a> {
    pub fn block(&mut self, block: &'a [Stmt]) -> Result<()> {
        block.iter().try_for_each(|statement| self.statement(statement))
    }

    fn block_in(&mut self, flow: Flow, block: &'a [Stmt]) -> Result<()> {
        let outer = std::mem::replace(&mut self.scope.flow, flow);
        self.block(block)?;
        self.scope.flow = outer;
        Ok(())
    }

    fn statement(&mut self, statement: &'a Stmt) -> Result<()> {
        let span = statement.span;
        match &statement.kind {
            StmtKind::Function(function) => self.function(function),
            StmtKind::Class(class) => self.class(class),
            StmtKind::TypeAlias { name, type_params, value } => {
                check_names([name])?;
                self.type_parameters(type_params)?;
                self.within(ScopeKind::Typing("a type alias"), |this| this.expr(*value)).map(drop)
            }
            StmtKind::Return(value) => self.return_statement(*value, span),
            StmtKind::Break => self.jump("break", span),
            StmtKind::Continue => self.jump("continue", span),
            StmtKind::Delete(targets) => targets.iter().try_for_each(|&target| self.changed(target)),
            StmtKind::Assign { targets, value } => {
                self.expr(*value)?;
                targets.iter().try_for_each(|&target| self.target(target))
            }
            StmtKind::AugAssign { target, value, .. } => {
                self.changed(*target).and_then(|()| self.expr(*value))
            }
            StmtKind::AnnAssign { target, annotation, value, .. } => {
                self.exprs(*value)?;
                self.target(*target)?;
                self.annotation(*annotation)
            }
            StmtKind::For { is_async, target, iter, body, orelse } => {
                if *is_async {
                    self.needs_async_function(span.first(5), "`async for`")?;
                }
                self.expr(*iter)?;
                self.target(*target)?;
                self.loop_blocks(body, orelse, span)
            }
            StmtKind::While { test, body, orelse } => {
                self.expr(*test).and_then(|()| self.loop_blocks(body, orelse, span))
            }
            StmtKind::If { clauses, orelse } => {
                for clause in clauses {
                    self.expr(clause.test)?;
                    self.block(&clause.body)?;
                }
                self.block(orelse)
            }
            StmtKind::With { is_async, items, body } => {
                if *is_async {
                    self.needs_async_function(span.first(5), "`async with`")?;
                }
                let mut flow = self.scope.flow;
                for item in items {
                    self.expr(item.manager)?;
                    flow = flow.deeper(1, self.module[item.manager].span)?;
                    item.target.map_or(Ok(()), |target| self.target(target))?;
                }
                self.block_in(flow, body)
            }
            StmtKind::Match { subject, cases } => self.expr(*subject).and_then(|()| self.cases(cases)),
            StmtKind::Raise { exception, cause } => self.exprs(exception.iter().chain(cause).copied()),
            StmtKind::Try(statement) => self.try_statement(statement, span),
            StmtKind::Assert { test, message } => self.expr(*test).and_then(|()| self.exprs(*message)),
            StmtKind::Import { names, is_lazy } | StmtKind::ImportFrom { names, is_lazy, .. } => {
                self.future.check_position(statement)?;
                self.import(names, *is_lazy, span)
            }
            StmtKind::Expr(value) => self.expr(*value),
            StmtKind::Global(_) | StmtKind::Nonlocal(_) | StmtKind::Pass => Ok(()),
        }
    }

    /// The target of `del` or `+=`, which before 3.14 may be an attribute named `__debug__`.
    fn changed(&mut self, target: ExprId) -> Result<()> {
        match self.module[target].kind {
            ExprKind::Attribute { .. } => self.expr(target),
            _ => self.target(target),
        }
    }

    fn function(&mut self, function: &'a FunctionDef) -> Result<()> {
        check_names([&function.name])?;
        self.exprs(function.decorators.iter().copied())?;
        self.parameters(&function.parameters)?;
        self.generic(&function.type_params, |this| {
            let annotations = function.parameters.iter().filter_map(|parameter| parameter.annotation);
            annotations.chain(function.returns).try_for_each(|annotation| this.annotation(annotation))
        })?;
        let kind = if function.is_async { ScopeKind::AsyncFunction } else { ScopeKind::Function };
        let body = self.within(kind, |this| this.block(&function.body))?;
        match (body.first_returned_value, body.first_yield) {
            (Some(returned), Some(yielded)) if function.is_async => {
                Err(Diagnostic::error(returned, "an async generator cannot return a value")
                    .context(yielded, "this makes it a generator"))
            }
            _ => Ok(()),
        }
    }

    fn class(&mut self, class: &'a ClassDef) -> Result<()> {
        check_names([&class.name])?;
        self.exprs(class.decorators.iter().copied())?;
        self.generic(&class.type_params, |this| this.arguments(&class.arguments))?;
        self.within(ScopeKind::Class, |this| this.block(&class.body)).map(drop)
    }

    /// Checks type parameters, and the part of a header that can see them.
    fn generic(
        &mut self,
        parameters: &'a [TypeParam],
        header: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if parameters.is_empty() {
            return header(self);
        }
        self.type_parameters(parameters)?;
        self.within(ScopeKind::Typing("the header of a generic definition"), header).map(drop)
    }

    fn type_parameters(&mut self, parameters: &'a [TypeParam]) -> Result<()> {
        check_distinct(parameters.iter().map(|parameter| &parameter.name), "type parameter")?;
        if let Some(reserved) = parameters.iter().find(|parameter| parameter.name.text == "__classdict__") {
            return refuse(reserved.name.span, "`__classdict__` is reserved, and cannot be a type parameter");
        }
        if let Some([_, late]) =
            parameters.windows(2).find(|two| two[0].default.is_some() && two[1].default.is_none())
        {
            return refuse(late.name.span, "a type parameter without a default follows one with a default");
        }
        let values =
            parameters.iter().flat_map(|parameter| parameter.bound.into_iter().chain(parameter.default));
        self.within(ScopeKind::Typing("a type parameter"), |this| this.items(values)).map(drop)
    }

    fn annotation(&mut self, annotation: ExprId) -> Result<()> {
        if self.future.annotations {
            self.within(ScopeKind::Typing("an annotation"), |this| this.items([annotation])).map(drop)
        } else {
            self.items([annotation])
        }
    }

    fn return_statement(&mut self, value: Option<ExprId>, span: Span) -> Result<()> {
        if !self.scope.is_function() {
            return refuse(span, "`return` outside a function");
        }
        if self.scope.flow.in_except_star {
            return refuse(span, "`return` cannot leave an `except*` block");
        }
        if value.is_some() {
            self.scope.first_returned_value.get_or_insert(span);
        }
        self.exprs(value)
    }

    fn jump(&self, keyword: &str, span: Span) -> Result<()> {
        match self.scope.flow {
            Flow { break_leaves_except_star: true, .. } => {
                refuse(span, format!("`{keyword}` cannot leave an `except*` block"))
            }
            Flow { in_loop: false, .. } => refuse(span, format!("`{keyword}` outside a loop")),
            _ => Ok(()),
        }
    }

    fn loop_blocks(&mut self, body: &'a [Stmt], orelse: &'a [Stmt], span: Span) -> Result<()> {
        let flow = self.scope.flow.deeper(1, span)?;
        self.block_in(Flow { in_loop: true, break_leaves_except_star: false, ..flow }, body)?;
        self.block(orelse)
    }

    fn try_statement(&mut self, statement: &'a Try, span: Span) -> Result<()> {
        let Try { body, handlers, is_star, orelse, finally } = statement;
        let flow = Flow { in_try: true, ..self.scope.flow }.deeper(usize::from(!finally.is_empty()), span)?;
        self.block_in(flow.deeper(usize::from(!handlers.is_empty()), span)?, body)?;
        for (index, handler) in handlers.iter().enumerate() {
            if handler.kind.is_none() && index + 1 < handlers.len() {
                return refuse(handler.span.first(6), "a bare `except:` must be the last handler");
            }
            self.exprs(handler.kind)?;
            check_names(&handler.name)?;
            let mut flow = flow.deeper(2, handler.span)?;
            flow.in_except_star |= is_star;
            flow.break_leaves_except_star |= is_star;
            self.block_in(flow, &handler.body)?;
        }
        self.block_in(flow, orelse)?;
        self.block_in(flow, finally)
    }

    fn import(&self, aliases: &[Alias], is_lazy: bool, span: Span) -> Result<()> {
        let in_module = self.scope.kind == ScopeKind::Module;
        if is_lazy && (!in_module || self.scope.flow.in_try) {
            return refuse(span, "a lazy import cannot be inside a function, a class or a `try` statement");
        }
        for Alias { name, rename } in aliases {
            match rename.as_ref().unwrap_or(name).text.split('.').next().unwrap_or_default() {
                "*" if is_lazy => return refuse(span, "`import *` cannot be lazy"),
                "*" if !in_module => return refuse(name.span, "`import *` is allowed only at module level"),
                bound => check_binding(bound, span)?,
            }
        }
        Ok(())
    }
}
