//! Iterators that are never allocated: ranges, sequences, dicts, sets, and `enumerate` and `zip` of those.

use super::native_calls::unpacking_of;
use super::sequences::{item_at, length};
use crate::facts::Hint;
use crate::ir::exits::{Exact, View};
use crate::ir::primitives::fast as p;
use crate::ir::*;
use crate::library::{Container, Rule};
use crate::specialize::analysis::{Position, Slot};
use crate::specialize::engine::{Engine, Kind, Ownership, Path, Value, ValueId};

pub fn waits(engine: &Engine, call: &Call) -> bool {
    call.dest.is_some_and(|dest| engine.usage().waiting.contains(dest))
}

fn add_iterator(engine: &mut Engine, kind: Kind, words: &[Operand], parts: &[ValueId]) -> ValueId {
    engine.add(Value::with_parts(kind, words, parts, Hint::Mixed))
}

/// Whether a value is expected to be a `range` that has been allocated.
fn is_range(engine: &Engine, id: ValueId) -> bool {
    matches!(engine[id].kind, Kind::Object(None) | Kind::Word)
        && engine[id].hint.container() == Some(Container::Range)
}

fn can_iterate(engine: &Engine, id: ValueId) -> bool {
    engine[id].kind.is_iterator()
        || is_range(engine, id)
        || engine.expected_class(id).is_some_and(|class| !matches!(class, Exact::NoneType | Exact::Deque))
}

pub fn iterator(engine: &mut Engine, id: ValueId) -> Option<ValueId> {
    match engine.expected_class(id) {
        _ if engine[id].kind.is_iterator() => Some(id),
        _ if is_range(engine, id) => {
            let range = engine.object(id);
            let words = [0, 1, 2].map(|part| engine.guard(&p::RANGE_PART, &[range, Operand::Int(part)]));
            engine.guard(&p::IS_MODEST_RANGE, &words);
            Some(add_iterator(engine, Kind::Range, &words, &[]))
        }
        Some(Exact::Dict) => Some(entries(engine, id, View::Keys)),
        Some(Exact::Set) => Some(entries(engine, id, View::Members)),
        Some(class) if can_iterate(engine, id) => {
            let sequence = walked(engine, id, class);
            Some(add_iterator(engine, Kind::Items, &[Operand::Int(0)], &[sequence]))
        }
        _ => None,
    }
}

/// The value as a plain object of its class, which is all that an iterator can hold.
fn walked(engine: &mut Engine, id: ValueId, class: Exact) -> ValueId {
    engine.as_exact(id, class);
    (engine[id].kind, engine[id].words) = (Kind::Object(Some(class)), Vec::new());
    id
}

pub fn entries(engine: &mut Engine, table: ValueId, view: View) -> ValueId {
    let size = length(engine, table, if view == View::Members { Exact::Set } else { Exact::Dict });
    add_iterator(engine, Kind::Entries(view), &[Operand::Int(0), size, size], &[table])
}

/// A call of `range`, `enumerate`, `zip` or `reversed` whose result is only iterated.
pub fn iterator_builtin(engine: &mut Engine, rule: Rule, args: &[ValueId]) -> Option<ValueId> {
    let is_bound = |engine: &Engine, id: ValueId| {
        matches!(engine.expected_number(id), Some(Kind::Int | Kind::Real | Kind::Bool))
    };
    match (rule, args) {
        (Rule::Range, [_] | [_, _] | [_, _, _])
            if args.iter().all(|&arg| is_bound(engine, arg) || engine[arg].hint == Hint::Unknown) =>
        {
            let bounds: Vec<Operand> = args.iter().map(|&arg| engine.as_int(arg)).collect();
            let words = match bounds[..] {
                [stop] => [Operand::Int(0), stop, Operand::Int(1)],
                [start, stop] => [start, stop, Operand::Int(1)],
                _ => [bounds[0], bounds[1], bounds[2]],
            };
            engine.guard(&p::IS_MODEST_RANGE, &words);
            Some(add_iterator(engine, Kind::Range, &words, &[]))
        }
        (Rule::Enumerate, [source, start @ ..])
            if can_iterate(engine, *source)
                && start.len() < 2
                && start.iter().all(|&id| is_bound(engine, id)) =>
        {
            let first = start.first().map_or(Operand::Int(0), |&start| engine.as_int(start));
            engine.guard(&p::IS_MODEST_RANGE, &[first, first, Operand::Int(2)]);
            let inner = iterator(engine, *source)?;
            Some(add_iterator(engine, Kind::Enumerate, &[first], &[inner]))
        }
        (Rule::Zip, [_, ..]) if args.iter().all(|&arg| can_iterate(engine, arg)) => {
            let inner: Option<Vec<ValueId>> = args.iter().map(|&arg| iterator(engine, arg)).collect();
            Some(add_iterator(engine, Kind::Zip, &[], &inner?))
        }
        (Rule::Reversed, &[source])
            if engine[source].kind == Kind::Range && engine[source].words[2] == Operand::Int(1) =>
        {
            let [last, end] = [1, 0]
                .map(|index| engine.arithmetic(Type::Int, engine[source].words[index], "-", Operand::Int(1)));
            Some(add_iterator(engine, Kind::Range, &[last, end, Operand::Int(-1)], &[]))
        }
        (Rule::Reversed, &[source]) if engine.expected_class(source) == Some(Exact::List) => {
            let length = length(engine, source, Exact::List);
            let last = engine.arithmetic(Type::Int, length, "-", Operand::Int(1));
            Some(add_iterator(engine, Kind::Reversed, &[last], &[source]))
        }
        _ => None,
    }
}

/// Continues with the next item bound, and returns the paths where there is none.
pub fn next(engine: &mut Engine, call: &Call, iterator: ValueId, present: BlockId) -> Vec<Path> {
    let dest = call.dest.expect("an item is the result");
    let mut exhausted = Vec::new();
    let item = if engine[iterator].kind.is_iterator() {
        // Nothing moves until every part has an item, so a guard finds the iterator as it was.
        let mut moves = Vec::new();
        let item = peek(engine, iterator, &mut moves, &mut exhausted);
        for (id, index, word) in moves {
            engine[id].words[index] = word;
        }
        engine.note_gain(2);
        item
    } else {
        let object = engine.object(iterator);
        let Some((word, missing)) = engine.next_word(call, object) else { return exhausted };
        exhausted.push(missing);
        // A generator may spread a tuple, which only the very next op could take.
        let is_taken = unpacking_of(engine, call, Position { block: present, index: 0 }).is_some();
        let word = if is_taken { word } else { engine.check(call, &p::SETTLE_RESULT, word) };
        engine.add_word(word, Hint::Unknown)
    };
    if engine[item].hint == Hint::Unknown {
        engine[item].hint = engine.result_hint(call);
    }
    engine.bind(Slot::Reg(dest), item);
    exhausted
}

fn peek(
    engine: &mut Engine,
    id: ValueId,
    moves: &mut Vec<(ValueId, usize, Operand)>,
    exhausted: &mut Vec<Path>,
) -> ValueId {
    let Value { kind, words, parts, .. } = engine[id].clone();
    let step = match kind {
        Kind::Range => words[2],
        Kind::Reversed => Operand::Int(-1),
        _ => Operand::Int(1),
    };
    let item = match kind {
        Kind::Range => {
            let has_next = engine.compute(&p::RANGE_HAS_NEXT, &words);
            exhausted.push(engine.fork(has_next));
            engine.add_unboxed(Kind::Int, words[0])
        }
        Kind::Items | Kind::Reversed => {
            let class = engine[parts[0]].kind.exact().unwrap_or(Exact::List);
            let length = length(engine, parts[0], class);
            let has_next = engine.compute(&p::IS_WITHIN, &[words[0], length]);
            exhausted.push(engine.fork(has_next));
            item_at(engine, parts[0], class, words[0])
        }
        Kind::Entries(view) => return peek_entry(engine, id, view, moves, exhausted),
        Kind::Enumerate => {
            let pair = [engine.add_unboxed(Kind::Int, words[0]), peek(engine, parts[0], moves, exhausted)];
            engine.add_record(&pair)
        }
        _ => {
            let items: Vec<ValueId> =
                parts.iter().map(|&part| peek(engine, part, moves, exhausted)).collect();
            return engine.add_record(&items);
        }
    };
    moves.push((id, 0, engine.arithmetic(Type::Int, words[0], "+", step)));
    item
}

fn peek_entry(
    engine: &mut Engine,
    id: ValueId,
    view: View,
    moves: &mut Vec<(ValueId, usize, Operand)>,
    exhausted: &mut Vec<Path>,
) -> ValueId {
    let Value { words, parts, .. } = engine[id].clone();
    let table = engine.object(parts[0]);
    let at = match view {
        View::Members => engine.guard(&p::SET_SEEK, &[table, words[0], words[1]]),
        _ => engine.guard(&p::DICT_SEEK, &[table, words[0], words[1], words[2]]),
    };
    let has_next = engine.arithmetic(Type::Flag, at, ">=", Operand::Int(0));
    exhausted.push(engine.fork(has_next));
    moves.push((id, 0, engine.arithmetic(Type::Int, at, "+", Operand::Int(1))));
    moves.push((id, 2, engine.arithmetic(Type::Int, words[2], "-", Operand::Int(1))));
    let sides: &[usize] = match view {
        View::Keys | View::Members => &[0],
        View::Values => &[1],
        View::Items => &[0, 1],
    };
    let load = |&side: &usize| {
        let object = match view {
            View::Members => engine.compute(&p::SET_ENTRY, &[table, at]),
            _ => engine.compute(&p::DICT_ENTRY, &[table, at, Operand::Int(side as i64)]),
        };
        engine.add(Value::object(Ownership::Borrowed(object), None, engine[parts[0]].hint.part(side)))
    };
    let items: Vec<ValueId> = sides.iter().map(load).collect();
    if view == View::Items { engine.add_record(&items) } else { items[0] }
}
