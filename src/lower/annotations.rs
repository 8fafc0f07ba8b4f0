//! Annotations, which are evaluated at once up to 3.13 and on demand from 3.14.
//!
//! Those of a function are lowered once, as an `__annotate__` function that the older versions call
//! straight away; only a `def` that may run often is worth a second, inline form for them.
//! Those of a class or module are interleaved with its statements, so both forms exist.

use super::functions::Heading;
use super::*;
use crate::scope::{EXECUTED_ANNOTATIONS, annotations_of, can_be_deferred};
use crate::syntax::tree::FunctionDef;
use crate::syntax::unparse;

impl Lowerer<'_> {
    /// The part of a function's definition that holds its annotations, if it has any.
    pub(super) fn function_annotations(
        &mut self,
        function: &FunctionDef,
        span: Span,
    ) -> Option<(&'static str, Operand)> {
        let [newer, older] = [true, false].map(|in_source_order| {
            let mangle = |(name, value): (&str, ExprId)| (self.scope().mangle(name).into_owned(), value);
            annotations_of(function, in_source_order).into_iter().map(mangle).collect::<Vec<_>>()
        });
        if older.is_empty() {
            return None;
        }
        let is_text = self.scopes.annotations_are_text;
        if !is_text && !older.iter().all(|&(_, value)| can_be_deferred(self.tree, value)) {
            return Some(("OPH_ANNOTATIONS", self.annotations_dict(&older)));
        }
        let part = self.code.reg(Type::Object);
        let defer = |this: &mut Self, entries: &[(String, ExprId)]| {
            let value = this.deferred_annotations(function, span, entries);
            this.assign(part, value);
        };
        let defer_in_order = |this: &mut Self| match newer == older {
            true => defer(this, &older),
            false => this.by_version(15, |this| defer(this, &newer), |this| defer(this, &older)),
        };
        if is_text || !self.scopes.may_repeat(self.scope) {
            defer_in_order(self);
        } else {
            self.by_version(14, defer_in_order, |this| {
                let dict = this.annotations_dict(&older);
                this.assign(part, dict);
            });
        }
        Some(("OPH_ANNOTATION_PART", part.into()))
    }

    fn deferred_annotations(
        &mut self,
        function: &FunctionDef,
        span: Span,
        entries: &[(String, ExprId)],
    ) -> Operand {
        let source = if self.scopes.annotations_are_text {
            self.annotation_texts(entries)
        } else {
            let heading = self.heading(ScopeKind::Annotations, "__annotate__", 1, span);
            let heading = Heading { span: self.tree[entries[0].1].span, ..heading };
            self.annotate_function(heading, Some(self.qualified_name(&function.name.text)), entries, false)
        };
        self.code.call(&language::PREPARE_ANNOTATIONS, &[source])
    }

    /// A symbol that says whether the body of this class or module starts with an `__annotations__` dict.
    pub(super) fn wants_annotations_dict(&self) -> Operand {
        match (self.scope().has_annotations, self.scopes.annotations_are_text) {
            (true, false) => Operand::Symbol("OPH_EAGER_ANNOTATIONS"),
            (has_annotations, _) => flag(has_annotations),
        }
    }

    /// Makes the set in which a class or module notes the annotated statements that have run.
    pub(super) fn begin_annotations(&mut self) {
        if self.scope().annotations.is_empty() || !self.scope().annotations_are_conditional {
            return;
        }
        let make = |this: &mut Self| {
            let executed = this.code.call(&core::NEW_SET, &[]);
            match this.scopes.class_cell(this.scope, EXECUTED_ANNOTATIONS) {
                Some(cell) => this.store_variable(cell, executed),
                None => this.store_name(EXECUTED_ANNOTATIONS, executed),
            }
        };
        self.by_version(14, make, |_| {});
    }

    /// Stores the `__annotate__` function of this class or module under `key`.
    pub(super) fn define_annotate(&mut self, key: &str) {
        let scope = self.scope();
        let entries: Vec<_> = scope.annotations.iter().map(|(&value, name)| (name.clone(), value)).collect();
        let Some(&(_, first)) = entries.first() else { return };
        let define = |this: &mut Self| {
            let heading = this.heading(ScopeKind::Annotations, "__annotate__", 1, Span::default());
            let heading =
                Heading { span: this.tree[first].span, first_line: this.code.function.first_line, ..heading };
            let function = this.annotate_function(heading, None, &entries, scope.annotations_are_conditional);
            let key = this.text(key);
            this.code.run(&language::STORE_NAME, &[key, function]);
        };
        self.by_version(14, define, |_| {});
    }

    /// The annotation of a statement in a class or module. Only that of a plain name is kept.
    pub(super) fn variable_annotation(&mut self, name: Option<&str>, annotation: ExprId) {
        let store = |this: &mut Self, value: Operand| {
            if let Some(name) = name {
                let name = this.mangled(name);
                this.code.run(&language::STORE_ANNOTATION, &[name, value]);
            }
        };
        if self.scopes.annotations_are_text {
            let text = self.code.constant(Constant::Str(unparse(self.tree, annotation)));
            return store(self, text);
        }
        let evaluate = |this: &mut Self| {
            let value = this.expression(annotation);
            store(this, value);
        };
        self.by_version(14, |this| this.note_executed(annotation), evaluate);
    }

    fn note_executed(&mut self, annotation: ExprId) {
        let scope = self.scope();
        let index = scope.annotations.get_index_of(&annotation);
        let Some(index) = index.filter(|_| scope.annotations_are_conditional) else { return };
        let executed = match self.scopes.class_cell(self.scope, EXECUTED_ANNOTATIONS) {
            Some(cell) => self.load_variable(cell),
            None => self.load_name(EXECUTED_ANNOTATIONS),
        };
        let index = self.code.constant(Constant::int(index));
        self.code.run(&language::NOTE_ANNOTATION, &[executed, index]);
    }

    fn annotate_function(
        &mut self,
        mut heading: Heading,
        owner: Option<String>,
        entries: &[(String, ExprId)],
        is_conditional: bool,
    ) -> Operand {
        heading.signature.positional_only = 1;
        self.nested_function(heading, |inner| {
            if let Some(owner) = owner {
                inner.code.function.qualname = format!("{owner}.__annotate__");
            }
            let texts = inner.annotation_texts(entries);
            let executed = if is_conditional { inner.load_name(EXECUTED_ANNOTATIONS) } else { Operand::Null };
            inner.answer_other_formats(texts, executed);
            let dict = if is_conditional {
                inner.executed_annotations(entries, executed)
            } else {
                inner.annotations_dict(entries)
            };
            inner.code.end(Control::Return(dict));
        })
    }

    /// Returns early if the function is asked for strings or forward references. `annotationlib` gets
    /// those from an interpreted function by running its bytecode again, among stand-ins for its names.
    pub(super) fn answer_other_formats(&mut self, texts: Operand, executed: Operand) {
        let wants_values = self.code.block();
        let format = self.load_name(scope::FORMAT);
        let answer =
            self.probe(&language::DESCRIBE_ANNOTATIONS, &[format, texts, executed], 0, wants_values)[0];
        self.code.end(Control::Return(answer));
        self.code.start(wants_values);
    }

    /// A constant tuple of names and texts in turn.
    fn annotation_texts(&mut self, entries: &[(String, ExprId)]) -> Operand {
        let pair = |(name, value): &(String, ExprId)| [Constant::str(name), self.annotation_text(*value)];
        self.code.constant(Constant::Tuple(entries.iter().flat_map(pair).collect()))
    }

    /// An annotation that evaluates to a string is its own text, and is marked by a tuple around it.
    fn annotation_text(&self, value: ExprId) -> Constant {
        match self.kind(value) {
            ExprKind::Literal(tree::Literal::Str(text)) if !self.scopes.annotations_are_text => {
                Constant::Tuple(vec![Constant::Str(text.clone())])
            }
            _ => Constant::Str(unparse(self.tree, value)),
        }
    }

    fn annotations_dict(&mut self, entries: &[(String, ExprId)]) -> Operand {
        let (leading, rest) = entries.split_at(entries.len().min(MAX_OPERANDS));
        let mut args = vec![self.annotation_texts(entries)];
        args.extend(leading.iter().map(|&(_, value)| self.expression(value)));
        let dict = self.code.call(&language::NEW_ANNOTATIONS, &args);
        rest.iter().for_each(|entry| self.insert_annotation(dict, entry));
        dict
    }

    fn executed_annotations(&mut self, entries: &[(String, ExprId)], executed: Operand) -> Operand {
        let dict = self.code.call(&core::NEW_DICT, &[]);
        for (index, entry) in entries.iter().enumerate() {
            let (next, index) = (self.code.block(), self.code.constant(Constant::int(index)));
            let has_run = self.code.call(&core::CONTAINS, &[index, executed]);
            self.jump_if(has_run, false, next);
            self.insert_annotation(dict, entry);
            self.code.fall_into(next);
        }
        dict
    }

    fn insert_annotation(&mut self, dict: Operand, (name, value): &(String, ExprId)) {
        let args = [dict, self.text(name), self.expression(*value)];
        self.code.run(&core::DICT_INSERT, &args);
    }
}
