//! Lookups whose failure goes to a quiet handler, and so makes no exception; see `runtime/fast/misses.c`.

use super::keys::{find, is_plain_key};
use crate::facts::Hint;
use crate::ir::exits::Exact;
use crate::ir::primitives::{Meaning, fast as p};
use crate::ir::*;
use crate::specialize::analysis::{MISSES, QuietHandler, quiet_handler};
use crate::specialize::engine::{Engine, Kind, Ownership, Value, ValueId};

/// A clause may name these beside the errors of failed lookups.
const OTHER_ERRORS: [&str; 2] = ["TypeError", "ValueError"];

/// `None` if the op is no such lookup, or its usual rule is better.
pub fn look_up(engine: &mut Engine, call: &Call, args: &[ValueId]) -> Option<ValueId> {
    let handler = quiet_handler(engine.function(), call).filter(|_| engine.depth() == 0)?;
    let is_standard = |name: &&str| {
        (MISSES.contains(name) || OTHER_ERRORS.contains(name))
            && engine.hints().global(engine.id(), name) == Hint::Library((*name).into())
    };
    handler.names.iter().all(is_standard).then_some(())?;
    let catches =
        |errors: &[&str]| handler.names.iter().any(|name| *name == "Exception" || errors.contains(name));
    let (keys, indices) = (catches(&["KeyError", "LookupError"]), catches(&["IndexError", "LookupError"]));
    let class = engine.expected_class(args[0]);
    let (primitive, operands) = match call.primitive.meaning {
        Meaning::GetItem if keys && class == Some(Exact::Dict) && is_plain_key(engine, args[1]) => {
            assume_standard(engine, &handler);
            let place = find(engine, args[0], args[1])?;
            let is_there = engine.compute(&p::IS_FILLED, &[place]);
            let missing = engine.fork(is_there);
            engine.divert(missing, handler.body);
            let object = engine.compute(&p::FILLED_PLACE, &[place]);
            return Some(engine.add(Value::object(Ownership::Borrowed(object), None, Hint::Unknown)));
        }
        Meaning::GetItem
            if (keys || indices)
                && matches!(class, None | Some(Exact::Dict))
                && engine.class_of(args[0]).is_none() =>
        {
            let objects = [args[0], args[1]].map(|id| engine.object(id));
            (&p::ITEM_OR_MISS, [objects, [keys, indices].map(|flag| Operand::Int(flag.into()))].concat())
        }
        Meaning::GetAttr
            if catches(&["AttributeError"]) && !matches!(engine[args[0]].kind, Kind::Instance(..)) =>
        {
            (&p::ATTRIBUTE_OR_MISS, vec![engine.object(args[0]), call.args[1]])
        }
        Meaning::Call
            if catches(&["StopIteration"])
                && engine[args[0]].kind == Kind::Library("next".into())
                && matches!(call.args[..], [_, Operand::Null, _]) =>
        {
            (&p::NEXT_OR_MISS, vec![engine.object(args[2])])
        }
        Meaning::Call
            if catches(&["AttributeError"])
                && engine[args[0]].kind == Kind::Library("getattr".into())
                && matches!(call.args[..], [_, Operand::Null, _, _]) =>
        {
            (&p::GETATTR_OR_MISS, [args[0], args[2], args[3]].map(|id| engine.object(id)).to_vec())
        }
        _ => return None,
    };
    assume_standard(engine, &handler);
    let result = engine.apply(call, primitive, &operands);
    let value = engine.add(Value::object(Ownership::Owned(result), None, Hint::Unknown));
    let is_there = engine.compute(&p::IS_NO_MISS, &[result]);
    let missing = engine.fork(is_there);
    engine.divert(missing, handler.body);
    Some(value)
}

fn assume_standard(engine: &mut Engine, handler: &QuietHandler) {
    for name in &handler.names {
        engine.assume(&p::ASSUMED_OBJECT, format!("l {name} {name}"), None);
    }
}
