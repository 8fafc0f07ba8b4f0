//! Instances that are made without calling their class. Where `__init__` is inlined, they are allocated only if they escape.

use super::classes::{Wrapper, add_function, expect_member, guard_class};
use super::native_calls::{arrange, borrow_arguments, call_native, match_arguments, parameter_names};
use crate::facts::{ClassId, Hint, Member, Place, stored_fields};
use crate::ir::exits::Exact;
use crate::ir::primitives::fast::{self as p, MOST_WORDS};
use crate::ir::*;
use crate::specialize::analysis::Slot;
use crate::specialize::engine::{Engine, Kind, Ownership, Value, ValueId, exact_class};
use crate::specialize::notes::{Refusal, Ruling};

/// Calls a class without allocating the instance, if its `__init__` can be inlined.
pub fn construct(
    engine: &mut Engine,
    class: ClassId,
    callee: ValueId,
    args: &[ValueId],
    keywords: &[&str],
) -> Ruling<ValueId> {
    let summary = engine.summary();
    let definition = &summary.classes[class];
    if definition.is_named_tuple {
        return engine
            .attempt(|engine| construct_dataclass(engine, class, callee, args, keywords))
            .ok_or(Refusal::Initialiser);
    }
    if summary.has_custom_storage(class) {
        return Err(Refusal::CustomStorage);
    }
    engine
        .attempt(|engine| match summary.member(class, "__init__") {
            Some(Member::Method(initialiser))
                if !definition.is_dataclass && engine.may_inline(initialiser) =>
            {
                let fields = stored_fields(&engine.module().functions[initialiser]);
                let instance = unallocated_instance(engine, class, callee, "plain", &fields)?;
                let function = expect_member(engine, instance, "__init__", initialiser, Wrapper::Bare);
                let arguments =
                    arrange(engine, function, initialiser, [&[instance], args].concat(), keywords)?;
                // The instance is the caller's too, and a join inside the call may renumber it.
                engine.bind(Slot::Result, instance);
                let result = engine.inline(function, initialiser, &arguments)?;
                let instance = engine.unbind(Slot::Result)?;
                (engine[result].kind == Kind::Object(Some(Exact::NoneType))).then_some(instance)
            }
            None if definition.is_dataclass
                && definition.base.is_none()
                && !definition.members.contains_key("__post_init__") =>
            {
                construct_dataclass(engine, class, callee, args, keywords)
            }
            _ => None,
        })
        .ok_or(Refusal::Initialiser)
}

/// Allocates an instance, and calls its `__init__` through the native entry.
pub fn call_class(
    engine: &mut Engine,
    call: &Call,
    class: ClassId,
    callee: ValueId,
    args: &[ValueId],
    keywords: &[&str],
) -> Option<ValueId> {
    let summary = engine.summary();
    let Member::Method(id) = summary.member(class, "__init__")? else { return None };
    let initialiser = &engine.module().functions[id];
    let Signature { star, double_star, positional, positional_only, .. } = initialiser.signature;
    let args = [&[callee], args].concat();
    let names = parameter_names(initialiser);
    let outlives = |&arg: &ValueId| {
        engine.usage_of(id).is_none_or(|usage| usage.rebound != 0) && engine.would_outlive_parameter(arg)
    };
    let is_plain = !summary.has_custom_storage(class)
        && summary.member(class, "__new__").is_none()
        && !summary
            .lineage(class)
            .any(|class| summary.classes[class].is_dataclass || summary.classes[class].has_metaclass)
        && initialiser.kind == FunctionKind::Plain
        && !initialiser.is_nested();
    if !is_plain || star || double_star || names.len() > MOST_WORDS || args[1..].iter().any(outlives) {
        return None;
    }
    match_arguments(&names, positional as usize, positional_only as usize, &args, keywords)?;
    let (site, _) = engine.site_for_class(|_| SiteKind::Method(1), Some(class), " called");
    let object = engine.object(callee);
    let function =
        engine.guard(&p::EXPECT_INITIALISER, &[object, Operand::Site(site), Operand::Function(id)]);
    let function = add_function(engine, id, function);
    let args = arrange(engine, function, id, args, keywords)?;
    let words = borrow_arguments(engine, call, &args, Some(id));
    let entry = engine.compute(&p::CONSTRUCTING_ENTRY, &[Operand::Int(words.len() as i64)]);
    Some(call_native(engine, call, entry, function, words, false))
}

/// The site's name lists how the class is initialised, and then its fields; see `runtime/fast/instances.c`.
fn unallocated_instance(
    engine: &mut Engine,
    class: ClassId,
    callee: ValueId,
    manner: &str,
    fields: &[&str],
) -> Option<ValueId> {
    let name = format!("{manner}:{} {}", engine.summary().classes[class].label, fields.join(" "));
    let site = (1..=16).contains(&fields.len()).then(|| engine.site(SiteKind::Class, &name))?;
    guard_class(engine, callee, site);
    Some(engine.add(Value::with_parts(Kind::Instance(class, site), &[], &[callee], Hint::Instance(class))))
}

fn construct_dataclass(
    engine: &mut Engine,
    class: ClassId,
    callee: ValueId,
    args: &[ValueId],
    keywords: &[&str],
) -> Option<ValueId> {
    let definition = &engine.summary().classes[class];
    let fields: Vec<&str> = definition.fields.iter().map(|(name, _)| name.as_str()).collect();
    let given = match_arguments(&fields, fields.len(), 0, args, keywords)
        .filter(|_| !definition.has_field_options)?;
    let instance = unallocated_instance(
        engine,
        class,
        callee,
        if definition.is_named_tuple {
            "tuple"
        } else if definition.is_frozen {
            "frozen"
        } else {
            "dataclass"
        },
        &fields,
    )?;
    let Kind::Instance(_, site) = engine[instance].kind else { return None };
    for (index, argument) in given.into_iter().enumerate() {
        let (site, from_end) = (Operand::Site(site), Operand::Int((fields.len() - index) as i64));
        let hint = engine.hints().at(Place::Field(class, fields[index]));
        let field = match (argument, definition.factories.get(fields[index]).and_then(exact_class)) {
            (Some(argument), Some(_)) if matches!(engine[argument].kind, Kind::Object(None) | Kind::Word) => {
                let object = engine.object(argument);
                engine.guard(&p::IS_FIELD_VALUE, &[site, object]);
                argument
            }
            (Some(argument), _) => argument,
            (None, Some(class)) => {
                engine.guard(&p::HAS_FACTORY, &[site, Operand::Int(index as i64), from_end, class.symbol()]);
                engine.add(Value { hint, ..Value::unboxed(Kind::Empty(class), &[]) })
            }
            (None, None) => {
                let default = engine.guard(&p::FIELD_DEFAULT, &[site, from_end]);
                engine.add(Value::object(Ownership::Borrowed(default), None, hint))
            }
        };
        engine.needs_whole(field);
        engine[instance].parts.push(field);
    }
    Some(instance)
}
