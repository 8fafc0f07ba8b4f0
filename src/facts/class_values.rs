//! Hints for what the body of a class binds, and for large displays of literals.

use super::{ClassId, Hint, Hints, Place};
use crate::ir::primitives::language;
use crate::ir::*;
use crate::library::Container;

impl<'a> Hints<'a> {
    /// Follows the few primitives without a meaning for the specialiser that say something about types.
    pub(super) fn visit_opaque(&mut self, id: FuncId, call: &'a Call) {
        let (function, summary) = (&self.module.functions[id], self.summary);
        let place = |name| Some(Place::ClassValue(summary.root(*summary.by_body.get(&id)?), name));
        let result = if *call.primitive == language::BUILD_TABLE {
            function.literal(call.args[0]).map_or(Hint::Unknown, |template| self.of_table(template))
        } else if *call.primitive == language::GET_AWAITABLE {
            self.operand(id, call.args[0])
        } else if *call.primitive == language::LOAD_NAME {
            let name = function.site_name(call.args[1]);
            let own = place(name).map(|place| self.at(place)).filter(|hint| *hint != Hint::Unknown);
            own.unwrap_or_else(|| self.global(id, name))
        } else if *call.primitive == language::STORE_NAME
            && let Some(Constant::Str(name)) = function.literal(call.args[0])
            && let Some(place) = name.as_str().and_then(place)
        {
            return self.flow(place, &self.operand(id, call.args[1]));
        } else {
            return;
        };
        call.dest.into_iter().for_each(|dest| self.define(id, dest, result.clone()));
    }

    /// A template is a constant, or a tuple whose first item says what kind of display the others are the items of.
    fn of_table(&self, template: &Constant) -> Hint {
        let Constant::Tuple(parts) = template else { return Hint::of_constant(template) };
        let Some((Constant::Str(tag), items)) = parts.split_first() else { return Hint::Unknown };
        let all = |first: usize, step: usize| {
            let hints = items.iter().skip(first).step_by(step).map(|item| self.of_table(item));
            hints.fold(Hint::Unknown, |all, next| all.join(&next, self.summary))
        };
        match tag.as_str() {
            Some("=") => Hint::of_constant(&items[0]),
            Some("[") => Hint::of(Container::List, [all(0, 1)]),
            Some("(") if items.len() <= 16 => {
                Hint::of(Container::Record, items.iter().map(|item| self.of_table(item)))
            }
            Some("(") => Hint::of(Container::Tuple, [all(0, 1)]),
            Some(":") => Hint::of(Container::Dict, [all(0, 2), all(1, 2)]),
            _ => Hint::of(Container::Set, [Hint::Unknown]),
        }
    }

    /// What a class or its subclasses have under a name, by its annotation or else by what is assigned to it.
    pub(super) fn shared_value(&self, class: ClassId, name: &'a str) -> Hint {
        let assigned = match self.at(Place::ClassValue(self.summary.root(class), name)) {
            // An instance binds a function, and an instance of the program's classes may be a descriptor.
            Hint::Function(_) | Hint::Several(_) | Hint::Callable(_) | Hint::Library(_) | Hint::None => {
                Hint::Unknown
            }
            Hint::Instance(of) if self.summary.member(of, "__get__").is_some() => Hint::Mixed,
            hint => hint,
        };
        match self.summary.value_hint(class, name) {
            Hint::Unknown => assigned,
            declared => declared.completed(&assigned, self.summary),
        }
    }

    /// A value that the body of a class assigns, as read from the class.
    pub(super) fn class_value(&self, id: FuncId, class: ClassId, name: &'a str) -> Hint {
        let summary = self.summary;
        if summary
            .lineage(class)
            .any(|class| summary.classes[class].is_enum || summary.classes[class].is_int_enum)
        {
            return Hint::Instance(class);
        }
        if summary.lineage(class).any(|class| summary.classes[class].is_any_enum) {
            return Hint::Mixed;
        }
        match self.shared_value(class, name) {
            Hint::Unknown => {
                self.field(id, &Hint::Instance(class), name).map(|field| self.at(field)).unwrap_or_default()
            }
            known => known,
        }
    }
}
