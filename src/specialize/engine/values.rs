//! Moves values between their forms: objects, numbers and words.

use cranelift_entity::EntitySet;

use super::state::{Kind, Ownership, Value, ValueId};
use super::{Engine, FUNCTION};
use crate::facts::{ClassId, Hint};
use crate::ir::exits::Exact;
use crate::ir::primitives::{Primitive, fast as p};
use crate::ir::*;
use crate::library::Container;
use crate::specialize::analysis::Slot;

/// The builtin class that a hint suggests.
pub fn exact_class(hint: &Hint) -> Option<Exact> {
    match hint.present() {
        Hint::Str => Some(Exact::Str),
        Hint::Bytes => Some(Exact::Bytes),
        Hint::ByteArray => Some(Exact::ByteArray),
        Hint::Of(Container::List, _) => Some(Exact::List),
        Hint::Of(Container::Tuple | Container::Record, _) => Some(Exact::Tuple),
        Hint::Of(Container::Sequence, _) => Some(Exact::Sequence),
        Hint::Of(Container::Dict, _) => Some(Exact::Dict),
        Hint::Of(Container::Set, _) => Some(Exact::Set),
        Hint::Of(Container::Deque, _) => Some(Exact::Deque),
        _ => None,
    }
}

impl Kind {
    /// The unboxed form that a hint suggests.
    pub fn of_hint(hint: &Hint) -> Option<Self> {
        match hint.present() {
            Hint::Int => Some(Kind::Int),
            Hint::UInt => Some(Kind::UInt),
            Hint::Float => Some(Kind::Float),
            Hint::Number => Some(Kind::Real),
            _ => None,
        }
    }
}

impl Engine<'_> {
    /// The value of an operand of the generic body.
    pub fn read(&mut self, operand: Operand) -> ValueId {
        let function = self.function();
        let slot = match operand {
            Operand::Reg(reg) => Slot::Reg(reg),
            Operand::Local(local) if function.locals[local].kind == LocalKind::Free => {
                // A fused generator expression has been handed its cells.
                let handed = self.here.state.vars.get(&self.var(Slot::Local(local))).copied();
                return handed.unwrap_or_else(|| self.free_cell(local));
            }
            Operand::Local(local) => Slot::Local(local),
            Operand::Constant(id) => return self.add_constant(function.constant(id)),
            Operand::Null => return self.add(Value::unboxed(Kind::Null, &[])),
            other => return self.add_unboxed(Kind::Machine(Type::Int), other),
        };
        match self.here.state.vars.get(&self.var(slot)) {
            Some(&id) => id,
            None => self.add(Value::unboxed(Kind::Null, &[])),
        }
    }

    fn free_cell(&mut self, local: LocalId) -> ValueId {
        let earlier = self.function().locals.values().take(local.as_u32() as usize);
        let index = Operand::Int(earlier.filter(|other| other.kind == LocalKind::Free).count() as i64);
        let callee =
            self.here.state.vars.get(&self.var(Slot::Callee)).and_then(|&id| self[id].ownership.operand());
        let cell = self.compute(&p::CLOSURE_CELL, &[callee.unwrap_or(FUNCTION), index]);
        self.add(Value::object(Ownership::Stable(cell), None, Hint::Mixed))
    }

    pub fn add_constant(&mut self, constant: &Constant) -> ValueId {
        let ownership = Ownership::Stable(self.constant(constant.clone()));
        let hint = Hint::of_constant(constant);
        if let &Constant::Complex(real, imaginary) = constant {
            let parts = [real, imaginary].map(Operand::Float);
            return self.add(Value { ownership, ..Value::unboxed(Kind::Complex, &parts) });
        }
        let (kind, word) = match constant {
            Constant::Bool(value) => (Kind::Bool, Some(Operand::Int((*value).into()))),
            Constant::Int(value) => match (i64::try_from(value), u64::try_from(value)) {
                (Ok(signed), _) => (Kind::Int, Some(Operand::Int(signed))),
                (_, Ok(unsigned)) => (Kind::UInt, Some(Operand::UInt(unsigned))),
                _ => (Kind::Object(None), None),
            },
            Constant::Float(bits) => (Kind::Float, Some(Operand::Float(*bits))),
            Constant::None => (Kind::Object(Some(Exact::NoneType)), None),
            _ => (Kind::Object(exact_class(&hint)), None),
        };
        self.add(Value { kind, words: word.into_iter().collect(), parts: Vec::new(), ownership, hint })
    }

    pub fn add_empty(&mut self, class: Exact) -> ValueId {
        self.add(Value::unboxed(Kind::Empty(class), &[]))
    }

    /// The class that a value has or is expected to have.
    pub fn expected_class(&self, id: ValueId) -> Option<Exact> {
        match self[id].kind {
            Kind::Object(None) | Kind::Word => exact_class(&self[id].hint),
            ref known => known.exact(),
        }
    }

    /// The unboxed form that a value has or is expected to have.
    pub fn expected_number(&self, id: ValueId) -> Option<Kind> {
        match &self[id].kind {
            Kind::Object(None) | Kind::Word => Kind::of_hint(&self[id].hint),
            known => known.is_number().then(|| known.clone()),
        }
    }

    /// The object of a value that `expected_class` has approved, after a guard on that class.
    pub fn as_exact(&mut self, id: ValueId, class: Exact) -> Operand {
        let object = self.object(id);
        if self[id].kind.exact() != Some(class) {
            match class {
                Exact::Sequence => self.guard(&p::IS_SEQUENCE, &[object]),
                Exact::Deque => self.guard(&p::IS_DEQUE, &[object]),
                _ => self.guard(&p::HAS_CLASS, &[object, class.symbol()]),
            };
            self[id].kind = Kind::Object(Some(class));
        }
        object
    }

    /// Guards that an object or a word is a number of this kind, and keeps its box beside it.
    pub fn unbox(&mut self, id: ValueId, kind: Kind) {
        if kind == Kind::Float {
            self.confirm_float(id);
        }
        let Some(held) =
            self[id].ownership.operand().filter(|_| matches!(self[id].kind, Kind::Object(_) | Kind::Word))
        else {
            return;
        };
        let is_word = self[id].ownership.is_word();
        let [from_object, from_word] = match kind {
            Kind::Int => [&p::UNBOX_INT, &p::WORD_INT],
            Kind::UInt => [&p::UNBOX_UINT, &p::WORD_UINT],
            Kind::Float => [&p::UNBOX_FLOAT, &p::WORD_FLOAT],
            Kind::Complex => [&p::UNBOX_COMPLEX, &p::WORD_COMPLEX],
            Kind::Bool => [&p::UNBOX_BOOL, &p::WORD_BOOL],
            _ => [&p::UNBOX_REAL, &p::WORD_REAL],
        };
        let mut words = vec![self.guard(if is_word { from_word } else { from_object }, &[held])];
        if kind == Kind::Real {
            words.push(self.compute(if is_word { &p::WORD_IS_INT } else { &p::OBJECT_IS_INT }, &[held]));
        } else if kind == Kind::Complex {
            words.push(self.compute(&p::IMAGINARY_PART, &[]));
        }
        // A bool is always an object, and is held as one.
        let ownership = match self[id].ownership {
            Ownership::OwnedWord(word) if kind == Kind::Bool => {
                Ownership::Owned(self.compute(&p::BOX_OF_WORD, &[word]))
            }
            Ownership::Argument(_) if kind == Kind::Bool => Ownership::Nothing,
            ownership => ownership,
        };
        self[id] = Value { ownership, ..Value::unboxed(kind, &words) };
        self.note_unboxing(id);
    }

    /// Unboxes what should be a float as a real, since callers often give an int for one. The hint stays `Float`.
    pub fn presume_float(&mut self, id: ValueId) {
        let Value { kind: Kind::Object(None) | Kind::Word, ownership, .. } = self[id] else { return };
        let Some(held) = ownership.operand() else { return };
        let [guard, is_int] = match ownership.is_word() {
            true => [&p::WORD_PRESUME_FLOAT, &p::WORD_IS_INT],
            false => [&p::PRESUME_FLOAT, &p::OBJECT_IS_INT],
        };
        let words = [self.guard(guard, &[held]), self.compute(is_int, &[held])];
        self[id] = Value { ownership, hint: Hint::Float, ..Value::unboxed(Kind::Real, &words) };
        self.note_unboxing(id);
    }

    /// Guards that a presumed float is one.
    pub fn confirm_float(&mut self, id: ValueId) {
        if self[id].is_presumed_float() {
            let is_float = self.arithmetic(Type::Flag, self[id].words[1], "==", Operand::Int(0));
            self.require(is_float);
            self[id].kind = Kind::Float;
            self[id].words.truncate(1);
        }
    }

    /// The value as a signed machine integer, under a guard if need be.
    pub fn as_int(&mut self, id: ValueId) -> Operand {
        self.unbox(id, Kind::Int);
        let Value { kind, words, .. } = self[id].clone();
        match kind {
            Kind::Int => words[0],
            Kind::Bool if words[0].reg().is_none() => words[0],
            Kind::Bool => self.copy(Type::Int, words[0]),
            Kind::UInt => self.guard(&p::SIGNED, &words),
            Kind::Real => self.guard(&p::REAL_INT, &words),
            _ => self.give_up_on(id, Operand::Int(0)),
        }
    }

    /// The value as a double. An int is rounded, as arithmetic with a float rounds it.
    pub fn as_double(&mut self, id: ValueId) -> Operand {
        if !self[id].is_presumed_float() {
            self.unbox(id, Kind::of_hint(&self[id].hint).unwrap_or(Kind::Real));
        }
        match (&self[id].kind, self[id].words.first()) {
            (Kind::Float | Kind::Real, Some(&word)) => word,
            (Kind::Int | Kind::Bool, Some(&Operand::Int(value))) => Operand::Float((value as f64).to_bits()),
            (Kind::Int | Kind::Bool, Some(&word)) => self.compute(&p::TO_DOUBLE, &[word]),
            (Kind::UInt, Some(&word)) => self.compute(&p::UNSIGNED_TO_DOUBLE, &[word]),
            _ => self.give_up_on(id, Operand::Float(0)),
        }
    }

    /// For a value that cannot take the form asked of it: the code that follows never runs.
    fn give_up_on(&mut self, id: ValueId, stand_in: Operand) -> Operand {
        self.needs_whole(id);
        self.require(Operand::Int(0));
        stand_in
    }

    /// If the value was wrapped, the next attempt computes it exactly.
    pub fn needs_whole(&mut self, id: ValueId) {
        if self[id].kind == Kind::Wrapped {
            let (function, reg) = self.wrapped[&self[id].words[0]];
            self.findings.is_new |= self.findings.exact.entry(function).or_default().insert(reg);
        }
    }

    /// The value as an object, which is made now if there is none yet. It may be null.
    pub fn object(&mut self, id: ValueId) -> Operand {
        let Value { kind, words, ownership, .. } = self[id].clone();
        let made = match (&kind, ownership) {
            (
                _,
                Ownership::Stable(object)
                | Ownership::Borrowed(object)
                | Ownership::Owned(object)
                | Ownership::Nullable(object),
            ) => return object,
            (Kind::Null, _) => return Operand::Null,
            (Kind::Machine(_), _) => return words[0],
            (Kind::Bool, _) => return self.compute(&p::BOOL, &words),
            (Kind::Method(class, name), _) => {
                let name = self.constant(Constant::str(name));
                self.allocate(&p::METHOD_OF, &[class.symbol(), name])
            }
            (Kind::Word, Ownership::OwnedWord(word)) => self.allocate(&p::TAKE_WORD, &[word]),
            (_, Ownership::Argument(word)) => self.allocate(&p::BOX_WORD, &[word]),
            _ if kind.is_unboxed() => self.box_number(id),
            _ => self.build(id),
        };
        let value = &mut self[id];
        value.ownership = Ownership::Owned(made);
        if !kind.is_unboxed() {
            (value.kind, value.words, value.parts) = (Kind::Object(kind.exact()), Vec::new(), Vec::new());
        }
        made
    }

    /// A call that fails only when memory runs out, and that returns a new reference.
    pub fn allocate(&mut self, primitive: &'static Primitive, args: &[Operand]) -> Operand {
        let exit = self.memory_exit();
        self.commit();
        self.call(primitive, args, Some(exit))
    }

    /// The same for an object of any size. A program may well recover from that failure, so it gets a proper exit if
    /// there can be one.
    pub fn allocate_large(&mut self, primitive: &'static Primitive, args: &[Operand]) -> Operand {
        let exit = if self.checkpoint().is_some() { self.guard_exit() } else { self.memory_exit() };
        self.commit();
        self.call(primitive, args, Some(exit))
    }

    fn box_number(&mut self, id: ValueId) -> Operand {
        self.needs_whole(id);
        let Value { kind, mut words, ownership, .. } = self[id].clone();
        let primitive = match kind {
            Kind::Int => &p::BOX_INT,
            Kind::Float => &p::BOX_FLOAT,
            Kind::Real => &p::BOX_REAL,
            Kind::Complex => &p::BOX_COMPLEX,
            Kind::Char => &p::BOX_CHAR,
            _ => &p::BOX_UINT,
        };
        words.insert(0, ownership.operand().unwrap_or(Operand::Int(0)));
        self.allocate(primitive, &words)
    }

    /// Allocates a container, an instance or an iterator that has so far been only its parts.
    fn build(&mut self, id: ValueId) -> Operand {
        let Value { kind, parts, .. } = self[id].clone();
        if kind.is_iterator() {
            // The next attempt makes a real one.
            for (var, _) in self.here.state.vars.iter().filter(|&(_, &held)| held == id) {
                if let Slot::Reg(reg) = var.slot {
                    self.findings.is_new |=
                        self.findings.exact.entry(self.stack[var.depth].0).or_default().insert(reg);
                }
            }
            self.require(Operand::Int(0));
            return self.copy(Type::Object, Operand::Null);
        }
        let mut args: Vec<Operand> = parts.iter().map(|&part| self.object(part)).collect();
        self.may_collect();
        let count = Operand::Int(args.len() as i64 - i64::from(kind != Kind::Tuple));
        let (made, fields) = match kind {
            Kind::Cell => return self.allocate(&p::BUILD_CELL, &args),
            Kind::Empty(Exact::List) => return self.allocate(&p::EMPTY_LIST, &[]),
            Kind::Empty(Exact::Dict) => return self.allocate(&p::EMPTY_DICT, &[]),
            Kind::Empty(_) => return self.allocate(&p::EMPTY_SET, &[]),
            Kind::Instance(_, site) => {
                let made = self.allocate(&p::NEW_INSTANCE, &[Operand::Site(site), args.remove(0), count]);
                (
                    made,
                    Some([Operand::Site(site), self.compute(&p::NEW_FIELDS, &[Operand::Site(site), made])]),
                )
            }
            _ => (self.allocate(&p::BLANK_TUPLE, &[count]), None),
        };
        let references = self.here.state.references();
        for (index, &part) in parts[parts.len() - args.len()..].iter().enumerate() {
            let is_last_use =
                references.iter().filter(|&&other| other == part).count() == 1 && references.contains(&id);
            let item =
                self.transfer(part, is_last_use && parts.iter().filter(|&&other| other == part).count() == 1);
            match fields {
                Some([site, fields]) => {
                    self.compute(&p::INIT_FIELD, &[site, fields, Operand::Int(index as i64), item])
                }
                None => self.compute(&p::INIT_ITEM, &[made, Operand::Int(index as i64), item]),
            };
        }
        if kind == Kind::Tuple && !parts.iter().all(|&part| self[part].kind.is_atom()) {
            self.compute(&p::FINISH_TUPLE, &[made]);
        }
        made
    }

    /// Provides a reference to the value's object for something that steals it: the fast body's own,
    /// if it has one that it no longer needs.
    pub fn transfer(&mut self, id: ValueId, is_last_use: bool) -> Operand {
        let object = self.object(id);
        self.commit();
        match self[id].ownership {
            Ownership::Owned(_) | Ownership::Nullable(_) if is_last_use => {
                self[id].ownership = Ownership::Stable(object)
            }
            _ if matches!(self[id].kind, Kind::Null | Kind::Machine(_)) => {}
            _ if self[id].kind == Kind::Bool || self.literal(id) == Some(&Constant::None) => {
                self.compute(&p::RETAIN_SINGLETON, &[object]);
            }
            ownership => {
                self.push(Op::IncRef { value: object, nullable: matches!(ownership, Ownership::Nullable(_)) })
            }
        }
        object
    }

    /// The value as an argument of a native call, which borrows it.
    pub fn borrow_word(&mut self, id: ValueId) -> Operand {
        let Value { kind, words, ownership, .. } = self[id].clone();
        let tagged = match (&kind, ownership) {
            (_, Ownership::Argument(word)) | (Kind::Word, Ownership::OwnedWord(word)) => return word,
            _ if self.literal(id).is_some() && self[id].is_small_int() => {
                return self.compute(&p::SMALL_WORD, &words);
            }
            (Kind::Int, Ownership::Nothing | Ownership::OwnedWord(_)) => self.guard(&p::TAG_INT, &words),
            (Kind::Float, Ownership::Nothing | Ownership::OwnedWord(_)) => self.guard(&p::TAG_FLOAT, &words),
            (Kind::Real, Ownership::Nothing | Ownership::OwnedWord(_)) => self.guard(&p::TAG_REAL, &words),
            _ => {
                let object = self.object(id);
                return self.compute(&p::OBJECT_WORD, &[object]);
            }
        };
        ownership.operand().map_or(tagged, |word| self.compute(&p::EITHER_WORD, &[word, tagged]))
    }

    /// The value as a word that its receiver owns.
    pub(super) fn transfer_word(&mut self, id: ValueId, is_last_use: bool) -> Operand {
        let Value { kind, mut words, ownership, .. } = self[id].clone();
        let primitive = match (&kind, ownership) {
            (_, Ownership::Argument(word)) => {
                self.commit();
                return self.compute(&p::RETAIN_WORD, &[word]);
            }
            (Kind::Word, Ownership::OwnedWord(word)) if is_last_use => {
                self.commit();
                self[id].ownership = Ownership::Argument(word);
                return word;
            }
            (Kind::Int, Ownership::Nothing | Ownership::OwnedWord(_)) if is_last_use => &p::INT_RESULT,
            (Kind::Float, Ownership::Nothing | Ownership::OwnedWord(_)) if is_last_use => &p::FLOAT_RESULT,
            (Kind::Real, Ownership::Nothing | Ownership::OwnedWord(_)) if is_last_use => &p::REAL_RESULT,
            _ if self[id].is_small_int() => return self.compute(&p::SMALL_WORD, &words),
            _ => {
                let object = self.transfer(id, is_last_use);
                return self.compute(&p::OWNED_OBJECT_WORD, &[object]);
            }
        };
        words.insert(0, ownership.operand().unwrap_or(Operand::Int(0)));
        let word = self.allocate(primitive, &words);
        self[id].ownership = Ownership::Nothing;
        word
    }

    /// Guards that a result which should be no number is an object. Boxing it later would be an effect,
    /// after which an inlined call can have no guards.
    pub fn expect_object(&mut self, id: ValueId) {
        let Value { kind: Kind::Word, ownership: Ownership::OwnedWord(word), ref hint, .. } = self[id] else {
            return;
        };
        if matches!(hint.present(), Hint::Instance(_) | Hint::AnyInstance | Hint::Str | Hint::Of(..)) {
            let hint = hint.clone();
            self[id] =
                Value::object(Ownership::Owned(self.guard(&p::OWNED_WORD_OBJECT, &[word])), None, hint);
        }
    }

    /// Borrows what a guard finds at `place`.
    pub fn load_place(&mut self, guard: &'static Primitive, place: Operand, hint: Hint) -> ValueId {
        let object = self.guard(guard, &[place]);
        self.add(Value::object(Ownership::Borrowed(object), None, hint))
    }

    pub fn is_only_iterated(&self, call: &Call) -> bool {
        let is_needed = |dest| self.findings.exact.get(&self.id()).is_some_and(|exact| exact.contains(dest));
        call.dest.is_some_and(|dest| self.usage().iterated.contains(dest) && !is_needed(dest))
    }

    pub fn add_record(&mut self, items: &[ValueId]) -> ValueId {
        let hint = Hint::of(Container::Record, items.iter().map(|&item| self[item].hint.clone()));
        self.add(Value::with_parts(Kind::Tuple, &[], items, hint))
    }

    pub fn add_word(&mut self, word: Operand, hint: Hint) -> ValueId {
        self.add(Value { ownership: Ownership::OwnedWord(word), hint, ..Value::unboxed(Kind::Word, &[]) })
    }

    /// The call's result, if it is `allowed` to be less than whole. An exit could not box it, so one is kept in reach.
    pub fn partial_result(&mut self, call: &Call, allowed: &EntitySet<Reg>) -> Option<Reg> {
        let is_needed_whole =
            |dest| self.findings.exact.get(&self.id()).is_some_and(|exact| exact.contains(dest));
        let dest = call.dest.filter(|&dest| allowed.contains(dest) && !is_needed_whole(dest))?;
        self.checkpoint().map(|_| dest)
    }

    pub fn add_wrapped(&mut self, dest: Reg, word: Operand) -> ValueId {
        self.wrapped.insert(word, (self.id(), dest));
        self.add_unboxed(Kind::Wrapped, word)
    }

    pub fn nothing(&mut self) -> ValueId {
        self.add_constant(&Constant::None)
    }

    pub fn read_arguments(&mut self, call: &Call) -> Vec<ValueId> {
        call.args.iter().map(|&arg| self.read(arg)).collect()
    }

    /// The class of the program that a value is expected to be an instance of.
    pub fn class_of(&self, id: ValueId) -> Option<ClassId> {
        if let Hint::Instance(class) = *self[id].hint.present() { Some(class) } else { None }
    }
}
