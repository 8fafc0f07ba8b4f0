//! The dispatch over statements, and those that are too small for a file of their own.

use super::jumps::Jump;
use super::*;
use crate::syntax::tree::{IfClause, StmtKind};

impl Lowerer<'_> {
    pub(super) fn statements(&mut self, body: &[Stmt]) {
        body.iter().for_each(|statement| self.statement(statement));
        // What follows may be reached without running the last line that was lowered.
        self.code.line = 0;
    }

    fn statement(&mut self, statement: &Stmt) {
        let span = statement.span;
        match &statement.kind {
            // These do nothing, or mark their own start.
            StmtKind::Global(_) | StmtKind::Nonlocal(_) | StmtKind::While { .. } | StmtKind::If { .. } => {}
            StmtKind::Function(_) | StmtKind::Class(_) => {}
            StmtKind::AnnAssign { value: None, simple: true, .. }
                if self.scope().kind == ScopeKind::Function => {}
            // From 3.14 this runs nothing, so a tracer must see only the ops that it has before.
            StmtKind::AnnAssign { value: None, .. }
                if self.output.marks_lines && self.scope().kind == ScopeKind::Class =>
            {
                self.at(span)
            }
            _ => self.begin(span),
        }
        match &statement.kind {
            StmtKind::Function(function) => self.function_definition(function, span),
            StmtKind::Class(class) => self.class_definition(class, span),
            StmtKind::TypeAlias { name, type_params, value } => {
                self.type_alias(name, type_params, *value, span)
            }
            StmtKind::Return(value) => {
                let value = self.expression_or_none(*value);
                self.mark_line(span);
                self.jump(Jump::Return, value);
            }
            StmtKind::Break => self.jump(Jump::Break, Operand::Null),
            StmtKind::Continue => self.jump(Jump::Continue, Operand::Null),
            StmtKind::Delete(targets) => targets.iter().for_each(|&target| self.delete(target)),
            StmtKind::Assign { targets, value } => self.assignment(targets, *value),
            StmtKind::AugAssign { target, op, value } => {
                self.augmented_assignment(*target, *op, *value, span)
            }
            StmtKind::AnnAssign { target, annotation, value, simple } => {
                self.annotated_assignment(*target, *annotation, *value, *simple);
            }
            StmtKind::For { is_async, target, iter, body, orelse } => {
                self.for_statement(*is_async, *target, *iter, body, orelse, span);
            }
            StmtKind::While { test, body, orelse } => self.while_statement(*test, body, orelse, span),
            StmtKind::If { clauses, orelse } => self.if_statement(clauses, orelse),
            StmtKind::With { is_async, items, body } => self.with_statement(*is_async, items, body),
            StmtKind::Match { subject, cases } => self.match_statement(*subject, cases),
            StmtKind::Raise { exception, cause } => self.raise(*exception, *cause, span),
            StmtKind::Try(statement) => self.try_statement(statement),
            StmtKind::Assert { test, message } => self.assertion(*test, *message),
            StmtKind::Import { names, is_lazy } => {
                names.iter().for_each(|alias| self.import(alias, *is_lazy))
            }
            StmtKind::ImportFrom { module, level, names, is_lazy } => {
                self.import_from(module.as_ref(), *level, names, *is_lazy);
            }
            StmtKind::Expr(value) => _ = self.expression(*value),
            StmtKind::Global(_) | StmtKind::Nonlocal(_) | StmtKind::Pass => {}
        }
    }

    fn if_statement(&mut self, clauses: &[IfClause], orelse: &[Stmt]) {
        let done = self.code.block();
        for clause in clauses {
            let next = self.code.block();
            self.begin(clause.span);
            self.branch(clause.test, false, next);
            self.statements(&clause.body);
            self.goto(done);
            self.code.start(next);
        }
        self.statements(orelse);
        self.code.fall_into(done);
    }

    fn assertion(&mut self, test: ExprId, message: Option<ExprId>) {
        let done = self.code.block();
        let is_debug = self.code.call(&language::DEBUG, &[]);
        self.jump_if(is_debug, false, done);
        self.branch(test, true, done);
        let message = message.map_or(Operand::Null, |message| self.expression(message));
        self.at(self.tree[test].span);
        self.code.run(&language::FAIL_ASSERTION, &[message]);
        self.code.start(done);
    }
}
