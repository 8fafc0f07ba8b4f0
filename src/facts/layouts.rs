//! Predicts where instances keep their fields, so that a fast body reads each at a constant offset.
//!
//! Slots lie in the order of their names, after those of the bases. Values lie in the order of the class's shared
//! keys, which the module arranges as soon as the class is made. A site checks the prediction for each class.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::summary::{Class, Member};
use super::{ClassId, Summary};
use crate::ir::primitives::{Meaning, language};
use crate::ir::*;

/// `OPH_MOST_PLACED_FIELDS`.
const MOST_PLACED: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Values,
    Slots,
    Tuple,
}

impl Class {
    pub fn storage(&self) -> Storage {
        match (self.is_named_tuple, self.has_slots) {
            (true, _) => Storage::Tuple,
            (_, true) => Storage::Slots,
            _ => Storage::Values,
        }
    }
}

impl Summary {
    /// Whether the class gives its methods their `owner_fields`, so that finding one checks the layout too.
    pub fn tells_its_methods(&self, id: ClassId) -> bool {
        let class = &self.classes[id];
        let is_placed = |names: &Vec<String>| {
            !names.is_empty() && names.iter().all(|name| self.place_of_field(id, name).is_some())
        };
        class.storage() == Storage::Values && !class.is_frozen && class.layout.as_ref().is_some_and(is_placed)
    }

    /// The class whose layout has a field that is used on an instance of `class`, and the field's index there.
    pub fn place_of_field(&self, class: ClassId, name: &str) -> Option<(ClassId, usize)> {
        let index = self.classes[class].layout.as_ref()?.iter().position(|field| field == name)?;
        (!self.is_computed(class, name)).then_some((class, index))
    }

    /// Whether the class or a base binds the name to something other than a literal.
    pub fn is_computed(&self, class: ClassId, name: &str) -> bool {
        self.lineage(class).any(|base| self.classes[base].mutable_values.iter().any(|value| value == name))
    }
}

/// The attributes that a method stores on its first parameter, in the order of its code.
pub fn stored_fields(method: &Function) -> Vec<&str> {
    let on_self = |call: &&Call| {
        call.primitive.meaning == Meaning::SetAttr && call.args[0] == Operand::Local(LocalId::from_u32(0))
    };
    let names: IndexSet<&str> =
        method.calls().filter(on_self).map(|call| method.site_name(call.args[1])).collect();
    names.into_iter().collect()
}

pub fn predict(summary: &mut Summary) {
    let mut bases_first: Vec<ClassId> = summary.classes.keys().collect();
    bases_first.sort_by_key(|&id| summary.lineage(id).count());
    for &id in &bases_first {
        lend_slots_to_base(summary, id);
    }
    for id in bases_first {
        // Whatever else it stores, the fields of its base stay in their slots.
        summary.classes[id].has_slots |=
            summary.classes[id].base.is_some_and(|base| summary.classes[base].has_slots);
        summary.classes[id].layout = layout_of(summary, id);
    }
}

/// A base without slots is taken to serve only as one, if this class has slots for all its fields.
fn lend_slots_to_base(summary: &mut Summary, id: ClassId) {
    let class = &summary.classes[id];
    let is_root = |&base: &ClassId| summary.classes[base].base.is_none() && !summary.classes[base].has_slots;
    let Some(base) = class.base.filter(|_| class.has_slots).filter(is_root) else { return };
    let fields = layout_of(summary, base).unwrap_or_default();
    if !fields.is_empty() && fields.iter().all(|field| class.slots.contains(field)) {
        summary.classes[base].slots = class.slots.clone();
        summary.classes[base].has_slots = true;
    }
}

fn layout_of(summary: &Summary, id: ClassId) -> Option<Vec<String>> {
    let (class, module) = (&summary.classes[id], summary.functions());
    let base = class.base.map(|base| &summary.classes[base]);
    if (class.has_custom_storage && !class.is_named_tuple)
        || base.is_some_and(|base| base.storage() != class.storage())
    {
        return None;
    }
    let declares = class.is_dataclass || class.is_named_tuple;
    let mut own: Vec<&str> =
        class.fields.iter().filter(|_| declares).map(|(name, _)| name.as_str()).collect();
    if class.storage() == Storage::Slots {
        own.extend(
            class
                .slots
                .iter()
                .map(String::as_str)
                .filter(|name| !matches!(*name, "__dict__" | "__weakref__")),
        );
        own.sort_unstable();
    } else {
        let method = |(name, member): (&String, &Member)| match *member {
            Member::Method(method) => Some((name != "__init__", name != "__post_init__", method)),
            _ => None,
        };
        let mut initialisers_first: Vec<_> = class.members.iter().filter_map(method).collect();
        initialisers_first.sort_unstable();
        for (.., method) in initialisers_first {
            let is_field = |name: &&str| matches!(summary.member(id, name), None | Some(Member::Value));
            own.extend(stored_fields(&module.functions[method]).into_iter().filter(is_field));
        }
    }
    let inherited = base.map_or(Some(&[][..]), |base| base.layout.as_deref())?;
    let names: IndexSet<&str> = inherited.iter().map(String::as_str).chain(own).collect();
    Some(names.into_iter().take(MOST_PLACED).map(str::to_owned).collect())
}

/// Has the code that makes each class of a module arrange its shared keys. `own` gives the module's number for a function.
pub fn order_fields(module: &mut Module, summary: &Summary, own: impl Fn(FuncId) -> Option<FuncId>) {
    // For a class's body: the names of its fields, and the last argument of the op.
    let mut layouts: FxHashMap<Operand, (&[String], Operand)> = FxHashMap::default();
    for (id, class) in &summary.classes {
        let names = class.layout.as_deref().unwrap_or_default();
        let is_worth_it =
            class.storage() == Storage::Values && !class.is_enum && (class.has_bases || !names.is_empty());
        if let Some(body) = class.body.and_then(&own).filter(|_| is_worth_it).map(Operand::Function) {
            layouts.insert(body, (names, if summary.tells_its_methods(id) { body } else { Operand::Null }));
        }
    }
    for function in module.functions.values_mut().filter(|function| function.runs_once()) {
        order_in(function, &layouts);
    }
}

fn order_in(
    Function { body, constants, .. }: &mut Function,
    layouts: &FxHashMap<Operand, (&[String], Operand)>,
) {
    let mut held: FxHashMap<Operand, _> = FxHashMap::default();
    for &block in &body.order {
        for op in std::mem::take(&mut body.blocks[block].ops) {
            let mut ordering = None;
            if let Op::Call(Call { primitive, args, dest: Some(dest), .. }) = &op
                && let Some(&(names, methods)) =
                    args.first().and_then(|first| layouts.get(first).or(held.get(first)))
            {
                // The register of the class's body, and then that of the class, stand for it in turn.
                if primitive.meaning == Meaning::NewFunction {
                    held.insert((*dest).into(), (names, methods));
                } else if std::ptr::eq(*primitive, &language::BUILD_CLASS) {
                    let names = Constant::Tuple(names.iter().map(|name| Constant::str(name)).collect());
                    let names = Operand::Constant(ConstId::from_u32(constants.insert_full(names).0 as u32));
                    ordering = Some(Op::Call(Call::new(
                        &language::ORDER_FIELDS,
                        vec![(*dest).into(), names, methods],
                        None,
                        0,
                    )));
                }
            }
            body.blocks[block].ops.extend([op].into_iter().chain(ordering));
        }
    }
}
