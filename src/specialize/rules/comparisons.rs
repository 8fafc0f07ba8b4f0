//! Comparisons, identity and truth, as flags.

use super::classes::compares_by_identity;
use super::numbers::{as_exact_double, as_uint, operand_kinds};
use super::text::compare_text;
use crate::facts::Hint;
use crate::ir::exits::Exact;
use crate::ir::primitives::{core, fast as p};
use crate::ir::*;
use crate::library::Container;
use crate::specialize::engine::{Engine, Kind, ValueId};
use crate::specialize::notes::{Refusal, Ruling};

pub fn compare(engine: &mut Engine, call: &Call, args: &[ValueId]) -> Ruling<Operand> {
    let relation = match call.args[2] {
        Operand::Symbol("Py_LT") => "<",
        Operand::Symbol("Py_LE") => "<=",
        Operand::Symbol("Py_EQ") => "==",
        Operand::Symbol("Py_NE") => "!=",
        Operand::Symbol("Py_GT") => ">",
        _ => ">=",
    };
    // None can be equal or unequal to anything.
    let is_equality = matches!(relation, "==" | "!=");
    if is_equality && args[..2].iter().all(|&id| compares_by_identity(engine, &engine[id].hint)) {
        let objects = [args[0], args[1]].map(|id| engine.object(id));
        let is_same = engine.guard(&p::SAME_INSTANCE, &objects);
        return Ok(if relation == "==" { is_same } else { not(engine, is_same) });
    }
    let may_be_none = |&id: &ValueId| {
        matches!(engine[id].hint, Hint::Optional(_) | Hint::Unknown) && engine[id].kind.exact().is_none()
    };
    if is_equality && args[..2].iter().any(may_be_none) {
        return Err(Refusal::OperandTypes);
    }
    compare_text(engine, relation, args[0], args[1])
        .or_else(|| compare_tuples(engine, relation, args[0], args[1]))
        .or_else(|| compare_int_enums(engine, relation, [args[0], args[1]]))
        .or_else(|| compare_numbers(engine, relation, args[0], args[1]))
        .ok_or(Refusal::OperandTypes)
}

/// Two tuples of ints that are not allocated, and have one length.
fn compare_tuples(
    engine: &mut Engine,
    relation: &'static str,
    left: ValueId,
    right: ValueId,
) -> Option<Operand> {
    let holds_ints = |id: ValueId| {
        engine[id].kind == Kind::Tuple
            && engine[id].parts.iter().all(|&part| engine.expected_number(part) == Some(Kind::Int))
    };
    if !holds_ints(left) || !holds_ints(right) || engine[left].parts.len() != engine[right].parts.len() {
        return None;
    }
    let pairs: Vec<_> = engine[left].parts.iter().copied().zip(engine[right].parts.clone()).collect();
    // From the last pair to the first, each overrules the later ones unless its items are equal.
    let mut holds = Operand::Int(matches!(relation, "<=" | "==" | ">=").into());
    for &(a, b) in pairs.iter().rev() {
        let is_tie = compare_numbers(engine, "==", a, b)?;
        holds = engine.arithmetic(Type::Flag, is_tie, "&", holds);
        if relation != "==" {
            let decides =
                compare_numbers(engine, if relation == "!=" { relation } else { &relation[..1] }, a, b)?;
            holds = engine.arithmetic(Type::Flag, decides, "|", holds);
        }
    }
    Some(holds)
}

/// A member of an `IntEnum` against another, or against what is expected to be an int and may well be a member.
fn compare_int_enums(engine: &mut Engine, relation: &'static str, sides: [ValueId; 2]) -> Option<Operand> {
    let classes = &engine.summary().classes;
    let is_member = |&id: &ValueId| matches!(engine[id].hint, Hint::Instance(class) if classes[class].is_int_enum && !classes[class].members.contains_key("__eq__"));
    if !sides.iter().any(is_member)
        || !sides.iter().all(|id| is_member(id) || engine[*id].hint == Hint::Int)
        || sides[0] == sides[1]
    {
        return None;
    }
    let [a, b] = sides.map(|id| {
        match engine[id].ownership.object().filter(|_| engine[id].kind == Kind::Object(None)) {
            Some(object) => engine.guard(&p::COMPARED_INT, &[object]),
            None => engine.as_int(id),
        }
    });
    Some(engine.arithmetic(Type::Flag, a, relation, b))
}

pub fn compare_numbers(
    engine: &mut Engine,
    relation: &'static str,
    left: ValueId,
    right: ValueId,
) -> Option<Operand> {
    let [a, b] = match operand_kinds(engine, left, right)? {
        (Kind::UInt, other) | (other, Kind::UInt) if other.is_integral() => {
            [left, right].map(|id| as_uint(engine, id))
        }
        (a, b) if a.is_integral() && b.is_integral() => [left, right].map(|id| engine.as_int(id)),
        _ => [left, right].map(|id| as_exact_double(engine, id)),
    };
    // The C compiler warns of comparing a variable with itself.
    let b = match b.reg().filter(|_| a == b) {
        Some(reg) => engine.rename(reg),
        None => b,
    };
    Some(engine.arithmetic(Type::Flag, a, relation, b))
}

pub fn not(engine: &mut Engine, flag: Operand) -> Operand {
    match flag {
        Operand::Int(known) => Operand::Int((known == 0).into()),
        _ => engine.arithmetic(Type::Flag, flag, "==", Operand::Int(0)),
    }
}

pub fn truth(engine: &mut Engine, id: ValueId) -> Ruling<Operand> {
    let hint = engine[id].hint.clone();
    if let Some(kind) =
        if hint == Hint::Bool { Some(Kind::Bool) } else { Kind::of_hint(&hint).filter(|_| hint.is_number()) }
    {
        engine.unbox(id, kind);
    }
    engine.needs_whole(id);
    let summary = engine.summary();
    let decides_itself =
        |class| ["__bool__", "__len__"].iter().any(|name| !summary.candidates(class, name).is_empty());
    match (&engine[id].kind, hint.present()) {
        (Kind::Bool, _) => Ok(engine[id].words[0]),
        (Kind::Char | Kind::Tuple | Kind::Function(_) | Kind::Library(_), _) => Ok(Operand::Int(1)),
        (Kind::Object(Some(Exact::NoneType)), _) => Ok(Operand::Int(0)),
        (kind, _) if kind.is_number() => {
            Ok(engine.arithmetic(Type::Flag, engine[id].words[0], "!=", Operand::Int(0)))
        }
        (
            _,
            Hint::Unknown
            | Hint::None
            | Hint::Complex
            | Hint::Numberlike
            | Hint::AnyInstance
            | Hint::Mixed
            | Hint::Of(Container::Iterable | Container::Range | Container::View | Container::Mapping, _),
        ) => Err(Refusal::OperandTypes),
        (_, &Hint::Instance(class)) if decides_itself(class) || summary.has_custom_storage(class) => {
            Err(Refusal::OperandTypes)
        }
        (_, present) => {
            let primitive = match present {
                Hint::Instance(_) => &p::INSTANCE_TRUTH,
                Hint::Str => &p::TEXT_TRUTH,
                Hint::Of(Container::Deque, _) => &p::DEQUE_TRUTH,
                _ => &p::KNOWN_TRUTH,
            };
            let object = engine.object(id);
            Ok(engine.guard(primitive, &[object]))
        }
    }
}

pub fn is(engine: &mut Engine, left: ValueId, right: ValueId) -> Operand {
    let is_none = |engine: &Engine, id: ValueId| {
        engine[id].kind == Kind::Object(Some(Exact::NoneType)) && engine[id].ownership.object().is_some()
    };
    for (one, other) in [(left, right), (right, left)] {
        let value = &engine[other];
        let is_unallocated = matches!(value.kind, Kind::Tuple | Kind::Empty(_) | Kind::Instance(..));
        match (&engine[one].kind, &value.kind) {
            _ if left == right || (is_none(engine, one) && is_none(engine, other)) => return Operand::Int(1),
            (Kind::Null, Kind::Null) => return Operand::Int(1),
            (Kind::Bool, Kind::Bool) if engine[one].words[0] != value.words[0] => {
                return engine.arithmetic(Type::Flag, engine[one].words[0], "==", engine[other].words[0]);
            }
            _ if is_unallocated => return Operand::Int(0),
            (_, Kind::Word) if is_none(engine, one) => {
                return engine
                    .compute(&p::WORD_IS_NONE, &[value.ownership.operand().unwrap_or(Operand::Int(0))]);
            }
            (_, kind)
                if is_none(engine, one) && !matches!(kind, Kind::Object(None | Some(Exact::NoneType))) =>
            {
                return Operand::Int(0);
            }
            _ => {}
        }
    }
    let objects = [left, right].map(|id| engine.object(id));
    engine.compute(&core::IS, &objects)
}
