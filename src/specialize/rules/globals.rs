//! Globals, and the cells of closures.

use crate::facts::Hint;
use crate::ir::primitives::fast::MOST_WORDS;
use crate::ir::primitives::{Primitive, fast as p};
use crate::ir::*;
use crate::library;
use crate::specialize::analysis::Slot;
use crate::specialize::engine::{Engine, Kind, Ownership, Value, ValueId};
use crate::specialize::notes::{Refusal, Ruling};

fn add_known(engine: &mut Engine, kind: Kind, object: Operand, hint: Hint) -> ValueId {
    engine.add(Value { ownership: Ownership::Stable(object), hint, ..Value::unboxed(kind, &[]) })
}

pub fn load_global(engine: &mut Engine, call: &Call) -> ValueId {
    let (hints, name) = (engine.hints(), engine.function().site_name(call.args[0]));
    let hint = hints.global(engine.id(), name);
    if engine.is_neighbour(engine.id()) {
        return load_from_neighbour(engine, name, hint);
    }
    // A number in capitals is taken to keep its class. Its value is relied on only where an idiom needs it.
    let literal = hints.literal_global(engine.id(), name).filter(|_| !name.chars().any(char::is_lowercase));
    let is_folded = call.dest.is_some_and(|dest| engine.usage().folded.contains(dest));
    let spelling = match literal {
        Some(Constant::Int(value)) if value.bits() <= 65 && (is_folded || value.bits() > 29) => {
            Some(format!("i {name} {value}"))
        }
        Some(Constant::Int(_)) => {
            return setting(engine, format!("n {name} -"), Kind::Int, &p::SHORT_INT_VALUE);
        }
        Some(Constant::Float(_)) => {
            return setting(engine, format!("d {name} -"), Kind::Float, &p::FLOAT_VALUE);
        }
        _ => None,
    };
    match (&hint, spelling.zip(literal)) {
        (_, Some((assumption, literal))) => {
            let id = engine.add_constant(literal);
            let read = if engine[id].is_small_int() { &p::ASSUMED_OBJECT } else { &p::ASSUMED_NUMBER };
            let object = engine.assume(read, assumption, None);
            if engine[id].is_small_int() {
                engine[id].ownership = Ownership::Stable(object);
            } else if engine[id].kind.is_number() {
                engine[id].ownership = Ownership::Borrowed(object);
            }
            id
        }
        (Hint::Function(callee), _)
            if engine.module().functions[*callee].parent == Some(engine.summary().module_of(engine.id())) =>
        {
            let object = engine.assume(&p::ASSUMED_FUNCTION, format!("f {name} -"), Some(*callee));
            add_known(engine, Kind::Function(*callee), object, hint)
        }
        (Hint::Library(meaning), _) if is_worth_assuming(meaning) => {
            let object = engine.assume(&p::ASSUMED_OBJECT, format!("l {name} {meaning}"), None);
            add_known(engine, Kind::Library(meaning.clone()), object, hint)
        }
        _ => {
            let place = engine.assume(&p::ASSUMED_PLACE, format!("g {name} -"), None);
            engine.load_place(&p::GLOBAL_AT, place, hint)
        }
    }
}

/// A number whose class is assumed.
fn setting(engine: &mut Engine, assumption: String, kind: Kind, read: &'static Primitive) -> ValueId {
    let object = engine.assume(&p::ASSUMED_NUMBER, assumption, None);
    let value = engine.compute(read, &[object]);
    engine.add(Value { ownership: Ownership::Borrowed(object), ..Value::unboxed(kind, &[value]) })
}

/// A global in an inlined function of another module, which the assumptions of this one cannot cover.
fn load_from_neighbour(engine: &mut Engine, name: &str, hint: Hint) -> ValueId {
    let callee = engine.value_of(Slot::Callee).expect("the function is inlined");
    let (callee, site) = (engine.object(callee), engine.site_for_neighbour(name));
    let object = engine.guard(&p::GLOBAL_OF, &[callee, Operand::Site(site)]);
    engine.add(Value::object(Ownership::Borrowed(object), None, hint))
}

/// An attribute of what is expected to be a module of the package, or one whose functions have rules.
fn module_member(engine: &mut Engine, module: ValueId, name: &str) -> Option<ValueId> {
    let hint = match &engine[module].hint {
        _ if name.starts_with("__") => return None,
        &Hint::Module(module) => engine.hints().member_of(module, name),
        Hint::Library(module) if matches!((&**module, name), ("math", _) | ("typing", "cast")) => {
            Hint::Library(format!("{module}.{name}").into())
        }
        _ => return None,
    };
    let (object, site) = (engine.object(module), engine.site(SiteKind::Load, name));
    let member = engine.guard(&p::MODULE_MEMBER, &[object, Operand::Site(site)]);
    let is_constant =
        matches!(&hint, Hint::Library(name) if !library::rows(name).iter().any(|row| row.has_rule()));
    Some(engine.add(Value::object(
        Ownership::Borrowed(member),
        None,
        if is_constant { Hint::Unknown } else { hint },
    )))
}

/// Guards that a callee is the function or the builtin that its hint names, unless that is known or of no use.
pub fn identify(engine: &mut Engine, callee: ValueId) {
    if engine[callee].kind != Kind::Object(None) || matches!(engine[callee].ownership, Ownership::Nullable(_))
    {
        return;
    }
    let object = engine.object(callee);
    match engine[callee].hint.present().clone() {
        Hint::Function(id) if takes_words(&engine.module().functions[id]) => {
            let guard = if engine.is_neighbour(id) { &p::HAS_DIGEST } else { &p::IS_OWN_FUNCTION };
            engine.guard(guard, &[object, Operand::Function(id)]);
            engine[callee].kind = Kind::Function(id);
        }
        Hint::Library(name) if is_worth_assuming(&name) => {
            let (site, text) = (engine.site(SiteKind::Builtin, &name), engine.text(name.to_string()));
            engine.guard(&p::IS_BUILTIN, &[object, Operand::Site(site), text]);
            engine[callee].kind = Kind::Library(name);
        }
        _ => {}
    }
}

/// A member of a module, if `module` is expected to be one that is worth a guard.
pub fn library_member(engine: &mut Engine, module: ValueId, name: &str) -> Option<ValueId> {
    if engine[module].kind != Kind::Library("math".into()) || engine.is_neighbour(engine.id()) {
        return module_member(engine, module, name);
    }
    let meaning: std::sync::Arc<str> = format!("math.{name}").into();
    if is_worth_assuming(&meaning) {
        let object = engine.assume(&p::ASSUMED_OBJECT, format!("m {name} {meaning}"), None);
        return Some(add_known(engine, Kind::Library(meaning.clone()), object, Hint::Library(meaning)));
    }
    let place = engine.assume(&p::ASSUMED_PLACE, format!("a {name} -"), None);
    Some(engine.load_place(&p::GLOBAL_AT, place, Hint::Unknown))
}

/// A cell is allocated only when a closure takes it, or a loop begins.
pub fn new_cell(engine: &mut Engine, contents: ValueId) -> ValueId {
    engine.add(Value::with_parts(Kind::Cell, &[], &[contents], Hint::Unknown))
}

pub fn load_cell(engine: &mut Engine, call: &Call, cell: ValueId) -> ValueId {
    if let (Kind::Cell, &[contents]) = (&engine[cell].kind, &engine[cell].parts[..])
        && engine[contents].kind != Kind::Null
        && !matches!(engine[contents].ownership, Ownership::Nullable(_))
    {
        return contents;
    }
    let cell = engine.object(cell);
    let place = engine.compute(&p::CELL_PLACE, &[cell]);
    engine.load_place(&p::OBJECT_AT, place, engine.result_hint(call))
}

pub fn store_cell(engine: &mut Engine, cell: ValueId, value: ValueId) -> Ruling<ValueId> {
    if engine[cell].kind == Kind::Cell {
        engine.needs_whole(value);
        engine[cell].parts[0] = value;
        return Ok(engine.nothing());
    }
    if engine[value].kind == Kind::Null {
        return Err(Refusal::NoRule);
    }
    let cell = engine.object(cell);
    Ok(engine.store(value, None, |engine| engine.guard_against_threads(&p::CELL_TO_SET, &[cell])))
}

/// Whether some rule relies on a name meaning what it appears to. The runtime can check that for builtins and `math`.
fn is_worth_assuming(name: &str) -> bool {
    let has_rule = || library::rows(name).iter().any(|row| row.has_rule());
    matches!(name, "math" | "next")
        || library::is_class(name)
        || (!name.trim_start_matches("math.").contains('.') && has_rule())
}

fn takes_words(function: &Function) -> bool {
    let signature = function.signature;
    !function.runs_once() && !signature.star && !signature.double_star && signature.count() <= MOST_WORDS
}
