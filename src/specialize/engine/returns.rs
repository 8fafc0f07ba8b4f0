//! Returning and yielding.

use super::Engine;
use super::state::{Kind, Ownership, Value, ValueId, Var};
use super::traversal::Walk;
use crate::ir::primitives::fast::MOST_WORDS;
use crate::ir::primitives::{Meaning, Primitive, fast as p};
use crate::ir::*;
use crate::specialize::analysis::{Position, Slot};

/// Whether the function's fast body may return a tuple as its items, which its callers must then expect.
pub fn may_return_items(function: &Function) -> bool {
    !function.kind.can_suspend() && function.calls().any(|call| call.primitive.meaning == Meaning::NewTuple)
}

impl Engine<'_> {
    pub(super) fn return_value(&mut self, id: ValueId) {
        let is_generator = self.host().kind.can_suspend();
        let is_separate = may_return_items(self.host())
            && self[id].kind == Kind::Tuple
            && self[id].parts.len() <= MOST_WORDS;
        let results = if is_separate { self[id].parts.clone() } else { vec![id] };
        // Whatever can fail comes first, while the generic body can still take over.
        for &result in &results {
            let is_repeated = results.iter().filter(|&&other| other == result).count() > 1;
            let is_word = matches!(self[result].kind, Kind::Int | Kind::Float | Kind::Real | Kind::Word);
            if is_generator || is_repeated || !is_word {
                self.object(result);
            } else if is_separate && self.usage().has_handlers && self[result].kind != Kind::Word {
                self.borrow_word(result);
            }
        }
        let mut words = Vec::new();
        for (index, &result) in results.iter().enumerate() {
            let is_last_use = !results[index + 1..].contains(&result);
            words.push(
                if is_separate
                    && self.usage().has_handlers
                    && self[result].kind.is_number()
                    && self[result].kind != Kind::Bool
                    && self[result].ownership.object().is_none()
                {
                    self.transfer_fitting_word(result)
                } else if is_generator {
                    self.transfer(result, true)
                } else {
                    self.transfer_word(result, is_last_use)
                },
            );
        }
        self.close_frame();
        self.end_locals();
        let word = match (is_separate, is_generator) {
            (true, _) => self.separate_items(&p::RETURN_ITEM, &words),
            (_, true) => self.compute(&p::OWNED_OBJECT_WORD, &words),
            _ => words[0],
        };
        self.end(Control::Return(word));
    }

    /// Yields. What the fast body holds waits in the frame, with the owned objects where the collector sees them.
    pub(super) fn suspend(&mut self, op: &Yield, walk: &mut Walk) {
        self.line = op.line;
        let id = self.read(op.value);
        self.update_homes();
        let words =
            self.here.state.values.iter().filter(|&(&other, value)| other != id && value.kind == Kind::Word);
        let pending: Vec<ValueId> = words.map(|(&id, _)| id).collect();
        pending.into_iter().for_each(|other| _ = self.object(other));
        let gives_word = op.kind == YieldKind::Value && self.host().kind == FunctionKind::Generator;
        let resume = Position { block: op.resume, index: 0 };
        let is_needed = self.outlives_yield(id, op, &[]);
        let is_separate =
            gives_word && !is_needed && self[id].kind == Kind::Tuple && !self.usage().has_handlers;
        let items = if is_separate { self[id].parts.clone() } else { vec![id] };
        let is_word = |this: &Self, item: ValueId| {
            let is_plain = matches!(this[item].kind, Kind::Int | Kind::Float | Kind::Real | Kind::Word);
            let is_alone = items.iter().filter(|&&other| other == item).count() == 1;
            gives_word && is_plain && is_alone && !this.outlives_yield(item, op, &[id])
        };
        // Whatever can fail comes first, while the generic body can still take over.
        for &item in &items {
            let can_fail_later = is_separate && self[item].kind != Kind::Word;
            if !is_word(self, item) {
                self.object(item);
            } else if can_fail_later {
                self.borrow_word(item);
            }
        }
        let mut words = Vec::new();
        for (index, &item) in items.iter().enumerate() {
            let is_last_use = !self.outlives_yield(item, op, &[id]) && !items[index + 1..].contains(&item);
            words.push(match self[item].ownership.object() {
                None if is_separate && self[item].kind != Kind::Word && self[item].kind != Kind::Bool => {
                    self.transfer_fitting_word(item)
                }
                None if is_word(self, item) => self.transfer_word(item, true),
                _ => {
                    let object = self.transfer(item, is_last_use);
                    self.compute(&p::OWNED_OBJECT_WORD, &[object])
                }
            });
        }
        let is_object = !is_separate && self[id].ownership.object().is_some();
        let mut value =
            if is_separate || is_object { words[0] } else { self.allocate(&p::YIELD_WORD, &words) };
        self.commit();
        let origin = self.position();
        for gone in [id]
            .into_iter()
            .chain(items)
            .filter(|&item| !self.outlives_yield(item, op, &[id]))
            .collect::<Vec<_>>()
        {
            let mut state = std::mem::take(&mut self.here.state);
            let vars: Vec<Var> =
                state.vars.iter().filter(|&(_, &held)| held == gone).map(|(&var, _)| var).collect();
            vars.into_iter().for_each(|var| self.forget(&mut state, var));
            self.here.state = state;
        }
        self.retire_waiting();
        self.sweep();
        self.may_collect();
        self.here.state.is_unwatched = [false; 2];
        if is_separate {
            let tuple = self.separate_items(&p::RETURN_ITEM, &words);
            value = self.compute(&p::YIELD_TUPLE, &[tuple]);
        }
        let is_ignored = !self.usage().is_live(resume, Slot::Reg(op.dest));
        if gives_word && is_ignored && !is_separate && self.host().name == "<genexpr>" {
            let is_consumed = self.compute(&p::IS_CONSUMED, &[value]);
            let left = self.fork(is_consumed);
            self.compute(&p::WAS_CONSUMED, &[value]);
            self.go(op.resume, walk);
            self.here = left;
            self.move_to(origin.block, origin.index);
        }
        self.push(Op::SetLine(op.line));
        let (saves, restores) = self.spill();
        saves.into_iter().for_each(|op| self.push(op));
        let entry = self.block();
        self.fast.body.resumes.push(entry);
        self.end(Control::Suspend {
            kind: op.kind,
            value,
            point: FIRST_FAST_RESUME + self.fast.body.resumes.len() as u32,
        });
        self.here.block = entry;
        restores.into_iter().for_each(|op| self.push(op));
        let exit = op.on_error.map(|handler| self.error_exit(handler));
        self.move_to(origin.block, origin.index);
        let sent = self.call(&p::RECEIVE, &[], exit);
        self.underline(op.span);
        let id = self.add(Value::object(
            Ownership::Owned(sent),
            None,
            self.hints().reg(self.id(), op.dest).clone(),
        ));
        if !is_ignored {
            self.bind(Slot::Reg(op.dest), id);
        }
        // A debugger may have changed the variables meanwhile. Those of a generator expression are its own.
        if self.host().name == "<genexpr>" {
            self.compute(&p::IGNORE_CHANGES, &[]);
        } else {
            self.move_to(resume.block, resume.index);
            self.sweep();
            self.guard(&p::IS_UNCHANGED, &[]);
        }
        self.notes.native(op.line, 2);
        self.go(op.resume, walk);
    }

    /// Whether anything but the values in `besides` leads to the value once the generator goes on.
    fn outlives_yield(&self, id: ValueId, op: &Yield, besides: &[ValueId]) -> bool {
        let state = &self.here.state;
        let is_read = |var: &Var| {
            let mut starts =
                [op.resume].into_iter().chain(op.on_error).map(|block| Position { block, index: 0 });
            starts.any(|start| self.usage().is_live(start, var.slot)) || self.is_kept(state, *var, id)
        };
        state.vars.iter().any(|(var, &held)| held == id && is_read(var))
            || state.values.iter().any(|(owner, value)| value.parts.contains(&id) && !besides.contains(owner))
    }

    /// [`Self::transfer_word`] for a number that a guard has shown to fit in a word, so that nothing can fail.
    fn transfer_fitting_word(&mut self, id: ValueId) -> Operand {
        let Value { kind, mut words, ownership, .. } = self[id].clone();
        if let Ownership::Argument(_) = ownership {
            return self.transfer_word(id, true);
        }
        self.commit();
        self[id].ownership = Ownership::Nothing;
        words.insert(0, ownership.operand().unwrap_or(Operand::Int(0)));
        let primitive = match kind {
            Kind::Int => &p::FITTING_INT,
            Kind::Float => &p::FITTING_FLOAT,
            _ => &p::FITTING_REAL,
        };
        self.compute(primitive, &words)
    }

    /// A tuple that is only its items, for something that takes them at once.
    pub fn separate_items(&mut self, put: &'static Primitive, words: &[Operand]) -> Operand {
        for (index, &word) in words.iter().enumerate() {
            self.compute(put, &[Operand::Int(index as i64), word]);
        }
        self.compute(&p::RETURN_TUPLE, &[Operand::Int(words.len() as i64)])
    }

    /// The ops that move every register of the state into the frame, and those that move them back.
    fn spill(&mut self) -> (Vec<Op>, Vec<Op>) {
        let (mut saves, mut restores, mut used) = (Vec::new(), Vec::new(), Spills::default());
        let mut spilled = Vec::new();
        for value in self.here.state.values.values().cloned().collect::<Vec<_>>() {
            let is_counted = matches!(value.ownership, Ownership::Owned(_) | Ownership::Nullable(_));
            let mut held = value.ownership.operand().map(|held| (held, is_counted));
            // A generator may end without being resumed, so the frame must own a number's box too.
            if let Ownership::OwnedWord(Operand::Reg(word)) = value.ownership {
                let (object, index) = (self.reg(Type::Nullable), used.objects);
                used.objects += 1;
                saves.push(Op::Call(Call::new(&p::BOX_OF_WORD, vec![word.into()], Some(object), 0)));
                saves.push(Op::Spill { index, value: object });
                restores.push(Op::Restore { dest: object, index });
                restores.push(Op::Call(Call::new(&p::OWNED_OBJECT_WORD, vec![object.into()], Some(word), 0)));
                held = None;
            }
            for (operand, is_counted) in value.words.iter().map(|&word| (word, false)).chain(held) {
                let Some(reg) = operand.reg().filter(|&reg| is_counted || !spilled.contains(&reg)) else {
                    continue;
                };
                spilled.push(reg);
                let count = if is_counted { &mut used.objects } else { &mut used.words };
                let index = std::mem::replace(count, *count + 1);
                // The frame treats an object as its own, so one that is not owned waits as a bare pointer.
                let bare =
                    (self.fast.body.regs[reg].is_object() && !is_counted).then(|| self.reg(Type::Pointer));
                saves.extend(bare.map(|dest| Op::Copy { dest, value: operand }));
                saves.push(Op::Spill { index, value: bare.unwrap_or(reg) });
                restores.push(Op::Restore { dest: bare.unwrap_or(reg), index });
                restores.extend(bare.map(|bare| Op::Copy { dest: reg, value: bare.into() }));
            }
        }
        self.fast.spills.objects = self.fast.spills.objects.max(used.objects);
        self.fast.spills.words = self.fast.spills.words.max(used.words);
        (saves, restores)
    }
}
