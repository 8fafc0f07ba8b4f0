//! Expressions and targets, with the scopes of lambdas and comprehensions.

use super::*;

/// Builtins, each with the number of arguments with which it reads the variables of its caller.
const FRAME_INSPECTORS: [(&str, usize); 5] =
    [("locals", 0), ("vars", 0), ("dir", 0), ("eval", 1), ("exec", 1)];

impl<'a> Collector<'a> {
    pub(super) fn target(&mut self, target: ExprId, is_deleted: bool) {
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

    pub(super) fn expressions(&mut self, expressions: impl IntoIterator<Item = ExprId>) {
        expressions.into_iter().for_each(|expression| self.expression(expression));
    }

    pub(super) fn expression(&mut self, id: ExprId) {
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

    pub(super) fn read(&mut self, name: &'a str) {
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
