//! The start of a fast body, and what is done once it is complete.

use cranelift_entity::EntitySet;

use super::Engine;
use super::state::{Frame, Kind, Ownership, Value, ValueId};
use crate::facts::{Heat, Hint};
use crate::ir::primitives::fast as p;
use crate::ir::*;
use crate::passes::simplify::simplify;
use crate::specialize::analysis::Slot;
use crate::specialize::notes::Notes;
use crate::specialize::resumes::Specialized;

impl Engine<'_> {
    /// Reads the whole function once.
    pub fn run(&mut self) {
        self.notes.weight = 1;
        if self.host().kind.can_suspend() {
            self.enter_generator();
        } else {
            self.enter_function();
        }
        self.walk(None);
    }

    /// Whether this attempt has found out something, so that its code is of no use.
    pub fn needs_another_attempt(&mut self) -> bool {
        std::mem::take(&mut self.findings.is_new)
    }

    pub fn notes(&self) -> &Notes {
        &self.notes
    }

    pub fn finish(mut self) -> Specialized {
        // Nothing but exits comes after the code that is expected to run.
        let mut is_hot = EntitySet::new();
        let body = &mut self.fast.body;
        let mut pending: Vec<BlockId> = body.order[..1].iter().chain(&body.resumes).copied().collect();
        while let Some(block) = pending.pop() {
            if !matches!(body.blocks[block].control, Control::Exit(_)) && is_hot.insert(block) {
                pending.extend(body.blocks[block].control.targets());
            }
        }
        body.order.sort_by_key(|&block| !is_hot.contains(block));
        // Only a call that was not inlined after all may have assumed anything.
        if self.fast.assumptions.is_empty() {
            let asks =
                |op: &Op| matches!(op, Op::Call(call) if std::ptr::eq(call.primitive, &p::ASSUMPTIONS_HOLD));
            body.blocks.values_mut().for_each(|block| block.ops.retain(|op| !asks(op)));
        }
        simplify(body);
        self.name_placed_fields();
        self.fast.has_handlers = self.usage().has_handlers;
        self.fast.is_lean =
            self.observed().heat != Heat::Hot && (!self.notes.is_mostly_native() || self.mostly_calls());
        Specialized {
            keepers: self.keepers().len(),
            fast: self.fast,
            constants: self.constants,
            sites: self.sites,
            resumes: self.exits.resumes,
            headers: self.exits.headers,
        }
    }

    /// Such a body costs the C compiler much time, and spends little of its own in any one place.
    fn mostly_calls(&self) -> bool {
        const MANY_CALLS: usize = 12;
        let body = &self.fast.body;
        let calls = body.order.iter().flat_map(|&block| body.blocks[block].calls());
        calls.filter(|call| call.primitive.runs_unknown_code()).count() > MANY_CALLS
            && self.notes.calls_often()
    }

    fn parameters(&self) -> impl Iterator<Item = (LocalId, Hint)> + use<> {
        let locals = self.host().locals.keys().take(self.host().signature.count());
        locals
            .map(|local| (local, self.variable_hint(self.var(Slot::Local(local)))))
            .collect::<Vec<_>>()
            .into_iter()
    }

    fn enter_function(&mut self) {
        let (mut saves, mut words, mut needs_object) = (Vec::new(), Vec::new(), 0);
        for (index, (local, hint)) in self.parameters().enumerate() {
            let word = Operand::Argument(index as u8);
            saves.push(Op::Call(Call::new(&p::SAVE_WORD, vec![Operand::Int(index as i64), word], None, 0)));
            needs_object |= i64::from(!hint.present().is_number()) << index;
            if self.usage().is_rebound(local) && !hint.is_number() {
                self.fast.rebound |= 1 << index;
            }
            words.push((local, word, hint));
        }
        self.fast.saved_words = words.len();
        let result = self.reg(Type::Word);
        saves.push(Op::Call(Call::new(&p::FALL_BACK, vec![Operand::Int(needs_object)], Some(result), 0)));
        let fall_back = self.fast.body.append(saves, Control::Return(result.into()));
        self.start_with_exit(fall_back);
        if self.findings.has_frame {
            self.guard(&p::CAN_RESERVE, &[]);
        }
        if self.findings.assumes {
            self.check_assumptions();
        }
        for (index, (local, word, hint)) in words.into_iter().enumerate() {
            let value = if needs_object >> index & 1 == 1 {
                Value::object(Ownership::Stable(self.guard(&p::WORD_OBJECT, &[word])), None, hint)
            } else {
                Value { ownership: Ownership::Argument(word), hint, ..Value::unboxed(Kind::Word, &[]) }
            };
            let id = self.add(value);
            self.bind(Slot::Local(local), id);
            self.anticipate(local, id);
        }
        // Falling back runs the whole call in the generic body, with no re-entry to the loops here.
        if !self.usage().headers.is_empty() {
            self.commit();
        }
    }

    /// A generator's frame exists already. The parameters that are never rebound stay in it.
    fn enter_generator(&mut self) {
        let (start, generic) = (self.block(), self.block());
        let is_new = self.compute(&p::IS_STARTING, &[]);
        self.end(Control::Branch { flag: is_new, then: start, orelse: generic });
        self.here.block = generic;
        self.continue_generic();
        self.here.block = start;
        self.keep_parameters().into_iter().for_each(|op| self.push(op));
        for (local, hint) in self.parameters() {
            let ownership = match self.usage().is_rebound(local) {
                true => Ownership::Owned(self.compute(&p::TAKE_LOCAL, &[Operand::Slot(local)])),
                false => Ownership::Stable(self.copy(Type::Object, Operand::Local(local))),
            };
            let id = self.add(Value::object(ownership, None, hint));
            self.bind(Slot::Local(local), id);
        }
        self.here.state.frame = Frame::Pushed;
        self.findings.runs_unknown_code = true;
        self.compute(&p::START_HOMES, &[]);
        self.start_homes();
        for (local, _) in self.parameters() {
            let id = self.read(Operand::Local(local));
            self.anticipate(local, id);
        }
    }

    /// Checks now what the uses of a local will need, so that loops do not check it again.
    pub(super) fn anticipate(&mut self, local: LocalId, id: ValueId) {
        let demand = self.usage().demand(Slot::Local(local));
        if self[id].hint == Hint::Unknown {
            self[id].hint = self.variable_hint(self.var(Slot::Local(local)));
        }
        if matches!(self[id].hint, Hint::Optional(_)) || self.function().locals[local].kind == LocalKind::Cell
        {
            return;
        }
        let is_parameter =
            matches!(self[id].ownership, Ownership::Argument(_)) && !self.usage().headers.is_empty();
        match (self.expected_number(id), self.expected_class(id)) {
            (Some(Kind::Float), _) if demand.number && is_parameter => self.presume_float(id),
            (Some(kind), _) if demand.number => self.unbox(id, kind),
            (_, Some(class)) if demand.items && self[id].kind == Kind::Object(None) => {
                _ = self.as_exact(id, class)
            }
            _ => {}
        }
    }
}
