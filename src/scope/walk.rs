//! The parts of expressions, for the questions that treat most kinds alike.

use crate::syntax::tree::*;

/// The subexpressions that are evaluated in the scope of `kind` itself, in the order of evaluation.
pub fn operands(kind: &ExprKind) -> Vec<ExprId> {
    match kind {
        ExprKind::Literal(_) | ExprKind::Name(_) => Vec::new(),
        ExprKind::Attribute { value, .. }
        | ExprKind::Starred(value)
        | ExprKind::Unary { operand: value, .. }
        | ExprKind::Walrus { value, .. }
        | ExprKind::Await(value)
        | ExprKind::YieldFrom(value) => vec![*value],
        ExprKind::Yield(value) => value.iter().copied().collect(),
        ExprKind::Subscript { value: left, index: right } | ExprKind::Binary { left, right, .. } => {
            vec![*left, *right]
        }
        ExprKind::Slice { lower, upper, step } => [*lower, *upper, *step].into_iter().flatten().collect(),
        ExprKind::Call { callee, arguments } => std::iter::once(*callee).chain(values(arguments)).collect(),
        ExprKind::Logical { operands: items, .. }
        | ExprKind::Tuple(items)
        | ExprKind::List(items)
        | ExprKind::Set(items) => items.clone(),
        ExprKind::Compare { left, rest } => {
            std::iter::once(*left).chain(rest.iter().map(|&(_, right)| right)).collect()
        }
        ExprKind::Conditional { test, then, orelse } => vec![*test, *then, *orelse],
        ExprKind::Lambda { parameters, .. } => parameters.iter().filter_map(|each| each.default).collect(),
        ExprKind::Dict(entries) => {
            entries.iter().flat_map(|entry| entry.key.into_iter().chain([entry.value])).collect()
        }
        ExprKind::Comprehension(comprehension) => vec![comprehension.clauses[0].iter],
        ExprKind::FString(parts) | ExprKind::TString(parts) => fields(parts),
    }
}

pub fn values(arguments: &Arguments) -> impl Iterator<Item = ExprId> + '_ {
    arguments.positional.iter().copied().chain(arguments.keywords.iter().map(|keyword| keyword.value))
}

fn fields(parts: &[StringPart]) -> Vec<ExprId> {
    let mut found = Vec::new();
    for part in parts {
        if let StringPart::Field(field) = part {
            found.push(field.value);
            found.extend(field.format.iter().flat_map(|format| fields(format)));
        }
    }
    found
}

/// The keys and values of a function's `__annotations__`. Before 3.15 they are not `in_source_order`:
/// positional-only parameters follow the other positional ones.
pub fn annotations_of(function: &FunctionDef, in_source_order: bool) -> Vec<(&str, ExprId)> {
    let Parameters { positional_only, positional, star, keyword_only, double_star } = &function.parameters;
    let (first, second) =
        if in_source_order { (positional_only, positional) } else { (positional, positional_only) };
    let parameters = first.iter().chain(second).chain(star).chain(keyword_only).chain(double_star);
    let annotated = parameters.filter_map(|each| Some((each.name.text.as_str(), each.annotation?)));
    annotated.chain(function.returns.map(|returns| ("return", returns))).collect()
}

/// Whether an annotation means the same in a function of its own. Before 3.14 one may bind or suspend.
pub fn can_be_deferred(tree: &Module, annotation: ExprId) -> bool {
    match &tree[annotation].kind {
        ExprKind::Walrus { .. } | ExprKind::Await(_) | ExprKind::Yield(_) | ExprKind::YieldFrom(_) => false,
        kind => operands(kind).into_iter().all(|operand| can_be_deferred(tree, operand)),
    }
}
