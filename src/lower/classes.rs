//! The `class` statement. Its body is a function that the runtime runs in the class's namespace.

use super::functions::Heading;
use super::*;
use crate::syntax::tree::ClassDef;

impl Lowerer<'_> {
    pub(super) fn class_definition(&mut self, class: &ClassDef, span: Span) {
        self.decorated(&class.decorators, &class.name.text, span, |this, first_line| {
            this.generic(&class.type_params, span, |this, type_params| {
                type_params.into_iter().for_each(|tuple| this.store_name(scope::TYPE_PARAMS, tuple));
                let heading = this.heading(ScopeKind::Class, &class.name.text, 0, span);
                let heading = Heading { kind: FunctionKind::Class, first_line, ..heading };
                let body = this.nested_function(heading, |inner| inner.class_body(class));
                let mut bases = this.tuple(&class.arguments.positional, span);
                if let Some(tuple) = type_params {
                    bases = this.code.call(&language::ADD_GENERIC_BASE, &[bases, tuple]);
                }
                let keywords = this.keyword_dict(Operand::Null, &class.arguments.keywords, span);
                this.at(span);
                this.code.call(&language::BUILD_CLASS, &[body, bases, keywords])
            })
        });
    }

    fn class_body(&mut self, class: &ClassDef) {
        let [class_cell, namespace_cell] = [scope::CLASS_CELL, scope::NAMESPACE_CELL].map(|name| {
            self.scopes.class_cell(self.scope, name).map_or(Operand::Null, |cell| self.slot(cell))
        });
        self.code.push(Op::Statement(self.code.line));
        let body = self.take_docstring(&class.body);
        let type_params =
            if class.type_params.is_empty() { Operand::Null } else { self.load_name(scope::TYPE_PARAMS) };
        let has_annotations = self.wants_annotations_dict();
        self.code.run(&language::BEGIN_CLASS, &[type_params, namespace_cell, has_annotations]);
        self.begin_annotations();
        self.mark_docstring(&class.body);
        self.statements(body);
        self.define_annotate("__annotate_func__");

        let scope = self.scope();
        let attributes =
            Constant::Tuple(scope.stored_attributes.iter().map(|name| Constant::str(name)).collect());
        let shared_since = Operand::Int(scope.shares_namespace_since.map_or(0, i64::from));
        let args = [self.code.constant(attributes), class_cell, namespace_cell, shared_since];
        let result = self.code.call(&language::END_CLASS, &args);
        self.code.end(Control::Return(result));
    }
}
