//! Calls of what the library has a rule for, once a guard has shown that the callee is that.

use super::classes::{class_object, is_plain_class};
use super::comparisons::{compare_numbers, truth};
use super::complex::{complex_magnitude, is_complex, new_complex};
use super::iteration::{entries, iterator_builtin, waits};
use super::keys::dict_get;
use super::operators::special_length;
use super::rows::accepts;
use super::sequences::{deque_append, length, list_append};
use super::text::char_code;
use crate::facts::Hint;
use crate::ir::exits::Exact;
use crate::ir::primitives::{Primitive, Returns, fast as p};
use crate::ir::*;
use crate::library::{self, Gives, Row, Rule, Takes};
use crate::specialize::engine::{Engine, Kind, Ownership, Value, ValueId};
use crate::specialize::notes::{Refusal, Ruling};

/// Each argument of `min` or `max` doubles the code.
const MOST_COMPARED: usize = 4;

/// `args` of a method starts with its receiver.
pub fn call_library(engine: &mut Engine, call: &Call, name: &str, args: &[ValueId]) -> Ruling<ValueId> {
    let mut rows = library::rules(name, args.len()).peekable();
    rows.peek().ok_or(Refusal::NoRule)?;
    let row = rows.find(|row| accepts(engine, row, args)).ok_or(Refusal::OperandTypes)?;
    apply(engine, call, row, args)
}

fn apply(engine: &mut Engine, call: &Call, row: &Row, args: &[ValueId]) -> Ruling<ValueId> {
    if matches!(row.rule, Rule::Float | Rule::Absolute) {
        engine.confirm_float(args[0]);
    }
    let number = args.first().and_then(|&first| engine.expected_number(first));
    let (kind, word) = match (row.rule, number) {
        (Rule::Primitive(primitive), _) => {
            return Ok(call_primitive(engine, call, row, primitive, None, args));
        }
        (Rule::Shortcut(primitive), _) => {
            let callee = engine.read(call.args[0]);
            let callee = engine.object(callee);
            return Ok(call_primitive(engine, call, row, primitive, Some(callee), args));
        }
        (Rule::Same | Rule::Int, Some(kind @ Kind::Int)) | (Rule::Float, Some(kind @ Kind::Float)) => {
            engine.unbox(args[0], kind);
            return Ok(args[0]);
        }
        (Rule::Int, Some(Kind::Bool)) => (Kind::Int, engine.as_int(args[0])),
        (Rule::Int, Some(Kind::Float | Kind::Real)) => {
            let value = engine.as_double(args[0]);
            (Kind::Int, engine.guard(&p::TRUNCATE, &[value]))
        }
        (Rule::Float, Some(Kind::Int | Kind::UInt | Kind::Bool)) => (Kind::Float, engine.as_double(args[0])),
        (Rule::Absolute, _) if is_complex(engine, args[0]) => {
            (Kind::Float, complex_magnitude(engine, args[0]))
        }
        (Rule::Absolute, Some(kind @ (Kind::Float | Kind::Real))) => {
            let value = engine.as_double(args[0]);
            let mut words = engine[args[0]].words.clone();
            words[0] = engine.compute(&p::ABSOLUTE_FLOAT, &[value]);
            return Ok(engine.add(Value::unboxed(kind, &words)));
        }
        (Rule::Same | Rule::Int | Rule::Float | Rule::Absolute, _) => return Err(Refusal::OperandTypes),
        (Rule::Cast, _) => {
            let callee = engine.read(call.args[0]);
            let (callee, site) = (engine.object(callee), engine.site(SiteKind::Builtin, "typing.cast"));
            engine.guard(&p::RETURNS_SECOND, &[callee, Operand::Site(site)]);
            return Ok(args[1]);
        }
        (Rule::Bool, _) => (Kind::Bool, truth(engine, args[0])?),
        (Rule::Complex, _) => return new_complex(engine, [args[0], args[1]]).ok_or(Refusal::OperandTypes),
        (Rule::DivMod, _) => {
            let operands = [args[0], args[1]].map(|id| engine.as_int(id));
            let results =
                [&p::FLOOR_DIVIDE_INT, &p::MODULO_INT].map(|primitive| engine.guard(primitive, &operands));
            let pair = results.map(|word| engine.add_unboxed(Kind::Int, word));
            return Ok(engine.add_record(&pair));
        }
        (Rule::EmptySet, _) => return Ok(engine.add_empty(Exact::Set)),
        (Rule::IsInstance, _) => (Kind::Bool, is_instance(engine, call, args[0], args[1])),
        (Rule::Length, _) => match engine.expected_class(args[0]).filter(|&class| class != Exact::NoneType) {
            Some(class) => (Kind::Int, length(engine, args[0], class)),
            None if let Some(length) = special_length(engine, args[0]) => return Ok(length),
            None => (Kind::Int, call_on_objects(engine, call, &p::ANY_LENGTH, args)),
        },
        (Rule::Ord, _) if let Some(code) = char_code(engine, args[0]) => (Kind::Int, code),
        (Rule::Ord, _) => {
            let text = engine.as_exact(args[0], Exact::Str);
            (Kind::Int, engine.guard(&p::ONLY_CHAR, &[text]))
        }
        (Rule::Type, _) => {
            engine[args[0]].ownership.object().ok_or(Refusal::OperandTypes)?;
            let class = class_object(engine, args[0]);
            return Ok(engine.add(Value::object(Ownership::Borrowed(class), None, Hint::Mixed)));
        }
        (Rule::Range | Rule::Enumerate | Rule::Zip | Rule::Reversed | Rule::View(_), _)
            if !engine.is_only_iterated(call) =>
        {
            return Err(Refusal::Escapes);
        }
        (Rule::Range | Rule::Enumerate | Rule::Zip | Rule::Reversed, _) => {
            return iterator_builtin(engine, row.rule, args).ok_or(Refusal::OperandTypes);
        }
        (Rule::View(_), _) if waits(engine, call) => return Err(Refusal::Escapes),
        (Rule::View(view), _) => return Ok(entries(engine, args[0], view)),
        (Rule::Sum, _) if engine[args[0]].hint.item(engine.summary()).is_number() => {
            let builtin = engine.read(call.args[0]);
            let word = call_on_objects(engine, call, &p::SUM, &[builtin, args[0]]);
            return Ok(engine.add_word(word, Hint::Unknown));
        }
        (Rule::Sum, _) => return Err(Refusal::OperandTypes),
        (Rule::StopsAt(truth), _) => {
            (Kind::Bool, call_on_objects(engine, call, if truth { &p::ANY } else { &p::ALL }, args))
        }
        (Rule::Extreme(relation), _) if (2..=MOST_COMPARED).contains(&args.len()) => {
            return extreme(engine, call, relation, args).ok_or(Refusal::OperandTypes);
        }
        (Rule::Append, _) => return Ok(list_append(engine, args[0], args[1])),
        (Rule::AppendAt(end), _) => return Ok(deque_append(engine, args[0], Operand::Symbol(end), args[1])),
        (Rule::DictGet, _) => return Ok(dict_get(engine, call, args)),
        (Rule::None | Rule::Super | Rule::Extreme(_) | Rule::Collect(_), _) => return Err(Refusal::NoRule),
    };
    Ok(engine.add_unboxed(kind, word))
}

/// Brings the arguments into the forms that the row names, and the result into the form that the primitive declares.
fn call_primitive(
    engine: &mut Engine,
    call: &Call,
    row: &Row,
    primitive: &'static Primitive,
    callee: Option<Operand>,
    args: &[ValueId],
) -> ValueId {
    let convert = |(takes, &id): (Takes, &ValueId)| match takes {
        Takes::Any | Takes::Identity | Takes::Operand | Takes::More => engine.object(id),
        Takes::Int | Takes::Index => engine.as_int(id),
        Takes::Float | Takes::Double => engine.as_double(id),
        Takes::Char => engine[id].words[0],
        Takes::Class(class) => engine.as_exact(id, class),
    };
    let converted = row.takes(args.len()).into_iter().flatten().zip(args).map(convert);
    let operands: Vec<Operand> = callee.into_iter().chain(converted).collect();
    let result = engine.apply(call, primitive, &operands);
    match (primitive.result, row.result) {
        (None, _) => engine.nothing(),
        (Some(Type::Flag), _) => engine.add_unboxed(Kind::Bool, result),
        (Some(Type::Float), _) => engine.add_unboxed(Kind::Float, result),
        (Some(Type::Int), Gives::Str) => engine.add_unboxed(Kind::Char, result),
        (Some(Type::Int), _) => engine.add_unboxed(Kind::Int, result),
        (Some(_), gives) => {
            let is_borrowed = primitive.returns == Returns::Borrowed;
            let ownership = if is_borrowed { Ownership::Borrowed(result) } else { Ownership::Owned(result) };
            let is_text = matches!(gives, Gives::Str);
            let hint = if is_text { Hint::Str } else { Hint::Unknown };
            engine.add(Value::object(ownership, is_text.then_some(Exact::Str), hint))
        }
    }
}

fn is_instance(engine: &mut Engine, call: &Call, value: ValueId, class: ValueId) -> Operand {
    if let Kind::Library(name) = &engine[class].kind
        && let Some(classes) = builtin_classes(&engine[value].kind)
        && library::is_class(name)
    {
        return Operand::Int(classes.contains(&&**name).into());
    }
    if !is_plain_class(&engine[class].hint) {
        return call_on_objects(engine, call, &p::IS_INSTANCE, &[value, class]);
    }
    if engine[class].kind == Kind::Tuple {
        // The tuple is never made.
        return engine[class].parts.clone().into_iter().fold(Operand::Int(0), |found, part| {
            let [object, class] = [value, part].map(|id| engine.object(id));
            engine.guard(&p::KNOWN_INSTANCE_UNLESS, &[found, object, class])
        });
    }
    let objects = [value, class].map(|id| engine.object(id));
    let flag = engine.guard(&p::KNOWN_INSTANCE, &objects);
    if let Hint::Class(class) = engine[class].hint {
        engine.note_class_test(flag, objects[0], Hint::Instance(class));
    }
    flag
}

/// The builtin classes of which a value is known to be an instance, but for `object`.
fn builtin_classes(kind: &Kind) -> Option<&'static [&'static str]> {
    Some(match (kind, kind.exact()) {
        (Kind::Bool, _) => &["bool", "int"],
        (Kind::Int | Kind::UInt, _) => &["int"],
        (Kind::Float, _) => &["float"],
        (_, Some(Exact::Str)) => &["str"],
        (_, Some(Exact::Tuple)) => &["tuple"],
        (_, Some(Exact::List)) => &["list"],
        (_, Some(Exact::Dict)) => &["dict"],
        (_, Some(Exact::NoneType)) => &[],
        _ => return None,
    })
}

fn call_on_objects(
    engine: &mut Engine,
    call: &Call,
    primitive: &'static Primitive,
    args: &[ValueId],
) -> Operand {
    let objects: Vec<Operand> = args.iter().map(|&arg| engine.object(arg)).collect();
    engine.apply(call, primitive, &objects)
}

/// `min` or `max`: an argument wins only if it stands in `relation` to the best before it.
fn extreme(engine: &mut Engine, call: &Call, relation: &'static str, args: &[ValueId]) -> Option<ValueId> {
    // Once the code has forked, no comparison may be refused.
    if args.len() > 2 {
        let kinds: Option<Vec<Kind>> = args.iter().map(|&arg| engine.expected_number(arg)).collect();
        args.iter().zip(kinds?).for_each(|(&arg, kind)| engine.unbox(arg, kind));
    }
    let mut outcomes = vec![(engine.path(), args[0])];
    for &next in &args[1..] {
        for (path, best) in std::mem::take(&mut outcomes) {
            engine.switch_to(path);
            let wins = compare_numbers(engine, relation, next, best)?;
            let loses = engine.fork(wins);
            outcomes.extend([(engine.path(), next), (loses, best)]);
        }
    }
    Some(engine.choose(call, outcomes))
}
