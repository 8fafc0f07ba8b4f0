//! Type parameters and the `type` statement. Bounds, defaults and aliases are evaluated on demand.

use super::*;
use crate::syntax::tree::{Name, TypeParam, TypeParamKind};
use crate::syntax::unparse;

impl Lowerer<'_> {
    /// Lowers `define` where the type parameters are visible. It is given their tuple, if there are any.
    pub(super) fn generic(
        &mut self,
        parameters: &[TypeParam],
        span: Span,
        define: impl FnOnce(&mut Self, Option<Operand>) -> Operand,
    ) -> Operand {
        if parameters.is_empty() {
            return define(self, None);
        }
        self.inlined(self.scopes.child(self.scope, ScopeKind::TypeParams, span), |this| {
            let objects: Vec<Operand> =
                parameters.iter().map(|parameter| this.type_parameter(parameter)).collect();
            let tuple = this.code.call(&core::NEW_TUPLE, &objects);
            define(this, Some(tuple))
        })
    }

    fn type_parameter(&mut self, parameter: &TypeParam) -> Operand {
        let name = &parameter.name.text;
        let kind = match (parameter.kind, parameter.bound.map(|bound| self.kind(bound))) {
            (TypeParamKind::TypeVar, None) => "OPH_TYPE_VAR",
            (TypeParamKind::TypeVar, Some(ExprKind::Tuple(_))) => "OPH_CONSTRAINED_TYPE_VAR",
            (TypeParamKind::TypeVar, Some(_)) => "OPH_BOUNDED_TYPE_VAR",
            (TypeParamKind::TypeVarTuple, _) => "OPH_TYPE_VAR_TUPLE",
            (TypeParamKind::ParamSpec, _) => "OPH_PARAM_SPEC",
        };
        let [bound, default] = [parameter.bound, parameter.default]
            .map(|value| value.map_or(Operand::Null, |value| self.lazy_value(name, value)));
        let args = [Operand::Symbol(kind), self.text(name), bound, default];
        let object = self.code.call(&language::NEW_TYPE_PARAMETER, &args);
        self.store_name(name, object);
        object
    }

    pub(super) fn type_alias(&mut self, name: &Name, parameters: &[TypeParam], value: ExprId, span: Span) {
        let alias = self.generic(parameters, span, |this, type_params| {
            let evaluate = this.lazy_value(&name.text, value);
            this.code.call(&language::NEW_TYPE_ALIAS, &[evaluate, type_params.unwrap_or(Operand::Null)])
        });
        self.store_name(&name.text, alias);
    }

    /// A function that evaluates `value`. From 3.14 it may be given a format, as `__annotate__` is.
    fn lazy_value(&mut self, name: &str, value: ExprId) -> Operand {
        let mut heading = self.heading(ScopeKind::LazyValue, name, 1, self.tree[value].span);
        heading.signature.positional_only = 1;
        let function = self.nested_function(heading, |inner| {
            let text = match inner.fold(value) {
                Some(Constant::Str(text)) => text,
                _ => unparse(inner.tree, value),
            };
            let text = inner.code.constant(Constant::Str(text));
            inner.answer_other_formats(text, Operand::Null);
            let value = inner.expression(value);
            inner.code.end(Control::Return(value));
        });
        let value_format = self.code.constant(Constant::Tuple(vec![Constant::int(1)]));
        self.define(function, vec![("OPH_DEFAULTS", value_format)])
    }
}
