//! The lengths and items of lists, tuples, deques and text.

use crate::facts::Hint;
use crate::ir::exits::Exact;
use crate::ir::primitives::{Fails, Primitive, fast as p};
use crate::ir::*;
use crate::specialize::engine::{Engine, Kind, Ownership, Value, ValueId};

pub fn is_index(engine: &Engine, id: ValueId) -> bool {
    matches!(engine.expected_number(id), Some(Kind::Int | Kind::UInt | Kind::Real | Kind::Bool))
}

pub fn length(engine: &mut Engine, id: ValueId, class: Exact) -> Operand {
    match engine[id].kind {
        Kind::Tuple => Operand::Int(engine[id].parts.len() as i64),
        Kind::Char => Operand::Int(1),
        _ => {
            let object = engine.as_exact(id, class);
            let primitive = match class {
                Exact::Str => &p::TEXT_LENGTH,
                Exact::Dict => &p::DICT_LENGTH,
                Exact::Set => &p::SET_LENGTH,
                _ => &p::SEQUENCE_LENGTH,
            };
            engine.compute(primitive, &[object])
        }
    }
}

/// The item at an index that is known to be in range.
pub fn item_at(engine: &mut Engine, sequence: ValueId, class: Exact, index: Operand) -> ValueId {
    let (object, hint) = (engine.object(sequence), engine[sequence].hint.item(engine.summary()));
    let mut load = |primitive: &'static Primitive| match primitive.fails {
        Fails::Never => engine.compute(primitive, &[object, index]),
        _ => engine.guard_against_threads(primitive, &[object, index]),
    };
    let value = match class {
        Exact::List => Value::object(Ownership::Borrowed(load(&p::LIST_ITEM)), None, hint),
        Exact::Tuple => Value::object(Ownership::Borrowed(load(&p::TUPLE_ITEM)), None, hint),
        Exact::Sequence => Value::object(Ownership::Borrowed(load(&p::SEQUENCE_ITEM)), None, hint),
        Exact::Str => Value::unboxed(Kind::Char, &[load(&p::TEXT_ITEM)]),
        Exact::Bytes => Value::unboxed(Kind::Int, &[load(&p::BYTES_ITEM)]),
        _ => Value::unboxed(Kind::Int, &[load(&p::BYTEARRAY_ITEM)]),
    };
    engine.add(value)
}

pub fn checked_index(engine: &mut Engine, sequence: ValueId, class: Exact, index: ValueId) -> Operand {
    let (length, index) = (length(engine, sequence, class), engine.as_int(index));
    engine.guard(&p::INDEX, &[index, length])
}

pub fn list_append(engine: &mut Engine, list: ValueId, item: ValueId) -> ValueId {
    let (list, _) = (engine.object(list), engine.object(item));
    engine.guard(&p::LIST_RESERVE, &[list]);
    let item = engine.transfer(item, engine.depth() == 0 && engine.dies_here(item, engine.handler()));
    engine.compute(&p::LIST_PUSH, &[list, item]);
    engine.nothing()
}

pub fn deque_append(engine: &mut Engine, deque: ValueId, end: Operand, item: ValueId) -> ValueId {
    let (deque, _) = (engine.as_exact(deque, Exact::Deque), engine.object(item));
    engine.guard(&p::DEQUE_RESERVE, &[deque, end]);
    let item = engine.transfer(item, engine.depth() == 0 && engine.dies_here(item, engine.handler()));
    let dropped = engine.compute(&p::DEQUE_PUSH, &[deque, end, item]);
    // The sweep releases it, and knows what that may run.
    engine.add(Value::object(Ownership::Nullable(dropped), None, Hint::Unknown));
    engine.nothing()
}
