//! The `from __future__` imports at the top of a module.

use crate::syntax::tree::{Alias, ExprKind, Literal, Module, Stmt, StmtKind};
use crate::syntax::{Result, refuse};

const FEATURES: [&str; 10] = [
    "nested_scopes",
    "generators",
    "division",
    "absolute_import",
    "with_statement",
    "print_function",
    "unicode_literals",
    "barry_as_FLUFL",
    "generator_stop",
    "annotations",
];

#[derive(Default)]
pub struct Future {
    /// Where the last of the leading future imports ends.
    end: u32,
    pub annotations: bool,
}

impl Future {
    pub fn check_position(&self, statement: &Stmt) -> Result<()> {
        if features(statement).is_some() && statement.span.start >= self.end {
            return refuse(statement.span, "`from __future__` imports must come first in the file");
        }
        Ok(())
    }
}

pub fn read(module: &Module) -> Result<Future> {
    let has_docstring = module.body.first().is_some_and(|first| match first.kind {
        StmtKind::Expr(id) => matches!(module[id].kind, ExprKind::Literal(Literal::Str(_))),
        _ => false,
    });
    let mut future = Future::default();
    for statement in &module.body[usize::from(has_docstring)..] {
        let Some(aliases) = features(statement) else { break };
        if let StmtKind::ImportFrom { is_lazy: true, .. } = statement.kind {
            return refuse(statement.span, "a `from __future__` import cannot be lazy");
        }
        for Alias { name, .. } in aliases {
            if !FEATURES.contains(&name.text.as_str()) {
                return refuse(name.span, format!("`__future__` has no feature named `{}`", name.text));
            }
            future.annotations |= name.text == "annotations";
        }
        future.end = statement.span.end;
    }
    Ok(future)
}

fn features(statement: &Stmt) -> Option<&[Alias]> {
    match &statement.kind {
        StmtKind::ImportFrom { module: Some(module), level: 0, names, .. } if module.text == "__future__" => {
            Some(names)
        }
        _ => None,
    }
}
