//! The rules for `:=`, `await` and `async for` in comprehensions.

use rustc_hash::FxHashSet;

use super::{ScopeKind, Validator};
use crate::source::Span;
use crate::syntax::tree::{Comprehension, ComprehensionKind, ExprId, ExprKind, Name};
use crate::syntax::{Result, limits, refuse};

/// A comprehension that encloses the current expression.
pub struct Frame<'a> {
    span: Span,
    is_generator: bool,
    loop_variables: FxHashSet<&'a str>,
    walrus_targets: FxHashSet<&'a str>,
}

impl<'a> Validator<'a> {
    pub fn comprehension(&mut self, comprehension: &'a Comprehension, span: Span) -> Result<()> {
        if comprehension.clauses.len() > limits::FOR_CLAUSES {
            return Err(limits::exceeded(
                span.first(1),
                "`for` clauses in a comprehension",
                limits::FOR_CLAUSES,
            ));
        }
        // The first iterable is evaluated outside the comprehension.
        self.in_clause(Self::expr, comprehension.clauses[0].iter)?;
        self.scope.comprehensions.push(Frame {
            span,
            is_generator: matches!(comprehension.kind, ComprehensionKind::Generator(_)),
            loop_variables: FxHashSet::default(),
            walrus_targets: FxHashSet::default(),
        });
        for (index, clause) in comprehension.clauses.iter().enumerate() {
            if clause.is_async {
                self.suspension(span, "`async for`")?;
            }
            self.in_clause(Self::target, clause.target)?;
            self.loop_variables(clause.target)?;
            if index > 0 {
                self.in_clause(Self::expr, clause.iter)?;
            }
            self.exprs(clause.conditions.iter().copied())?;
        }
        match comprehension.kind {
            ComprehensionKind::Dict(entry) => self.exprs(entry.key.into_iter().chain([entry.value]))?,
            ComprehensionKind::List(it) | ComprehensionKind::Set(it) | ComprehensionKind::Generator(it) => {
                self.items([it])?;
            }
        }
        self.scope.comprehensions.pop();
        Ok(())
    }

    fn in_clause(&mut self, check: fn(&mut Self, ExprId) -> Result<()>, id: ExprId) -> Result<()> {
        let outer = std::mem::replace(&mut self.scope.in_for_clause, true);
        check(self, id)?;
        self.scope.in_for_clause = outer;
        Ok(())
    }

    fn loop_variables(&mut self, target: ExprId) -> Result<()> {
        let module = self.module;
        match &module[target].kind {
            ExprKind::Name(name) => {
                let frame = self.scope.comprehensions.last_mut().expect("inside a comprehension");
                if frame.walrus_targets.contains(name.as_str()) {
                    let message = format!("`{name}` cannot be a loop variable after `:=` has assigned to it");
                    return refuse(module[target].span, message);
                }
                frame.loop_variables.insert(name);
                Ok(())
            }
            ExprKind::Starred(inner) => self.loop_variables(*inner),
            ExprKind::Tuple(items) | ExprKind::List(items) => {
                items.iter().try_for_each(|&it| self.loop_variables(it))
            }
            _ => Ok(()),
        }
    }

    pub fn walrus_target(&mut self, Name { text, span }: &'a Name) -> Result<()> {
        if self.scope.in_for_clause {
            return refuse(*span, "`:=` cannot be used in the `for ... in ...` part of a comprehension");
        }
        if self.scope.comprehensions.iter().any(|frame| frame.loop_variables.contains(text.as_str())) {
            return refuse(
                *span,
                format!("`:=` cannot assign to `{text}`, a loop variable of the comprehension"),
            );
        }
        let Some(innermost) = self.scope.comprehensions.last_mut() else { return Ok(()) };
        innermost.walrus_targets.insert(text);
        match self.scope.kind {
            ScopeKind::Class => refuse(*span, "`:=` in a comprehension cannot be used in a class body"),
            ScopeKind::Typing(place) => {
                refuse(*span, format!("`:=` in a comprehension cannot be used in {place}"))
            }
            _ => Ok(()),
        }
    }

    /// Checks that something can await here. Any generator expression can, by becoming asynchronous.
    pub fn suspension(&self, span: Span, what: &str) -> Result<()> {
        match &self.scope.comprehensions[..] {
            frames if frames.iter().any(|frame| frame.is_generator) => Ok(()),
            [outermost, ..] => {
                self.needs_async_function(outermost.span, &format!("a comprehension with {what}"))
            }
            [] => self.needs_async_function(span, what),
        }
    }
}
