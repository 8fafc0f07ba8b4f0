//! Calls of functions that are known: inlined where the callee is small and plain, else through its native entry.

use crate::facts::{Hint, Place};
use crate::ir::primitives::fast::MOST_WORDS;
use crate::ir::primitives::{Meaning, fast as p};
use crate::ir::*;
use crate::library::Container;
use crate::specialize::analysis::{Position, Slot, raises_for};
use crate::specialize::engine::{Engine, Ownership, Value, ValueId, may_return_items};
use crate::specialize::notes::{Refusal, Ruling};

/// The argument for each parameter, or `None` where it has none; nothing if the call is at fault.
pub fn match_arguments(
    parameters: &[&str],
    positional: usize,
    positional_only: usize,
    args: &[ValueId],
    keywords: &[&str],
) -> Option<Vec<Option<ValueId>>> {
    let (unnamed, named) = args.split_at(args.len() - keywords.len());
    let mut given: Vec<Option<ValueId>> =
        (0..parameters.len()).map(|index| unnamed.get(index).copied()).collect();
    for (keyword, &value) in keywords.iter().zip(named) {
        let index =
            parameters.iter().position(|name| name == keyword).filter(|&index| index >= positional_only)?;
        if given[index].replace(value).is_some() {
            return None;
        }
    }
    (unnamed.len() <= positional).then_some(given)
}

/// Calls a function whose identity is guarded.
pub fn call_function(
    engine: &mut Engine,
    call: &Call,
    function: ValueId,
    id: FuncId,
    args: Vec<ValueId>,
    keywords: &[&str],
) -> Ruling<ValueId> {
    let callee = &engine.module().functions[id];
    let usage = engine.usage_of(id);
    if callee.signature.count() > MOST_WORDS && !engine.may_inline(id) {
        return Err(Refusal::Arguments);
    }
    let args = arrange(engine, function, id, args, keywords).ok_or(Refusal::Arguments)?;
    if engine.may_inline(id)
        && !is_expected_to_raise(engine, call, callee)
        && let Some(result) = engine.attempt(|engine| engine.inline(function, id, &args))
    {
        return Ok(result);
    }
    if args.len() > MOST_WORDS {
        return Err(Refusal::Arguments);
    }
    let outlives = |(local, &arg): (LocalId, &ValueId)| {
        usage.is_none_or(|usage| usage.is_rebound(local)) && engine.would_outlive_parameter(arg)
    };
    if callee.locals.keys().zip(&args).any(outlives) {
        return Err(Refusal::DelaysFinalizer);
    }
    let call_it = |engine: &mut Engine| {
        let words = borrow_arguments(engine, call, &args, Some(id));
        if !engine.is_neighbour(id) {
            return call_native(engine, call, Operand::Native(id), function, words, may_return_items(callee));
        }
        let object = engine.object(function);
        let entry = engine.compute(&p::ENTRY_FOR_PARAMETERS, &[object, Operand::Int(words.len() as i64)]);
        call_native(engine, call, entry, function, words, true)
    };
    Ok(match engine.may_inline_early_returns(id) {
        true => engine.inline_early_returns(call, (function, id), &args, call_it),
        false => call_it(engine),
    })
}

/// Inlined, such a callee could raise only by leaving the fast body.
fn is_expected_to_raise(engine: &Engine, call: &Call, callee: &Function) -> bool {
    let Some(handler) = call.on_error.filter(|&id| engine.depth() == 0 && engine.usage().follows(id)) else {
        return false;
    };
    callee
        .body
        .order
        .iter()
        .any(|&id| raises_for(callee, &callee.body.blocks[id], engine.function(), handler))
}

pub fn parameter_names(function: &Function) -> Vec<&str> {
    function.locals.values().take(function.signature.count()).map(|local| local.name.as_str()).collect()
}

/// One value for each parameter, with the defaults that the function object has now.
pub fn arrange(
    engine: &mut Engine,
    function: ValueId,
    id: FuncId,
    args: Vec<ValueId>,
    keywords: &[&str],
) -> Option<Vec<ValueId>> {
    let callee = &engine.module().functions[id];
    let signature = callee.signature;
    let names = parameter_names(callee);
    let positional = signature.positional as usize;
    let given = match_arguments(&names, positional, signature.positional_only as usize, &args, keywords)?;
    if signature.star || signature.double_star {
        return None;
    }
    let complete = |(local, argument): (LocalId, Option<ValueId>)| {
        argument.unwrap_or_else(|| {
            let (object, index) = (engine.object(function), local.as_u32() as usize);
            let default = if index < positional {
                engine.guard(&p::DEFAULT, &[object, Operand::Int((positional - index) as i64)])
            } else {
                let name = engine.constant(Constant::str(names[index]));
                engine.guard(&p::KEYWORD_DEFAULT, &[object, name])
            };
            engine.add(Value::object(
                Ownership::Borrowed(default),
                None,
                engine.hints().at(Place::Local(id, local)),
            ))
        })
    };
    Some(callee.locals.keys().zip(given).map(complete).collect())
}

pub fn borrow_arguments(
    engine: &mut Engine,
    call: &Call,
    args: &[ValueId],
    callee: Option<FuncId>,
) -> Vec<Operand> {
    let lend = |(index, &arg): (usize, &ValueId)| {
        let local = LocalId::from_u32(index as u32);
        let wants_object =
            callee.is_some_and(|id| !engine.hints().at(Place::Local(id, local)).present().is_number());
        let usage = callee.filter(|&id| !engine.is_neighbour(id)).and_then(|id| engine.usage_of(id));
        let keeps = usage.is_none_or(|usage| engine[arg].kind.keeps_box(usage.demand(Slot::Local(local))));
        if wants_object || (keeps && args.iter().filter(|&&other| other == arg).count() > 1) {
            engine.object(arg);
        }
        if keeps { engine.borrow_to_keep(arg, call.on_error) } else { engine.borrow_word(arg) }
    };
    args.iter().enumerate().map(lend).collect()
}

/// `gives_items` says that the callee may return a tuple as its items.
pub fn call_native(
    engine: &mut Engine,
    call: &Call,
    entry: Operand,
    callee: ValueId,
    words: Vec<Operand>,
    gives_items: bool,
) -> ValueId {
    let function = engine.object(callee);
    let Some(raw) = engine.call_entry(entry, function, &words) else { return callee };
    let hint = engine.result_hint(call);
    let next = Position { index: engine.position().index + 1, ..engine.position() };
    if call.dest.is_none_or(|dest| !engine.usage().is_live(next, Slot::Reg(dest))) {
        engine.check(call, &p::DISCARD_RESULT, raw);
        return engine.nothing();
    }
    let unpacking = unpacking_of(engine, call, next).filter(|_| gives_items);
    let settles = gives_items && unpacking.is_none();
    let word = engine.check(call, if settles { &p::SETTLE_RESULT } else { &p::CHECK_RESULT }, raw);
    let result = engine.add_word(word, hint);
    let (Some(unpack), Some(dest)) = (unpacking, call.dest) else { return result };
    engine.bind(Slot::Reg(dest), result);
    engine.advance();
    take_tuple(engine, unpack, result);
    engine.advance();
    result
}

/// Binds the outputs of `unpack` to the items of a word that it is the last to use.
pub fn take_tuple(engine: &mut Engine, unpack: &Call, tuple: ValueId) {
    let word = engine[tuple].ownership.operand().unwrap_or(Operand::Int(0));
    let args = [word, Operand::Int(unpack.outputs.len() as i64)];
    let items = if engine[tuple].hint == Hint::Unknown {
        engine[tuple].ownership = Ownership::Nothing;
        engine.start_call(unpack);
        engine.apply(unpack, &p::TAKE_ITEMS, &args)
    } else {
        engine.guard(&p::TAKE_TUPLE, &args)
    };
    engine.commit();
    engine[tuple].ownership = Ownership::Nothing;
    for (index, &output) in unpack.outputs.iter().enumerate().rev() {
        let word = engine.compute(&p::TAKEN_ITEM, &[items, Operand::Int(index as i64)]);
        let item = engine.add_word(word, engine.hints().reg(engine.id(), output).clone());
        engine.bind(Slot::Reg(output), item);
    }
}

/// Whether a value that is unpacked is likely to be a tuple.
pub fn is_tuple_or_unknown(hint: &Hint) -> bool {
    *hint == Hint::Unknown || hint.container() == Some(Container::Record)
}

/// The op at `at`, if it unpacks the call's result, which should be a tuple, and is the only use of it.
pub fn unpacking_of<'f>(engine: &Engine<'f>, call: &Call, at: Position) -> Option<&'f Call> {
    let dest = call.dest.filter(|_| is_tuple_or_unknown(&engine.result_hint(call)))?;
    let Op::Call(next) = engine.function().body.blocks[at.block].ops.get(at.index)? else {
        return None;
    };
    let is_only_use = !engine.usage().is_live(Position { index: at.index + 1, ..at }, Slot::Reg(dest));
    let unpacks = next.primitive.meaning == Meaning::Unpack && next.args[0] == dest.into();
    (unpacks && is_only_use && next.outputs.len() <= MOST_WORDS).then_some(next)
}
