//! Refuses what is well formed but out of place, such as `return` outside a function.
//!
//! A module that any supported Python accepts passes. Errors that need the tables of names, such
//! as a `nonlocal` without a binding, belong to scope analysis.

mod comprehensions;
mod expressions;
mod future;
mod patterns;
mod statements;

use rustc_hash::FxHashMap;

use super::Result;
use super::tree::{Module, Name};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::refuse;

pub fn validate(module: &Module) -> Result<()> {
    let future = future::read(module)?;
    let mut validator = Validator { module, future, scope: Scope::new(ScopeKind::Module), height: 0 };
    validator.block(&module.body)
}

struct Validator<'a> {
    module: &'a Module,
    future: future::Future,
    scope: Scope<'a>,
    /// How many expressions enclose the current one.
    height: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum ScopeKind {
    Module,
    Class,
    Function,
    AsyncFunction,
    /// Code that is evaluated apart from its surroundings; holds what a message calls it.
    Typing(&'static str),
}

/// What is known about the innermost scope. Comprehensions count as part of it.
struct Scope<'a> {
    kind: ScopeKind,
    flow: statements::Flow,
    comprehensions: Vec<comprehensions::Frame<'a>>,
    /// In the target or the iterable of a comprehension; lambdas there inherit it.
    in_for_clause: bool,
    first_yield: Option<Span>,
    first_returned_value: Option<Span>,
}

impl Scope<'_> {
    fn new(kind: ScopeKind) -> Self {
        Scope {
            kind,
            flow: statements::Flow::default(),
            comprehensions: Vec::new(),
            in_for_clause: false,
            first_yield: None,
            first_returned_value: None,
        }
    }

    fn is_function(&self) -> bool {
        matches!(self.kind, ScopeKind::Function | ScopeKind::AsyncFunction)
    }
}

impl<'a> Validator<'a> {
    /// Runs `check` in a new scope, and returns what it learned there.
    fn within(&mut self, kind: ScopeKind, check: impl FnOnce(&mut Self) -> Result<()>) -> Result<Scope<'a>> {
        let inner = Scope { in_for_clause: self.scope.in_for_clause, ..Scope::new(kind) };
        let outer = std::mem::replace(&mut self.scope, inner);
        check(self)?;
        Ok(std::mem::replace(&mut self.scope, outer))
    }

    fn needs_async_function(&self, span: Span, what: &str) -> Result<()> {
        let error = || Diagnostic::error(span, format!("{what} outside an async function"));
        match self.scope.kind {
            ScopeKind::AsyncFunction => Ok(()),
            ScopeKind::Function => Err(error().help("define the function with `async def`")),
            _ => Err(error()),
        }
    }
}

fn check_binding(name: &str, span: Span) -> Result<()> {
    if name == "__debug__" {
        refuse(span, "`__debug__` is a constant, and cannot be changed")
    } else {
        Ok(())
    }
}

fn check_names<'n>(names: impl IntoIterator<Item = &'n Name>) -> Result<()> {
    names.into_iter().try_for_each(|name| check_binding(&name.text, name.span))
}

/// Checks a list of names that must differ, such as parameters.
fn check_distinct<'n>(names: impl IntoIterator<Item = &'n Name>, what: &str) -> Result<()> {
    let mut seen = FxHashMap::default();
    for name in names {
        check_binding(&name.text, name.span)?;
        if let Some(first) = seen.insert(&name.text, name.span) {
            let error = Diagnostic::error(name.span, format!("duplicate {what} `{}`", name.text));
            return Err(error.label("repeated here").context(first, "first named here"));
        }
    }
    Ok(())
}
