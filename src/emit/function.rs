//! All the C of one function: its statics, its bodies and its spec.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::Context;
use super::body::BodyEmitter;
use super::names::Names;
use super::threads::needs_gil;
use crate::ir::*;
use crate::render::templates::{GAP, render_around};
use crate::render::text::{comment, string_literal};

pub fn emit_function(context: &Context, id: FuncId) -> String {
    let function = &context.module.functions[id];
    let table = &context.lines[id];
    let mut names = Names::new(context, id);
    let bodies = [&function.body].into_iter().chain(function.fast.iter().map(|fast| &fast.body));
    let bodies: Vec<String> = bodies.map(|body| BodyEmitter::new(&mut names, body).emit()).collect();
    let fast = function.fast.as_ref().map(|fast| describe_fast(&mut names, id, fast));
    let (keyword, title) = match function.kind {
        FunctionKind::Module => ("module", context.unit.name),
        FunctionKind::Class => ("class", function.qualname.as_str()),
        _ => ("def", function.qualname.as_str()),
    };
    let symbols = |ids: &mut dyn Iterator<Item = &FuncId>| {
        ids.map(|&id| context.symbols[id].clone()).collect::<Vec<_>>()
    };
    let values = context! {
        keyword,
        title => comment(title),
        symbol => context.symbols[id].as_str(),
        kind => kind_name(function.kind),
        mentioned => symbols(&mut names.mentioned.iter()),
        children => symbols(&mut table.children.iter()),
        lines => Serde(table.entries.chunks(12).collect::<Vec<_>>()),
        marks => Serde(table.marks.chunks(16).collect::<Vec<_>>()),
        counts => Serde(counts(function, table.entries.len(), context.columns[id])),
        text => names.statics.rows(),
        members => names.statics.members,
        sites => function.tracing.map(|tracing| tracing.sites),
        holds_annotations => function.name == "__annotate__",
        digest => function.digest.map(|digest| format!("{digest:#018x}")),
        fast,
        body => GAP,
    };
    render_around("function.c.j2", values, &bodies)
}

fn describe_fast(names: &mut Names, own: FuncId, fast: &Fast) -> Value {
    let context = names.context;
    names.mentioned.extend(&fast.assumed_functions);
    let prototype = |&id: &FuncId| (&context.symbols[id], context.module.functions[id].signature.count());
    // Functions are defined in order. On aarch64, gcc warns if a body that has options of its own is declared again.
    let undefined = names.called.iter().filter(|&&id| id > own);
    context! {
        body => GAP,
        needs_gil => needs_gil(names.function.kind, &fast.body),
        parameters => names.function.signature.count(),
        is_native => !names.function.kind.can_suspend(),
        prototypes => Serde(undefined.map(prototype).collect::<Vec<_>>()),
        sites => std::mem::take(&mut names.statics.fast_sites),
        assumptions => fast.assumptions.iter().map(|row| string_literal(format!("{row};").as_bytes())).collect::<Vec<_>>(),
        functions => fast.assumed_functions.iter().map(|&id| context.symbols[id].clone()).collect::<Vec<_>>(),
        rebound => fast.rebound,
        homes => (!fast.home_descriptions.is_empty()).then(|| string_literal(fast.home_descriptions.as_bytes())),
    }
}

fn kind_name(kind: FunctionKind) -> &'static str {
    match kind {
        FunctionKind::Module => "MODULE",
        FunctionKind::Class => "CLASS",
        FunctionKind::Plain => "PLAIN",
        FunctionKind::Generator => "GENERATOR",
        FunctionKind::Coroutine => "COROUTINE",
        FunctionKind::AsyncGenerator => "ASYNC_GENERATOR",
    }
}

/// The numeric fields of the spec that are not zero.
fn counts(function: &Function, entry_count: usize, column: u32) -> Vec<(&'static str, u32)> {
    let signature = function.signature;
    let of_kind = |kind| function.locals.values().filter(|local| local.kind == kind).count() as u32;
    let local_count = function.locals.len() as u32;
    let all = [
        ("entry_count", entry_count as u32),
        ("positional", signature.positional),
        ("positional_only", signature.positional_only),
        ("keyword_only", signature.keyword_only),
        ("star", signature.star.into()),
        ("double_star", signature.double_star.into()),
        ("named_count", local_count - of_kind(LocalKind::Hidden)),
        ("free_count", of_kind(LocalKind::Free)),
        ("slot_count", local_count + function.spills.objects),
        ("word_count", function.spills.words + function.home_words()),
        ("home_count", function.home_words()),
        ("guards_a_yield", function.spills.guards_a_yield.into()),
        ("code_flags", function.code_flags),
        ("column", column),
    ];
    all.into_iter().filter(|&(_, count)| count != 0).collect()
}
