//! Finding the methods of instances.

use super::classes::{
    VALUES_MAY_HIDE, Wrapper, add_function, class_object, expect_member, guard_member, hiding, member_site,
    site_id,
};
use super::globals::{identify, library_member};
use super::rows::fits;
use crate::facts::{Hint, Member};
use crate::ir::exits::Exact;
use crate::ir::primitives::fast::MOST_WORDS;
use crate::ir::primitives::{core, fast as p};
use crate::ir::*;
use crate::library;
use crate::specialize::analysis::Slot;
use crate::specialize::engine::{Candidates, Engine, Kind, Ownership, Path, Value, ValueId};
use crate::specialize::notes::{Refusal, Ruling};

/// Limits on the methods that are inlined at a call that may reach several: their number, and the calls in each.
const MOST_DISPATCHED: usize = 8;
const LARGEST_DISPATCHED: usize = 5;

/// Continues where the method that was found for `receiver` is `expected`, and returns the other path.
/// Finding it may have shown where the receiver's fields are.
pub fn fork_on_method(engine: &mut Engine, method: ValueId, expected: FuncId, receiver: ValueId) -> Path {
    let summary = engine.summary();
    let owner = summary.functions[expected].owner.filter(|&owner| {
        summary.tells_its_methods(owner)
            && summary.classes[owner].body == engine.module().functions[expected].parent
            && engine[method].words[2] == VALUES_MAY_HIDE
    });
    let has_layout = owner.is_some_and(|_| engine.has_found(engine[method].words[1]));
    let spec = engine[method].words[1];
    let is_it = engine.compute(
        &p::IS_CACHE_OF,
        &[spec, engine.identity_of(expected), Operand::Int(owner.is_some().into())],
    );
    let otherwise = engine.fork(is_it);
    if has_layout {
        let ((site, _), object) =
            (engine.site_for_class(SiteKind::Field, owner, " fields"), engine.object(receiver));
        engine.recall(site, object, |engine| engine.compute(&p::VALUES_OF, &[object]));
    }
    otherwise
}

pub fn load_method(engine: &mut Engine, call: &Call, receiver: ValueId) -> Ruling<ValueId> {
    let name = engine.function().site_name(call.args[1]);
    let count = engine.usage().positional_arguments[call.dest.ok_or(Refusal::NoRule)?];
    let (method, bound_to) = match library_member(engine, receiver, name) {
        Some(member) => (member, engine.add(Value::unboxed(Kind::Null, &[]))),
        None if let Some(found) = wrapped_method(engine, receiver, name) => found,
        None if is_namespace(engine, receiver) && count.is_some() => {
            let hint = if let Hint::Library(owner) = &engine[receiver].hint {
                Hint::Library(format!("{owner}.{name}").into())
            } else {
                Hint::Unknown
            };
            engine.note_generic(call, &[receiver], Refusal::UnknownCallee);
            let owner = engine.object(receiver);
            let member = engine.apply(call, &p::MEMBER, &[owner, call.args[1]]);
            (
                engine.add(Value::object(Ownership::Owned(member), None, hint)),
                engine.add(Value::unboxed(Kind::Null, &[])),
            )
        }
        None => (find_method(engine, call, receiver, name, count).ok_or(Refusal::UnknownMember)?, receiver),
    };
    engine.bind(Slot::Reg(call.outputs[0]), bound_to);
    Ok(method)
}

/// A static method, a class method, or any function of a class that is named itself; and what it is bound to.
fn wrapped_method(engine: &mut Engine, receiver: ValueId, name: &str) -> Option<(ValueId, ValueId)> {
    let summary = engine.summary();
    let class = if let Hint::Class(class) = engine[receiver].hint { Some(class) } else { None };
    let members = match class {
        Some(class) => vec![summary.member(class, name)?],
        None => summary.candidates(engine.class_of(receiver)?, name),
    };
    let (expected, wrapper) = match members[..] {
        [Member::Method(id)] if class.is_some() => (id, Wrapper::Bare),
        [Member::Static(id)] => (id, Wrapper::Static),
        [Member::OfClass(id)] => (id, Wrapper::OfClass),
        _ => return None,
    };
    if engine.module().functions[expected].is_nested() || is_in_doubt(engine, expected) {
        return None;
    }
    let function = if class.is_some() {
        let (site, _) = engine.site_for_class(|_| SiteKind::Method(1), class, &format!(".{name} of itself"));
        let (object, name) = (engine.object(receiver), engine.constant(Constant::str(name)));
        let args = [object, Operand::Site(site), name, Operand::Function(expected), wrapper.symbol()];
        let function = engine.guard(&p::EXPECT_OF_CLASS, &args);
        add_function(engine, expected, function)
    } else {
        expect_member(engine, receiver, name, expected, wrapper)
    };
    let bound_to = match (wrapper, class) {
        (Wrapper::OfClass, Some(_)) => receiver,
        (Wrapper::OfClass, None) => {
            let class = class_object(engine, receiver);
            engine.add(Value::object(Ownership::Borrowed(class), None, Hint::Unknown))
        }
        _ => engine.add(Value::unboxed(Kind::Null, &[])),
    };
    Some((function, bound_to))
}

/// Whether a receiver appears to be a module or a class, whose functions take no `self`.
fn is_namespace(engine: &Engine, id: ValueId) -> bool {
    let Hint::Library(name) = &engine[id].hint else { return matches!(engine[id].hint, Hint::Class(_)) };
    let is_class = |last: &str| last.starts_with(char::is_uppercase) && last.contains(char::is_lowercase);
    name.trim_start_matches('.').rsplit_once('.').is_none_or(|(_, last)| is_class(last))
}

/// `count` is the number of arguments of the call that follows, if they are all positional.
fn find_method(
    engine: &mut Engine,
    call: &Call,
    receiver: ValueId,
    name: &str,
    count: Option<usize>,
) -> Option<ValueId> {
    let has_rule = |&class: &Exact| {
        let rows = count
            .into_iter()
            .flat_map(|count| library::rules(&format!("{}.{name}", class.name()), count + 1));
        rows.into_iter().any(|row| fits(engine, row.parameters[0], receiver))
    };
    if let Some(class) = engine.expected_class(receiver).filter(has_rule) {
        if engine[receiver].kind != Kind::Char {
            engine.as_exact(receiver, class);
        }
        return Some(
            engine.add(Value { hint: Hint::Mixed, ..Value::unboxed(Kind::Method(class, name.into()), &[]) }),
        );
    }
    let hints = engine.hints();
    let observed = call.dest.and_then(|dest| engine.observed().methods.get(&dest));
    let is_method = |&id: &FuncId| {
        engine.summary().functions[id].owner.is_some() && engine.module().functions[id].name == name
    };
    let members =
        match observed.filter(|seen| seen.iter().all(is_method) && engine.class_of(receiver).is_some()) {
            Some(seen) => seen.iter().copied().map(Member::Method).collect(),
            None => engine.members(receiver, name),
        };
    // Only functions that the module holds for good can be found without being counted.
    let is_lasting =
        |member: &Member| matches!(*member, Member::Method(id) if !engine.module().functions[id].is_nested());
    let are_methods = !members.is_empty()
        && members.iter().all(is_lasting)
        && hints.field(engine.id(), &engine[receiver].hint, name).is_none();
    let is_builtin = engine.expected_class(receiver).is_some();
    if !are_methods && (!is_builtin || matches!(name, "maketrans" | "fromhex" | "fromkeys")) {
        return None;
    }
    if let [Member::Method(only)] = members[..]
        && !is_in_doubt(engine, only)
        && !(engine.class_of(receiver).is_none() && engine.can_afford_side_path())
        && (engine.may_inline(only)
            || engine.may_inline_early_returns(only)
            || needs_arranging(&engine.module().functions[only], count))
    {
        return Some(expect_member(engine, receiver, name, only, Wrapper::Bare));
    }
    let count = count.map(|count| count + 1).filter(|&count| count <= MOST_WORDS)?;
    let tiny = |member: &Member| match *member {
        Member::Method(id)
            if engine.may_inline(id)
                && (members.len() == 1 || engine.usage_of(id)?.size <= LARGEST_DISPATCHED) =>
        {
            Some(id)
        }
        _ => None,
    };
    let likely: Vec<FuncId> = members.iter().filter_map(tiny).take(MOST_DISPATCHED).collect();
    let rebound = members.iter().fold(0, |all, member| match *member {
        Member::Method(id) => all | engine.usage_of(id).map_or(u32::MAX, |usage| usage.rebound as u32),
        _ => all,
    });
    Some(method_entry(engine, receiver, name, count, Candidates { likely, rebound }))
}

/// Any method, with its entry for a call with `count` words.
pub fn method_entry(
    engine: &mut Engine,
    receiver: ValueId,
    name: &str,
    count: usize,
    candidates: Candidates,
) -> ValueId {
    let site = member_site(engine, SiteKind::Method, receiver, name, &format!("/{count}"));
    let hiding = hiding(engine, receiver);
    let entry_found =
        guard_member(engine, &p::FIND_METHOD, receiver, site, &[Operand::Int(count as i64), hiding]);
    let [function, entry, spec] = [&p::CACHED_FUNCTION, &p::CACHED_ENTRY, &p::CACHED_SPEC]
        .map(|part| engine.compute(part, &[entry_found]));
    // For as long as this is remembered, what the cache says of the receiver's fields holds too.
    engine.recall(site_id(site), entry_found, |_| spec);
    engine.add(Value {
        ownership: Ownership::Stable(function),
        hint: Hint::Mixed,
        ..Value::unboxed(Kind::Entry(candidates), &[entry, spec, hiding])
    })
}

pub fn load_super_method(engine: &mut Engine, call: &Call, args: &[ValueId]) -> Ruling<ValueId> {
    let (summary, name) = (engine.summary(), engine.function().site_name(call.args[3]));
    identify(engine, args[0]);
    let is_named = *call.primitive == core::LOAD_NAMED_SUPER_METHOD;
    let owner = match engine[args[1]].hint {
        Hint::Class(class) if is_named => Some(class),
        _ => summary.functions[engine.id()].owner.filter(|_| !is_named),
    };
    let owner = owner
        .filter(|_| engine[args[0]].kind == Kind::Library("super".into()))
        .ok_or(Refusal::UnknownMember)?;
    let Member::Method(expected) = summary
        .member(summary.classes[owner].base.ok_or(Refusal::UnknownMember)?, name)
        .ok_or(Refusal::UnknownMember)?
    else {
        return Err(Refusal::UnknownMember);
    };
    if is_in_doubt(engine, expected) {
        return Err(Refusal::UnknownMember);
    }
    let site = member_site(
        engine,
        SiteKind::Method,
        args[2],
        name,
        &format!(" after {}", summary.classes[owner].label),
    );
    let mut start = engine.object(args[1]);
    if !is_named {
        let place = engine.compute(&p::CELL_PLACE, &[start]);
        start = engine.guard(&p::OBJECT_AT, &[place]);
    }
    let function =
        guard_member(engine, &p::EXPECT_SUPER, args[2], site, &[start, Operand::Function(expected)]);
    engine.bind(Slot::Reg(call.outputs[0]), args[2]);
    Ok(add_function(engine, expected, function))
}

/// Whether a call with so many positional arguments, or with keywords, leaves parameters for the caller to fill in.
fn needs_arranging(method: &Function, count: Option<usize>) -> bool {
    let Signature { star, double_star, .. } = method.signature;
    let total = method.signature.count();
    !star && !double_star && total <= MOST_WORDS && count.is_none_or(|count| count + 1 < total)
}

/// Whether a guard that a method is this one should be avoided, as its module may not have been compiled.
fn is_in_doubt(engine: &Engine, method: FuncId) -> bool {
    engine.may_be_uncompiled(method) && engine.can_afford_side_path()
}
