//! Statements, with their declarations, annotations and patterns.

use super::*;

impl<'a> Collector<'a> {
    pub(super) fn body(&mut self, body: &'a [Stmt]) -> Result<(), Diagnostic> {
        body.iter().try_for_each(|statement| self.statement(statement))
    }

    fn nested_body(&mut self, body: &'a [Stmt]) -> Result<(), Diagnostic> {
        let was_conditional = std::mem::replace(&mut self.is_conditional, true);
        self.body(body)?;
        self.is_conditional = was_conditional;
        Ok(())
    }

    fn statement(&mut self, statement: &'a Stmt) -> Result<(), Diagnostic> {
        match &statement.kind {
            StmtKind::Function(function) => self.function(function, statement.span)?,
            StmtKind::Class(class) => self.class(class, statement.span)?,
            StmtKind::TypeAlias { name, type_params, value } => {
                self.share_namespace(12);
                self.generic(type_params, statement.span, None, |this| this.lazy_value(*value));
                self.bind(&name.text);
            }
            StmtKind::Return(value) => self.expressions(*value),
            StmtKind::Delete(targets) => targets.iter().for_each(|&target| self.target(target, true)),
            StmtKind::Assign { targets, value } => {
                self.expression(*value);
                targets.iter().for_each(|&target| self.target(target, false));
            }
            StmtKind::AugAssign { target, value, .. } => {
                match &self.tree[*target].kind {
                    ExprKind::Name(name) => self.bind(name),
                    _ => self.expression(*target),
                }
                self.expression(*value);
            }
            StmtKind::AnnAssign { target, annotation, value, simple } => {
                self.expressions(*value);
                self.annotated_target(*target, *simple, value.is_some())?;
                self.variable_annotation(*target, *annotation, *simple);
            }
            StmtKind::For { target, iter, body, orelse, .. } => {
                self.expression(*iter);
                self.target(*target, false);
                self.nested_body(body)?;
                self.nested_body(orelse)?;
            }
            StmtKind::While { test, body, orelse } => {
                self.expression(*test);
                self.nested_body(body)?;
                self.nested_body(orelse)?;
            }
            StmtKind::If { clauses, orelse } => {
                for clause in clauses {
                    self.expression(clause.test);
                    self.nested_body(&clause.body)?;
                }
                self.nested_body(orelse)?;
            }
            StmtKind::With { items, body, .. } => {
                for item in items {
                    self.expression(item.manager);
                    item.target.into_iter().for_each(|target| self.target(target, false));
                }
                self.nested_body(body)?;
            }
            StmtKind::Match { subject, cases } => {
                self.expression(*subject);
                for case in cases {
                    self.pattern(&case.pattern);
                    self.expressions(case.guard);
                    self.nested_body(&case.body)?;
                }
            }
            StmtKind::Raise { exception, cause } => self.expressions(exception.iter().chain(cause).copied()),
            StmtKind::Try(statement) => self.try_statement(statement)?,
            StmtKind::Assert { test, message } => self.expressions(std::iter::once(*test).chain(*message)),
            StmtKind::Import { names, .. } | StmtKind::ImportFrom { names, .. } => {
                for alias in names.iter().filter(|alias| alias.name.text != "*") {
                    let name = &alias.rename.as_ref().unwrap_or(&alias.name).text;
                    self.symbol(name.split_once('.').map_or(name, |(package, _)| package)).is_bound = true;
                }
            }
            StmtKind::Global(names) => {
                names.iter().try_for_each(|name| self.declare(name, Declaration::Global))?
            }
            StmtKind::Nonlocal(names) => {
                names.iter().try_for_each(|name| self.declare(name, Declaration::Nonlocal))?;
            }
            StmtKind::Expr(value) => self.expression(*value),
            StmtKind::Pass | StmtKind::Break | StmtKind::Continue => {}
        }
        Ok(())
    }

    fn try_statement(&mut self, statement: &'a Try) -> Result<(), Diagnostic> {
        self.nested_body(&statement.body)?;
        self.nested_body(&statement.orelse)?;
        for handler in &statement.handlers {
            self.expressions(handler.kind);
            if let Some(name) = &handler.name {
                self.bind(&name.text);
                self.symbol(&name.text).is_deleted = true;
            }
            self.nested_body(&handler.body)?;
        }
        self.nested_body(&statement.finally)
    }

    fn declare(&mut self, name: &Name, declaration: Declaration) -> Result<(), Diagnostic> {
        let keyword = if declaration == Declaration::Global { "global" } else { "nonlocal" };
        let symbol = self.symbol(&name.text);
        let conflict = if symbol.is_parameter {
            format!("is a parameter, so it cannot be declared {keyword}")
        } else if symbol.is_read {
            format!("is used before its {keyword} declaration")
        } else if symbol.is_annotated {
            format!("is annotated, so it cannot be declared {keyword}")
        } else if let Some((_, first)) = symbol.declaration.filter(|_| !symbol.is_declared(declaration)) {
            let message = format!("`{}` is declared both global and nonlocal", name.text);
            return Err(Diagnostic::error(first, message).context(name.span, "declared again here"));
        } else if symbol.is_assigned {
            format!("is assigned before its {keyword} declaration")
        } else {
            symbol.declaration = Some((declaration, name.span));
            return Ok(());
        };
        Err(Diagnostic::error(name.span, format!("`{}` {conflict}", name.text)))
    }

    fn annotated_target(&mut self, target: ExprId, simple: bool, has_value: bool) -> Result<(), Diagnostic> {
        let Expr { kind, span } = &self.tree[target];
        match kind {
            ExprKind::Name(name) if simple => {
                if self.symbol(name).declaration.is_some() && self.current != Scopes::MODULE {
                    let message =
                        format!("`{name}` is declared global or nonlocal, so it cannot be annotated");
                    return Err(Diagnostic::error(*span, message));
                }
                self.bind(name);
                self.symbol(name).is_annotated = true;
            }
            _ if has_value => self.target(target, false),
            _ => self.expressions(operands(kind)),
        }
        Ok(())
    }

    /// Up to 3.13 the annotation is evaluated where it stands, and from 3.14 in a scope of its own.
    fn variable_annotation(&mut self, target: ExprId, annotation: ExprId, simple: bool) {
        if self.scope().kind == ScopeKind::Function {
            if !can_be_deferred(self.tree, annotation) {
                self.expression(annotation);
            }
            return;
        }
        self.scope().has_annotations = true;
        if self.scopes.annotations_are_text {
            return;
        }
        self.expression(annotation);
        if let ExprKind::Name(name) = &self.tree[target].kind
            && simple
            && can_be_deferred(self.tree, annotation)
        {
            let (is_conditional, scope) = (self.is_conditional, self.scope());
            scope.annotations.insert(annotation, scope.mangle(name).into_owned());
            scope.annotations_are_conditional |= is_conditional;
            let is_conditional = scope.annotations_are_conditional;
            self.share_namespace(14);
            self.within(ScopeKind::Annotations, Span::default(), |this| {
                this.bind_parameter(FORMAT);
                if is_conditional {
                    this.read(EXECUTED_ANNOTATIONS);
                }
                this.expression(annotation);
            });
        }
    }

    fn pattern(&mut self, pattern: &Pattern) {
        let capture = match &pattern.kind {
            PatternKind::Value(value) | PatternKind::Singleton(value) => return self.expression(*value),
            PatternKind::Sequence(items) | PatternKind::Or(items) => {
                return items.iter().for_each(|item| self.pattern(item));
            }
            PatternKind::Class { class, positional, keywords } => {
                self.expression(*class);
                let items = positional.iter().chain(keywords.iter().map(|(_, item)| item));
                return items.for_each(|item| self.pattern(item));
            }
            PatternKind::Star(name) => name,
            PatternKind::Mapping { entries, rest } => {
                self.expressions(entries.iter().map(|&(key, _)| key));
                entries.iter().for_each(|(_, item)| self.pattern(item));
                rest
            }
            PatternKind::As { pattern, name } => {
                pattern.iter().for_each(|inner| self.pattern(inner));
                name
            }
        };
        capture.iter().for_each(|name| self.bind(&name.text));
    }
}
