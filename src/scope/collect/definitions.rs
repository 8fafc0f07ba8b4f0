//! Functions and classes, with the scopes of their annotations and type parameters.

use super::*;

impl<'a> Collector<'a> {
    pub(super) fn share_namespace(&mut self, minor: u8) {
        let since = &mut self.scope().shares_namespace_since;
        *since = Some(since.map_or(minor, |earlier| earlier.min(minor)));
    }

    pub(super) fn function(&mut self, function: &'a FunctionDef, span: Span) -> Result<(), Diagnostic> {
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

    pub(super) fn parameters(&mut self, parameters: &Parameters) {
        let Parameters { positional_only, positional, star, keyword_only, double_star } = parameters;
        for parameter in
            positional_only.iter().chain(positional).chain(keyword_only).chain(star).chain(double_star)
        {
            self.bind_parameter(&parameter.name.text);
        }
    }

    pub(super) fn class(&mut self, class: &'a ClassDef, span: Span) -> Result<(), Diagnostic> {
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
    pub(super) fn generic<T>(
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

    pub(super) fn lazy_value(&mut self, value: ExprId) {
        self.within(ScopeKind::LazyValue, self.tree[value].span, |this| {
            this.bind_parameter(FORMAT);
            this.expression(value);
        });
    }
}
