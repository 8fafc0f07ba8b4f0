//! Instances of ordinary classes: their fields, methods and operators, and those that are never allocated.

use super::containers::known_method;
use super::hints::outline::Member;
use super::hints::{ClassId, Container, Hint, Place, operator_method};
use super::machine::{FUNCTION, Specializer};
use super::state::*;
use crate::ir::*;
use crate::primitives::{Meaning, Primitive, fast as p};
use crate::syntax::tree::BinaryOp;

const CO_NESTED: u32 = 0x10;
/// Limits on the methods that are inlined at a call that may reach several: their number, and the calls in each.
const MOST_DISPATCHED: usize = 8;
const LARGEST_DISPATCHED: usize = 5;

impl Specializer<'_> {
    fn class_of(&self, id: ValueId) -> Option<ClassId> {
        if let Hint::Instance(class) = *self[id].hint.present() { Some(class) } else { None }
    }

    /// The arguments that name a site for a receiver: the site, its number of ways less one, and the name.
    fn member_site(
        &mut self,
        kind: fn(u32) -> SiteKind,
        receiver: ValueId,
        name: &str,
        purpose: &str,
    ) -> [Operand; 3] {
        let outline = self.knowledge.outline;
        let class = self.class_of(receiver);
        let ways = match class.map(|class| outline.classes[class].descendants) {
            Some(0) => 1,
            None if self[receiver].hint != Hint::Unknown => 1,
            Some(1..=3) | None => 8,
            _ => 16,
        };
        let builtin = self.expected_class(receiver).map_or_else(String::new, |class| format!("{class:?}"));
        let owner = class.map_or(&builtin, |class| &outline.classes[class].name);
        // Classes of the same name have different methods to expect, and so must not share a site.
        let namesake = class.filter(|&class| outline.class_named(owner) != Some(class));
        let number = namesake.map_or_else(String::new, |class| class.as_u32().to_string());
        let site = self.site(kind(ways), &format!("{owner}{number}.{name}{purpose}"));
        [Operand::Site(site), Operand::Int(i64::from(ways) - 1), self.constant(Constant::str(name))]
    }

    fn guard_member(
        &mut self,
        primitive: &'static Primitive,
        receiver: ValueId,
        site: [Operand; 3],
        more: &[Operand],
    ) -> Operand {
        let object = self.object(receiver);
        self.guard(primitive, &[&[object], &site[..], more].concat())
    }

    /// Guards that the class of an instance that has no object yet is still as its site learnt it.
    fn guard_class(&mut self, class: ValueId, site: SiteId) -> Operand {
        let (object, fields) = (self.object(class), self.text(self.sites[site].name.clone()));
        self.guard(&p::IS_PLAIN_CLASS, &[Operand::Site(site), object, fields]);
        object
    }

    /// Where an unallocated instance has a field, or would have it, among its parts.
    fn field_index(&self, site: SiteId, name: &str) -> Option<usize> {
        self.sites[site].name.split(' ').skip(1).position(|field| field == name).map(|index| index + 1)
    }

    pub fn get_attr(&mut self, call: &Call, receiver: ValueId) -> Option<ValueId> {
        let (hints, name) = (self.knowledge.hints, self.function().site_name(call.args[1]));
        if let Some(member) = self.library_member(receiver, name) {
            return Some(member);
        }
        if let Kind::Instance(_, site) = self[receiver].kind
            && let Some(&field) =
                self.field_index(site, name).and_then(|index| self[receiver].parts.get(index))
        {
            self.guard_class(self[receiver].parts[0], site);
            return Some(field);
        }
        if let Hint::Class(class) = self[receiver].hint
            && self.knowledge.outline.member(class, name) == Some(Member::Value)
        {
            let owner = &self.knowledge.outline.classes[class].name;
            let (site, name) = (
                self.site(SiteKind::Method(1), &format!("{owner}.{name} value")),
                self.constant(Constant::str(name)),
            );
            let class = self.object(receiver);
            let value = self.guard(&p::CLASS_VALUE, &[class, Operand::Site(site), name]);
            return Some(self.add(Value::object(Holder::Borrowed(value), None, Hint::Unknown)));
        }
        let members = hints.members(&self[receiver].hint, name);
        if let [Member::Property(getter)] = members[..] {
            let function = self.expect_member(receiver, name, getter);
            return self.call_function(call, function, getter, vec![receiver], &[]);
        }
        let field = hints
            .field(&self[receiver].hint, name)
            .filter(|_| members.iter().all(|&member| member == Member::Value))?;
        let site = self.member_site(SiteKind::Field, receiver, name, "");
        let object = self.guard_member(&p::FIELD, receiver, site, &[self.layout(field)]);
        Some(self.add(Value::object(Holder::Borrowed(object), None, hints.at(field))))
    }

    pub fn set_attr(&mut self, call: &Call, receiver: ValueId, value: ValueId) -> Option<ValueId> {
        let (hints, outline) = (self.knowledge.hints, self.knowledge.outline);
        let name = self.function().site_name(call.args[1]);
        if self
            .class_of(receiver)
            .is_some_and(|class| outline.is_exotic(class) || outline.classes[class].is_frozen)
        {
            return None;
        }
        if let Kind::Instance(_, site) = self[receiver].kind
            && let Some(index) =
                self.field_index(site, name).filter(|&index| index <= self[receiver].parts.len())
            && !self.leads_to(value, receiver)
        {
            self.needs_whole(value);
            self.guard_class(self[receiver].parts[0], site);
            let parts = &mut self[receiver].parts;
            parts.resize(parts.len().max(index + 1), value);
            parts[index] = value;
            return Some(receiver);
        }
        let is_plain =
            hints.members(&self[receiver].hint, name).iter().all(|&member| member == Member::Value);
        let layout = self.layout(hints.field(&self[receiver].hint, name).filter(|_| is_plain)?);
        if layout == Operand::Symbol("OPH_TUPLE_LAYOUT") {
            return None;
        }
        self.object(receiver);
        let site = self.member_site(SiteKind::Field, receiver, name, "=");
        Some(self.store(value, call.on_error, |this| {
            this.guard_member(&p::FIELD_PLACE, receiver, site, &[layout])
        }))
    }

    /// How the classes that have a field are expected to keep it.
    fn layout(&self, field: Place) -> Operand {
        let class = if let Place::Field(root, _) = field {
            Some(&self.knowledge.outline.classes[root])
        } else {
            None
        };
        Operand::Symbol(match class {
            Some(class) if class.is_named_tuple => "OPH_TUPLE_LAYOUT",
            Some(class) if class.has_slots => "OPH_SLOTS_LAYOUT",
            _ => "OPH_VALUES_LAYOUT",
        })
    }

    /// Whether values of this hint are expected to equal only themselves.
    pub fn compares_by_identity(&self, hint: &Hint) -> bool {
        let (outline, &Hint::Instance(class)) = (self.knowledge.outline, hint.present()) else {
            return false;
        };
        let is_plain = |class| {
            outline.classes[class].is_enum
                || !(outline.classes[class].is_exotic || outline.classes[class].compares_fields)
        };
        outline.lineage(class).all(is_plain) && outline.candidates(Some(class), "__eq__").is_empty()
    }

    fn leads_to(&self, from: ValueId, to: ValueId) -> bool {
        from == to || self[from].parts.iter().any(|&part| self.leads_to(part, to))
    }

    /// The function behind a method or property, under a guard that it is the expected one.
    fn expect_member(&mut self, receiver: ValueId, name: &str, expected: FuncId) -> ValueId {
        let is_property =
            matches!(self.knowledge.hints.members(&self[receiver].hint, name)[..], [Member::Property(_)]);
        let wanted = [Operand::Function(expected), FUNCTION, Operand::Int(is_property.into())];
        let function = match self[receiver].kind {
            Kind::Instance(_, fields) if self.field_index(fields, name).is_none() => {
                let class = self.guard_class(self[receiver].parts[0], fields);
                let site = self.member_site(|_| SiteKind::Method(1), receiver, name, " of class");
                self.guard(&p::EXPECT_IN_CLASS, &[&[class, site[0], site[2]], &wanted[..]].concat())
            }
            _ => {
                let site = self.member_site(SiteKind::Method, receiver, name, "");
                self.guard_member(&p::EXPECT_METHOD, receiver, site, &wanted)
            }
        };
        self.add_function(expected, function)
    }

    fn add_function(&mut self, id: FuncId, object: Operand) -> ValueId {
        self.add(Value {
            holder: Holder::Stable(object),
            hint: Hint::Function(id),
            ..Value::unboxed(Kind::Function(id), &[])
        })
    }

    pub fn load_method(&mut self, call: &Call, receiver: ValueId) -> Option<ValueId> {
        let name = self.function().site_name(call.args[1]);
        let count = self.usage().positional_arguments[call.dest?];
        let (method, bound_to) = match self.library_member(receiver, name) {
            Some(member) => (member, self.add(Value::unboxed(Kind::Null, &[]))),
            None if self.is_namespace(receiver) && count.is_some() => {
                let hint = if let Hint::Library(owner) = &self[receiver].hint {
                    Hint::Library(format!("{owner}.{name}").into())
                } else {
                    Hint::Unknown
                };
                self.note_generic(call, &[receiver]);
                let owner = self.object(receiver);
                let member = self.call_foreign(call, &p::MEMBER, &[owner, call.args[1]]);
                (
                    self.add(Value::object(Holder::Owned(member), None, hint)),
                    self.add(Value::unboxed(Kind::Null, &[])),
                )
            }
            None => (self.find_method(receiver, name, count)?, receiver),
        };
        self.bind(Slot::Reg(call.outputs[0]), bound_to);
        Some(method)
    }

    /// Whether a receiver appears to be a module or a class, whose functions take no `self`.
    fn is_namespace(&self, id: ValueId) -> bool {
        let Hint::Library(name) = &self[id].hint else { return matches!(self[id].hint, Hint::Class(_)) };
        let is_class = |last: &str| last.starts_with(char::is_uppercase) && last.contains(char::is_lowercase);
        name.trim_start_matches('.').rsplit_once('.').is_none_or(|(_, last)| is_class(last))
    }

    /// `count` is the number of arguments of the call that follows, if they are all positional.
    fn find_method(&mut self, receiver: ValueId, name: &str, count: Option<usize>) -> Option<ValueId> {
        let class = self
            .expected_class(receiver)
            .filter(|&class| class != Exact::Str || self[receiver].kind == Kind::Char);
        if let Some((class, name)) = class.and_then(|class| Some((class, known_method(class, name, count?)?)))
        {
            if self[receiver].kind != Kind::Char {
                self.as_exact(receiver, class);
            }
            return Some(
                self.add(Value { hint: Hint::Mixed, ..Value::unboxed(Kind::Method(class, name), &[]) }),
            );
        }
        let hints = self.knowledge.hints;
        let members = hints.members(&self[receiver].hint, name);
        // Only functions that the module holds for good can be found without being counted.
        let is_lasting = |member: &Member| matches!(*member, Member::Method(id) if self.knowledge.module.functions[id].code_flags & CO_NESTED == 0);
        let are_methods = !members.is_empty()
            && members.iter().all(is_lasting)
            && hints.field(&self[receiver].hint, name).is_none();
        let is_builtin = self.expected_class(receiver).is_some()
            || self[receiver].hint.container() == Some(Container::Deque);
        if !are_methods && (!is_builtin || matches!(name, "maketrans" | "fromhex" | "fromkeys")) {
            return None;
        }
        if let [Member::Method(only)] = members[..]
            && self.may_inline(only)
        {
            return Some(self.expect_member(receiver, name, only));
        }
        let count = count.map(|count| count + 1).filter(|&count| count <= super::MOST_PARAMETERS)?;
        let site = self.member_site(SiteKind::Method, receiver, name, &format!("/{count}"));
        let tiny = |member: &Member| match *member {
            Member::Method(id)
                if self.may_inline(id) && self.knowledge.usages[id].as_ref()?.size <= LARGEST_DISPATCHED =>
            {
                Some(id)
            }
            _ => None,
        };
        let likely: Vec<FuncId> = members.iter().filter_map(tiny).take(MOST_DISPATCHED).collect();
        let way = self.guard_member(&p::FIND_METHOD, receiver, site, &[Operand::Int(count as i64)]);
        let (function, entry) = (self.compute(&p::WAY_FUNCTION, &[way]), self.compute(&p::WAY_ENTRY, &[way]));
        Some(self.add(Value {
            holder: Holder::Stable(function),
            hint: Hint::Mixed,
            ..Value::unboxed(Kind::Entry(likely), &[entry])
        }))
    }

    pub fn load_super_method(&mut self, call: &Call, args: &[ValueId]) -> Option<ValueId> {
        let (outline, name) = (self.knowledge.outline, self.function().site_name(call.args[3]));
        let owner = outline.functions[self.id()]
            .owner
            .filter(|_| self[args[0]].kind == Kind::Library("super".into()))?;
        let Member::Method(expected) = outline.member(outline.classes[owner].base?, name)? else {
            return None;
        };
        let site = self.member_site(
            SiteKind::Method,
            args[2],
            name,
            &format!(" after {}", outline.classes[owner].name),
        );
        let cell = self.object(args[1]);
        let function = self.guard_member(
            &p::EXPECT_SUPER,
            args[2],
            site,
            &[cell, Operand::Function(expected), FUNCTION],
        );
        self.bind(Slot::Reg(call.outputs[0]), args[2]);
        Some(self.add_function(expected, function))
    }

    /// An operator of a class, inlined. The right operand must be one that cannot claim it first.
    pub fn operator_method(&mut self, call: &Call, op: BinaryOp, args: &[ValueId]) -> Option<ValueId> {
        let (&[left, right], name) = (args, operator_method(op)) else { return None };
        let class = self.class_of(left)?;
        let [Member::Method(method)] = self.knowledge.hints.members(&self[left].hint, name)[..] else {
            return None;
        };
        let number = self.expected_number(right);
        if !self.may_inline(method) || (number.is_none() && self.class_of(right) != Some(class)) {
            return None;
        }
        self.attempt(|this| {
            match number {
                Some(kind) => this.unbox(right, kind),
                None => {
                    let [a, b] = [left, right].map(|id| this.class_object(id));
                    let is_same = this.compute(&crate::primitives::core::IS, &[a, b]);
                    this.require(is_same);
                }
            }
            let function = this.expect_member(left, name, method);
            let result = this.inline(function, method, args)?;
            // Anything else might be `NotImplemented`.
            let is_answer = this[result].kind != Kind::Object(None) && this[result].kind != Kind::Word;
            (is_answer && call.primitive.meaning == Meaning::Binary(op)).then_some(result)
        })
    }

    fn class_object(&mut self, id: ValueId) -> Operand {
        if let Kind::Instance(..) = self[id].kind {
            return self.object(self[id].parts[0]);
        }
        let object = self.object(id);
        self.compute(&p::CLASS_OF, &[object])
    }

    /// Calls a class without allocating the instance, if its `__init__` can be inlined.
    pub fn construct(
        &mut self,
        class: ClassId,
        callee: ValueId,
        args: &[ValueId],
        keywords: &[&str],
    ) -> Option<ValueId> {
        let outline = self.knowledge.outline;
        let definition = &outline.classes[class];
        if definition.is_named_tuple {
            return self.attempt(|this| this.construct_dataclass(class, callee, args, keywords));
        }
        if outline.is_exotic(class) {
            return None;
        }
        self.attempt(|this| match outline.member(class, "__init__") {
            Some(Member::Method(initialiser)) if !definition.is_dataclass && this.may_inline(initialiser) => {
                let fields = stored_fields(&this.knowledge.module.functions[initialiser]);
                let instance = this.blank_instance(class, callee, "plain", &fields)?;
                let function = this.expect_member(instance, "__init__", initialiser);
                let arguments =
                    this.arrange(function, initialiser, [&[instance], args].concat(), keywords)?;
                // The instance is the caller's too, and a join inside the call may renumber it.
                this.bind(Slot::Result, instance);
                let result = this.inline(function, initialiser, &arguments)?;
                let instance = this.here.state.vars.remove(&this.var(Slot::Result))?;
                (this[result].kind == Kind::Object(Some(Exact::NoneType))).then_some(instance)
            }
            None if definition.is_dataclass
                && definition.base.is_none()
                && !definition.members.contains_key("__post_init__") =>
            {
                this.construct_dataclass(class, callee, args, keywords)
            }
            _ => None,
        })
    }

    /// The site's name lists how the class is initialised, and then its fields; see `runtime/fast/instances.c`.
    fn blank_instance(
        &mut self,
        class: ClassId,
        callee: ValueId,
        manner: &str,
        fields: &[&str],
    ) -> Option<ValueId> {
        let name = format!("{manner}:{} {}", self.knowledge.outline.classes[class].name, fields.join(" "));
        let site = (1..=16).contains(&fields.len()).then(|| self.site(SiteKind::Class, &name))?;
        self.guard_class(callee, site);
        Some(self.add(Value::with_parts(Kind::Instance(class, site), &[], &[callee], Hint::Instance(class))))
    }

    fn construct_dataclass(
        &mut self,
        class: ClassId,
        callee: ValueId,
        args: &[ValueId],
        keywords: &[&str],
    ) -> Option<ValueId> {
        let definition = &self.knowledge.outline.classes[class];
        let fields: Vec<&str> = definition.fields.iter().map(|(name, _)| name.as_str()).collect();
        let given = super::calls::match_arguments(&fields, fields.len(), 0, args, keywords)
            .filter(|_| !definition.has_factories)?;
        let instance = self.blank_instance(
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
        let Kind::Instance(_, site) = self[instance].kind else { return None };
        for (index, argument) in given.into_iter().enumerate() {
            let field = argument.unwrap_or_else(|| {
                let default = self.guard(
                    &p::FIELD_DEFAULT,
                    &[Operand::Site(site), Operand::Int((fields.len() - index) as i64)],
                );
                self.add(Value::object(Holder::Borrowed(default), None, definition.fields[index].1.clone()))
            });
            self.needs_whole(field);
            self[instance].parts.push(field);
        }
        Some(instance)
    }
}

/// The attributes that a method stores on its first parameter, in the order of its code.
fn stored_fields(method: &Function) -> Vec<&str> {
    let on_self = |call: &&Call| {
        call.primitive.meaning == Meaning::SetAttr && call.args[0] == Operand::Local(LocalId::from_u32(0))
    };
    let names: indexmap::IndexSet<&str> =
        method.calls().filter(on_self).map(|call| method.site_name(call.args[1])).collect();
    names.into_iter().collect()
}
