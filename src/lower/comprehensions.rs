//! Comprehensions, which are usually inlined, and generator expressions, which are functions.

use super::displays::{LIST, SET};
use super::expressions::Awaited;
use super::functions::{Heading, function_kind};
use super::*;
use crate::ir::YieldKind;
use crate::syntax::tree::{Comprehension, ComprehensionKind, ForClause};

impl Lowerer<'_> {
    pub(super) fn comprehension(&mut self, comprehension: &Comprehension, span: Span) -> Operand {
        let name = match comprehension.kind {
            ComprehensionKind::List(_) => "<listcomp>",
            ComprehensionKind::Set(_) => "<setcomp>",
            ComprehensionKind::Dict(_) => "<dictcomp>",
            ComprehensionKind::Generator(_) => "<genexpr>",
        };
        let heading = self.heading(ScopeKind::Comprehension, name, 1, span);
        let (scope, first) = (&self.scopes[heading.scope], &comprehension.clauses[0]);
        let iterator = self.iterator(first.iter, first.is_async);
        if scope.is_inlined {
            return self.inlined(heading.scope, |this| this.comprehend(comprehension, iterator, span));
        }
        let kind = function_kind(scope.awaits, scope.yields);
        self.at(span);
        let function = self.nested_function(Heading { kind, ..heading }, |inner| {
            inner.begin(span);
            let iterator = inner.load_name(scope::OUTER_ITERATOR);
            let iterator = inner.code.snapshot(iterator);
            let result = inner.comprehend(comprehension, iterator, span);
            inner.code.end(Control::Return(result));
        });
        let result = self.code.call(&core::CALL, &[function, Operand::Null, iterator]);
        if kind == FunctionKind::Coroutine { self.wait_for(result, Awaited::Expression) } else { result }
    }

    /// Runs the loops, of which the outermost is over `iterator`. Returns the collection, or `None`.
    fn comprehend(&mut self, comprehension: &Comprehension, iterator: Operand, span: Span) -> Operand {
        let result = match comprehension.kind {
            ComprehensionKind::List(_) => self.code.call(LIST.new, &[]),
            ComprehensionKind::Set(_) => self.code.call(SET.new, &[]),
            ComprehensionKind::Dict(_) => self.code.call(&core::NEW_DICT, &[]),
            ComprehensionKind::Generator(_) => self.none(),
        };
        self.clauses(&comprehension.clauses, iterator, &|this| match comprehension.kind {
            ComprehensionKind::List(item) => this.add_item(&LIST, result, item, this.tree[item].span),
            ComprehensionKind::Set(item) => this.add_item(&SET, result, item, this.tree[item].span),
            ComprehensionKind::Dict(entry) => {
                this.add_entry(result, entry, this.tree[entry.key.unwrap_or(entry.value)].span)
            }
            ComprehensionKind::Generator(item) => this.yield_item(item),
        });
        self.at(span);
        result
    }

    fn clauses(&mut self, clauses: &[ForClause], iterator: Operand, produce: &dyn Fn(&mut Self)) {
        let (clause, inner_clauses) = clauses.split_first().expect("a comprehension has a clause");
        self.at(self.tree[clause.iter].span);
        self.iterate(iterator, clause.is_async, None, |this, item, header| {
            this.store(clause.target, item);
            clause.conditions.iter().for_each(|&condition| this.branch(condition, false, header));
            let Some(next) = inner_clauses.first() else { return produce(this) };
            let iterator = this.iterator(next.iter, next.is_async);
            this.clauses(inner_clauses, iterator, produce);
        });
    }

    fn yield_item(&mut self, item: ExprId) {
        if let ExprKind::Starred(iterable) = self.kind(item) {
            let iterator = self.iterator(*iterable, false);
            return self.iterate(iterator, false, None, |this, item, _| {
                _ = this.code.suspend(YieldKind::Value, item)
            });
        }
        let value = self.expression(item);
        self.at(self.tree[item].span);
        self.code.suspend(YieldKind::Value, value);
    }
}
