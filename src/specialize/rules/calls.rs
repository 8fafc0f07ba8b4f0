//! Sends a call to the rule for its kind of callee.

use super::builtins::call_library;
use super::globals::identify;
use super::instances::{call_class, construct};
use super::methods::fork_on_method;
use super::native_calls::{borrow_arguments, call_function, call_native};
use crate::facts::Hint;
use crate::ir::primitives::fast::MOST_WORDS;
use crate::ir::primitives::{Meaning, fast as p};
use crate::ir::*;
use crate::library::{self, Container, Rule};
use crate::specialize::engine::{Candidates, Engine, Kind, Ownership, ValueId};
use crate::specialize::notes::{Refusal, Ruling};

pub fn call_object(engine: &mut Engine, call: &Call, args: &[ValueId]) -> Ruling<ValueId> {
    let (callee, keywords) = (args[0], engine.function().keyword_names(call.args[1]));
    let mut args = &args[2..];
    if call.primitive.meaning == Meaning::CallMethod {
        match engine[args[0]].ownership {
            _ if engine[args[0]].kind == Kind::Null => args = &args[1..],
            Ownership::Nullable(_) => return Err(Refusal::UnknownCallee),
            _ => {}
        }
    }
    identify(engine, callee);
    if matches!(engine[callee].kind, Kind::Function(_) | Kind::Entry(_))
        || matches!(engine[callee].hint, Hint::Class(_))
    {
        args.iter().for_each(|&arg| engine.expect_object(arg));
    }
    let is_shortcut = |name: &str| {
        library::rules(name, args.len()).any(|row| matches!(row.rule, Rule::Shortcut(_) | Rule::Cast))
    };
    match (engine[callee].kind.clone(), engine[callee].hint.present().clone()) {
        (Kind::Function(function), _) => {
            call_function(engine, call, callee, function, args.to_vec(), &keywords)
        }
        (_, Hint::Class(class)) => construct(engine, class, callee, args, &keywords)
            .or_else(|refusal| call_class(engine, call, class, callee, args, &keywords).ok_or(refusal)),
        _ if !keywords.is_empty() => Err(Refusal::Keywords),
        (Kind::Library(name), _) => call_library(engine, call, &name, args),
        (_, Hint::Library(name)) if is_shortcut(&name) => call_library(engine, call, &name, args),
        (Kind::Method(class, name), _) => {
            call_library(engine, call, &format!("{}.{name}", class.name()), args)
        }
        (Kind::Entry(Candidates { likely, rebound }), _) => {
            let outlives =
                |index: usize| rebound >> index & 1 == 1 && engine.would_outlive_parameter(args[index]);
            if (0..args.len()).any(outlives) {
                return Err(Refusal::DelaysFinalizer);
            }
            Ok(dispatch(engine, call, callee, args, &likely))
        }
        (_, Hint::Library(name)) if !name.contains('.') => Err(Refusal::NoRule),
        _ => call_unknown(engine, call, callee, args),
    }
}

/// Calls anything through the entry that the runtime picks for it.
fn call_unknown(engine: &mut Engine, call: &Call, callee: ValueId, args: &[ValueId]) -> Ruling<ValueId> {
    let has_numbers = matches!(engine[callee].hint, Hint::Function(_) | Hint::Several(_))
        || args.iter().any(|&arg| engine[arg].hint.is_number())
        || engine.result_hint(call).is_number();
    if args.len() > MOST_WORDS || !has_numbers {
        return Err(Refusal::UnknownCallee);
    }
    if args.iter().any(|&arg| engine.would_outlive_parameter(arg)) {
        return Err(Refusal::DelaysFinalizer);
    }
    let (object, words) = (engine.object(callee), borrow_arguments(engine, call, args, None));
    let entry = engine.compute(&p::ENTRY_OF, &[object, Operand::Int(args.len() as i64)]);
    Ok(call_native(engine, call, entry, callee, words, true))
}

/// Calls a method through its entry, unless it is one of `likely`, which are tiny and are inlined.
fn dispatch(
    engine: &mut Engine,
    call: &Call,
    method: ValueId,
    args: &[ValueId],
    likely: &[FuncId],
) -> ValueId {
    let (at, hint) = (engine.position(), engine.result_hint(call));
    let can_inline = engine.depth() == 0 && hint.container() != Some(Container::Record);
    let (mut paths, before) = (Vec::new(), engine.path());
    for &id in likely.iter().filter(|_| can_inline) {
        let mut otherwise = None;
        let result = engine.attempt(|engine| {
            otherwise = Some(fork_on_method(engine, method, id, *args.first()?));
            engine.inline(method, id, args)
        });
        if let Some((result, otherwise)) = result.zip(otherwise) {
            engine.finish_path(call, result, &hint);
            paths.push(engine.switch_to(otherwise));
            engine.move_to(at.block, at.index);
        }
    }
    let words = borrow_arguments(engine, call, args, None);
    let result = call_native(engine, call, engine[method].words[0], method, words, true);
    if paths.is_empty() {
        return result;
    }
    engine.finish_path(call, result, &hint);
    engine.join_dispatch(paths, &before)
}
