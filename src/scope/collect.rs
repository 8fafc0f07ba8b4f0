//! Finds the scopes, and notes how each uses its names. The tree is walked in the order of
//! evaluation, which is the order in which the interpreter numbers a function's variables.

use rustc_hash::FxHashSet;

use super::walk::{operands, values};
use super::*;
use crate::syntax::tree::*;

/// Builtins, each with the number of arguments with which it reads the variables of its caller.
const FRAME_INSPECTORS: [(&str, usize); 5] =
    [("locals", 0), ("vars", 0), ("dir", 0), ("eval", 1), ("exec", 1)];

pub fn collect(tree: &Module) -> Result<Scopes, Diagnostic> {
    let mut scopes = Scopes {
        scopes: PrimaryMap::new(),
        variables: PrimaryMap::new(),
        children: FxHashMap::default(),
        annotations_are_text: tree.body.iter().any(imports_future_annotations),
    };
    let current = scopes.scopes.push(Scope::new(ScopeKind::Module, None, None));
    let mut collector =
        Collector { tree, scopes, current, is_conditional: false, read_early: FxHashSet::default() };
    collector.body(&tree.body)?;
    Ok(collector.scopes)
}

fn imports_future_annotations(statement: &Stmt) -> bool {
    matches!(&statement.kind, StmtKind::ImportFrom { module: Some(module), level: 0, names, .. }
        if module.text == "__future__" && names.iter().any(|alias| alias.name.text == "annotations"))
}

struct Collector<'a> {
    tree: &'a Module,
    scopes: Scopes,
    current: ScopeId,
    /// Whether the statement is inside a compound statement of its scope.
    is_conditional: bool,
    /// The names that each comprehension has read, itself or through those inside it, without binding them.
    read_early: FxHashSet<(ScopeId, &'a str)>,
}

impl<'a> Collector<'a> {
    fn scope(&mut self) -> &mut Scope {
        &mut self.scopes.scopes[self.current]
    }

    fn symbol(&mut self, name: &str) -> &mut Symbol {
        self.symbol_in(self.current, name)
    }

    fn symbol_in(&mut self, scope: ScopeId, name: &str) -> &mut Symbol {
        let scope = &mut self.scopes.scopes[scope];
        let name = scope.mangle(name).into_owned();
        scope.symbols.entry(name).or_default()
    }

    fn bind(&mut self, name: &str) {
        let symbol = self.symbol(name);
        (symbol.is_bound, symbol.is_assigned) = (true, true);
    }

    fn bind_parameter(&mut self, name: &str) {
        self.bind(name);
        self.symbol(name).is_parameter = true;
    }

    fn within<T>(&mut self, kind: ScopeKind, span: Span, visit: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, Scopes { scopes, children, .. }) = (self.current, &mut self.scopes);
        let open = || scopes.push(Scope::new(kind, Some(outer), scopes[outer].mangling.clone()));
        self.current = *children.entry((outer, kind, span)).or_insert_with(open);
        let was_conditional = std::mem::take(&mut self.is_conditional);
        let result = visit(self);
        (self.current, self.is_conditional) = (outer, was_conditional);
        result
    }

    fn body(&mut self, body: &'a [Stmt]) -> Result<(), Diagnostic> {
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

    fn share_namespace(&mut self, minor: u8) {
        let since = &mut self.scope().shares_namespace_since;
        *since = Some(since.map_or(minor, |earlier| earlier.min(minor)));
    }

    fn function(&mut self, function: &'a FunctionDef, span: Span) -> Result<(), Diagnostic> {
        self.expressions(function.decorators.iter().copied());
        self.expressions(function.parameters.iter().filter_map(|parameter| parameter.default));
        if !self.scopes.annotations_are_text {
            self.share_namespace(14);
        }
        self.generic(&function.type_params, span, None, |this| {
            this.function_annotations(function, span);
            this.within(ScopeKind::Function, span, |this| {
                this.parameters(&function.parameters);
                this.body(&function.body)
            })
        })?;
        self.bind(&function.name.text);
        Ok(())
    }

    fn function_annotations(&mut self, function: &FunctionDef, span: Span) {
        let annotations: Vec<ExprId> =
            annotations_of(function, true).into_iter().map(|(_, value)| value).collect();
        if annotations.is_empty() || self.scopes.annotations_are_text {
            return;
        }
        let is_deferred = annotations.iter().all(|&annotation| can_be_deferred(self.tree, annotation));
        if !is_deferred || self.scopes.may_repeat(self.current) {
            self.expressions(annotations.iter().copied());
        }
        if is_deferred {
            self.within(ScopeKind::Annotations, span, |this| {
                this.bind_parameter(FORMAT);
                this.expressions(annotations);
            });
        }
    }

    fn parameters(&mut self, parameters: &Parameters) {
        let Parameters { positional_only, positional, star, keyword_only, double_star } = parameters;
        for parameter in
            positional_only.iter().chain(positional).chain(keyword_only).chain(star).chain(double_star)
        {
            self.bind_parameter(&parameter.name.text);
        }
    }

    fn class(&mut self, class: &'a ClassDef, span: Span) -> Result<(), Diagnostic> {
        let mangling = |only| Mangling { class: class.name.text.trim_start_matches('_').to_owned(), only };
        let parameter_names = class.type_params.iter().map(|parameter| parameter.name.text.clone()).collect();
        self.expressions(class.decorators.iter().copied());
        self.generic(&class.type_params, span, Some(mangling(Some(parameter_names))), |this| {
            this.expressions(values(&class.arguments));
            if !class.type_params.is_empty() {
                this.bind(TYPE_PARAMS);
            }
            this.within(ScopeKind::Class, span, |this| {
                this.scope().mangling = Some(mangling(None));
                if !class.type_params.is_empty() {
                    this.read(TYPE_PARAMS);
                }
                this.body(&class.body)
            })
        })?;
        self.bind(&class.name.text);
        Ok(())
    }

    /// Visits a definition, inside the scope of its type parameters if it has any.
    fn generic<T>(
        &mut self,
        parameters: &[TypeParam],
        span: Span,
        mangling: Option<Mangling>,
        visit: impl FnOnce(&mut Self) -> T,
    ) -> T {
        if parameters.is_empty() {
            return visit(self);
        }
        self.share_namespace(12);
        self.within(ScopeKind::TypeParams, span, |this| {
            if mangling.is_some() {
                this.scope().mangling = mangling;
            }
            for parameter in parameters {
                this.bind(&parameter.name.text);
                parameter.bound.into_iter().chain(parameter.default).for_each(|value| this.lazy_value(value));
            }
            visit(this)
        })
    }

    fn lazy_value(&mut self, value: ExprId) {
        self.within(ScopeKind::LazyValue, self.tree[value].span, |this| {
            this.bind_parameter(FORMAT);
            this.expression(value);
        });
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

    fn target(&mut self, target: ExprId, is_deleted: bool) {
        match &self.tree[target].kind {
            ExprKind::Name(name) => {
                // Its variables need names for the error that reading one too early raises.
                if self.read_early.contains(&(self.current, name)) {
                    self.scope().is_inlined = false;
                }
                self.bind(name);
                self.symbol(name).is_deleted |= is_deleted;
            }
            ExprKind::Tuple(items) | ExprKind::List(items) => {
                items.iter().for_each(|&item| self.target(item, is_deleted));
            }
            ExprKind::Starred(inner) => self.target(*inner, is_deleted),
            ExprKind::Attribute { value, name } if !is_deleted => {
                self.expression(*value);
                let class = self
                    .scopes
                    .outward(self.current)
                    .skip(1)
                    .find(|&outer| self.scopes[outer].kind == ScopeKind::Class);
                if let (Some(class), ExprKind::Name(owner)) = (class, &self.tree[*value].kind)
                    && owner == "self"
                {
                    self.scopes.scopes[class].stored_attributes.insert(name.text.clone());
                }
            }
            _ => self.expression(target),
        }
    }

    fn expressions(&mut self, expressions: impl IntoIterator<Item = ExprId>) {
        expressions.into_iter().for_each(|expression| self.expression(expression));
    }

    fn expression(&mut self, id: ExprId) {
        let Expr { kind, span } = &self.tree[id];
        self.expressions(operands(kind));
        match kind {
            ExprKind::Name(name) => self.read(name),
            ExprKind::Call { callee, arguments } => {
                if let ExprKind::Name(name) = &self.tree[*callee].kind
                    && FRAME_INSPECTORS.contains(&(name.as_str(), arguments.positional.len()))
                {
                    self.inspect_frame();
                }
            }
            ExprKind::Walrus { target, .. } => self.walrus(&target.text),
            ExprKind::Lambda { parameters, body } => self.within(ScopeKind::Function, *span, |this| {
                this.parameters(parameters);
                this.expression(*body);
            }),
            ExprKind::Comprehension(comprehension) => self.comprehension(comprehension, *span),
            ExprKind::Await(_) => self.scope().awaits = true,
            ExprKind::Yield(_) | ExprKind::YieldFrom(_) => self.scope().yields = true,
            _ => {}
        }
    }

    fn read(&mut self, name: &'a str) {
        self.symbol(name).is_read = true;
        if name == "super" && !matches!(self.scope().kind, ScopeKind::Module | ScopeKind::Class) {
            self.symbol(CLASS_CELL).is_read = true;
        }
        let mut id = self.current;
        while let scope = &mut self.scopes.scopes[id]
            && scope.kind == ScopeKind::Comprehension
            && !scope.symbols.get(&*scope.mangle(name)).is_some_and(|symbol| symbol.is_bound)
        {
            self.read_early.insert((id, name));
            id = scope.parent.expect("a comprehension is inside something");
        }
    }

    /// Gives the comprehensions around a call such as `locals()` frames, in which their variables have names.
    fn inspect_frame(&mut self) {
        let mut id = self.current;
        while let scope = &mut self.scopes.scopes[id]
            && scope.kind == ScopeKind::Comprehension
            && !scope.yields
        {
            (scope.inspects_frame, scope.is_inlined) = (true, false);
            id = scope.parent.expect("a comprehension is inside something");
        }
    }

    /// The target of `:=` belongs to the nearest scope that is not a comprehension.
    fn walrus(&mut self, name: &str) {
        let owner =
            self.scopes.outward(self.current).find(|&id| self.scopes[id].kind != ScopeKind::Comprehension);
        let symbol = self.symbol_in(owner.expect("the module is no comprehension"), name);
        (symbol.is_bound, symbol.is_assigned, symbol.is_volatile) = (true, true, true);
        self.symbol(name);
    }

    fn comprehension(&mut self, comprehension: &Comprehension, span: Span) {
        let is_generator = matches!(comprehension.kind, ComprehensionKind::Generator(_));
        let awaits = self.within(ScopeKind::Comprehension, span, |this| {
            (this.scope().is_inlined, this.scope().yields) = (!is_generator, is_generator);
            this.bind_parameter(OUTER_ITERATOR);
            for (index, clause) in comprehension.clauses.iter().enumerate() {
                this.expressions((index > 0).then_some(clause.iter));
                this.scope().awaits |= clause.is_async;
                this.target(clause.target, false);
                this.expressions(clause.conditions.iter().copied());
            }
            match comprehension.kind {
                ComprehensionKind::List(item)
                | ComprehensionKind::Set(item)
                | ComprehensionKind::Generator(item) => {
                    this.expression(item);
                }
                ComprehensionKind::Dict(entry) => {
                    this.expressions(entry.key.into_iter().chain([entry.value]))
                }
            }
            if this.scope().is_inlined {
                this.scope().symbols.shift_remove(OUTER_ITERATOR);
            }
            this.scope().awaits
        });
        self.scope().awaits |= awaits && !is_generator;
    }
}
