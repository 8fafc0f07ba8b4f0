//! Decides which expressions can be assigned to or deleted.

use super::Builder;
use crate::diagnostic::Diagnostic;
use crate::syntax::grammar::Pair;
use crate::syntax::tree::{ComprehensionKind, ExprId, ExprKind, Literal};
use crate::syntax::{Result, refuse};

#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    Assign,
    Delete,
}

impl Builder<'_> {
    pub fn target(&mut self, pair: Pair, binding: Binding) -> Result<ExprId> {
        let target = self.expression(pair)?;
        self.check_target(target, binding)?;
        Ok(target)
    }

    pub fn check_target(&self, id: ExprId, binding: Binding) -> Result<()> {
        let target = &self.module[id];
        match (&target.kind, binding) {
            (ExprKind::Name(_) | ExprKind::Attribute { .. } | ExprKind::Subscript { .. }, _) => Ok(()),
            (ExprKind::Tuple(items) | ExprKind::List(items), _) => {
                items.iter().try_for_each(|&item| self.check_target(item, binding))
            }
            (ExprKind::Starred(inner), Binding::Assign) => self.check_target(*inner, binding),
            (kind, Binding::Assign) => refuse(target.span, format!("cannot assign to {}", describe(kind))),
            (kind, Binding::Delete) => refuse(target.span, format!("cannot delete {}", describe(kind))),
        }
    }

    /// Checks a target that cannot unpack. `role` completes "a list cannot ...".
    pub fn check_single_target(&self, id: ExprId, role: &str) -> Result<()> {
        match &self.module[id].kind {
            ExprKind::Name(_) | ExprKind::Attribute { .. } | ExprKind::Subscript { .. } => Ok(()),
            kind => Err(Diagnostic::error(self.module[id].span, format!("{} cannot {role}", describe(kind)))
                .label("expected a name, an attribute or an item")),
        }
    }
}

/// What a message calls this kind of expression.
pub fn describe(kind: &ExprKind) -> &'static str {
    match kind {
        ExprKind::Literal(Literal::None) => "`None`",
        ExprKind::Literal(Literal::Bool(true)) => "`True`",
        ExprKind::Literal(Literal::Bool(false)) => "`False`",
        ExprKind::Literal(_) => "a literal",
        ExprKind::Name(_) => "a name",
        ExprKind::Attribute { .. } => "an attribute",
        ExprKind::Subscript { .. } => "a subscript",
        ExprKind::Slice { .. } => "a slice",
        ExprKind::Starred(_) => "a starred expression",
        ExprKind::Call { .. } => "a function call",
        ExprKind::Unary { .. } | ExprKind::Binary { .. } | ExprKind::Logical { .. } => {
            "the result of an operator"
        }
        ExprKind::Compare { .. } => "a comparison",
        ExprKind::Conditional { .. } => "a conditional expression",
        ExprKind::Walrus { .. } => "an assignment expression",
        ExprKind::Lambda { .. } => "a lambda",
        ExprKind::Tuple(_) => "a tuple",
        ExprKind::List(_) => "a list",
        ExprKind::Set(_) => "a set",
        ExprKind::Dict(_) => "a dict",
        ExprKind::Comprehension(it) if matches!(it.kind, ComprehensionKind::Generator(_)) => {
            "a generator expression"
        }
        ExprKind::Comprehension(_) => "a comprehension",
        ExprKind::Await(_) => "an `await` expression",
        ExprKind::Yield(_) | ExprKind::YieldFrom(_) => "a `yield` expression",
        ExprKind::FString(_) => "an f-string",
        ExprKind::TString(_) => "a t-string",
    }
}
