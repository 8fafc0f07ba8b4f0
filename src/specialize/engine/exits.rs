//! The exits from the fast body to the generic one, and the re-entries at loop headers; see `ir::exits`.

use indexmap::IndexSet;

use super::state::{Frame, Kind, Ownership, State, Value, ValueId, Var};
use super::{Engine, Path};
use crate::ir::exits::{Description, Exit, Held, Reentry, Variable};
use crate::ir::primitives::fast as p;
use crate::ir::*;
use crate::passes::spill::assign_places;
use crate::specialize::analysis::{Position, Slot, bit};

/// A position of the generic body, and the state that stands for it.
pub struct Checkpoint {
    position: Position,
    state: State,
    exit: Option<BlockId>,
    pub is_used: bool,
}

#[derive(Default)]
pub struct Exits {
    /// Where the generic body must be able to start.
    pub resumes: IndexSet<Position>,
    /// The loop headers that it can return from.
    pub headers: Vec<BlockId>,
    out_of_memory: [Option<BlockId>; 2],
}

/// Describes the values of one state, each of them once.
struct Describer<'a> {
    state: &'a State,
    references: Vec<ValueId>,
    described: Vec<ValueId>,
    shared: Vec<ValueId>,
}

impl Engine<'_> {
    /// Makes sure that guards have somewhere to go, from here until the next effect.
    pub(super) fn checkpoint(&mut self) -> Option<usize> {
        if self.here.checkpoint.is_none() && self.depth() == 0 {
            let wrapped = self.here.state.values.iter().filter(|(_, value)| value.kind == Kind::Wrapped);
            wrapped.map(|(&id, _)| id).collect::<Vec<_>>().into_iter().for_each(|id| self.needs_whole(id));
            self.checkpoints.push(Checkpoint {
                position: self.position(),
                state: if self.findings.is_new { State::default() } else { self.here.state.clone() },
                exit: None,
                is_used: false,
            });
            self.here.checkpoint = Some(self.checkpoints.len() - 1);
        }
        self.here.checkpoint
    }

    /// Sends the guards that follow, until the next effect, to `exit`. Returns their checkpoint.
    pub(super) fn start_with_exit(&mut self, exit: BlockId) -> usize {
        self.checkpoints.push(Checkpoint {
            position: self.position(),
            state: State::default(),
            exit: Some(exit),
            is_used: false,
        });
        *self.here.checkpoint.insert(self.checkpoints.len() - 1)
    }

    /// Goes on in a generator's generic body, where that was suspended.
    pub(super) fn continue_generic(&mut self) {
        self.end(Control::Exit(Box::default()));
    }

    /// Where a failed guard goes. An inlined call has no generic body of its own to go to, so once it
    /// has had an effect it can have no more guards.
    pub(super) fn guard_exit(&mut self) -> BlockId {
        let Some(index) = self.checkpoint() else {
            self.cannot_inline = true;
            return self.here.block;
        };
        self.checkpoints[index].is_used = true;
        if let Some(exit) = self.checkpoints[index].exit {
            return exit;
        }
        let (position, state) =
            (self.checkpoints[index].position, std::mem::take(&mut self.checkpoints[index].state));
        // On the way into a handler, the error is still set.
        let has_error = position.index == 0 && self.usage_at(0).looping_handlers.contains(position.block);
        let exit = self.exit(position, &state, has_error);
        self.checkpoints[index].exit = Some(exit);
        exit
    }

    /// Where the current op goes with an error: to its handler, which is mostly in the generic body.
    pub(super) fn error_exit(&mut self, handler: BlockId) -> BlockId {
        if self.depth() == 0 && self.usage().follows(handler) {
            let block = self.block();
            self.divert(Path { block, state: self.here.state.clone(), checkpoint: None }, handler);
            return block;
        }
        if self.findings.is_new {
            return self.unfinished_exit();
        }
        let (origin, mut state) = (self.position(), self.here.state.clone());
        self.move_to(handler, 0);
        self.forget_dead(&mut state);
        let exit = self.exit(self.position(), &state, true);
        self.move_to(origin.block, origin.index);
        exit
    }

    /// Where a failed allocation goes. If no handler could run, the function just returns, and forgoes
    /// the clean-up that would need an exit for every box.
    pub(super) fn memory_exit(&mut self) -> BlockId {
        if self.usage_at(0).has_handlers || self.host().kind.can_suspend() {
            return self.guard_exit();
        }
        let is_open = usize::from(self.here.state.frame != Frame::Absent);
        if let Some(exit) = self.exits.out_of_memory[is_open] {
            return exit;
        }
        let close = Op::Call(Call::new(&p::CLOSE, Vec::new(), None, 0));
        let exit = self.fast.body.append(vec![close; is_open], Control::Return(Operand::Int(0)));
        *self.exits.out_of_memory[is_open].insert(exit)
    }

    /// Leaves the fast body for good, as before code that raises.
    pub fn leave(&mut self) {
        let exit = self.guard_exit();
        self.end(Control::Goto(exit));
        self.has_left = true;
    }

    fn resume_point(&mut self, position: Position) -> usize {
        self.exits.resumes.insert_full(position).0 + 1
    }

    /// The slots and raw words in which the generic body expects its variables at a position.
    fn places(&mut self, position: Position, state: &State) -> Vec<(ValueId, usize)> {
        let host = self.host();
        let spilled = assign_places(&host.body, self.usage_at(0).live_regs(position), &mut Spills::default());
        let local_count = host.locals.len() + self.keepers().len();
        let place = |(var, &id): (&Var, &ValueId)| match var.slot {
            Slot::Local(local) => Some((id, local.as_u32() as usize)),
            Slot::Reg(reg) => spilled.iter().find(|(other, _)| *other == reg).map(|&(_, index)| {
                (id, index as usize + if host.body.regs[reg].is_object() { local_count } else { 0 })
            }),
            _ => None,
        };
        state.vars.iter().filter_map(place).collect()
    }

    /// An attempt that has found something new is thrown away, so its exits need say nothing.
    fn unfinished_exit(&mut self) -> BlockId {
        self.fast.body.append(Vec::new(), Control::Exit(Box::default()))
    }

    fn exit(&mut self, position: Position, state: &State, has_error: bool) -> BlockId {
        if self.findings.is_new {
            return self.unfinished_exit();
        }
        let mut describer =
            Describer { state, references: state.references(), described: Vec::new(), shared: Vec::new() };
        let (mut variables, resident) = (Vec::new(), self.resident_parameters());
        for (id, place) in self.places(position, state) {
            match state[id].kind {
                Kind::Machine(kind) => variables.push(Variable::Raw(place, kind, state[id].words[0])),
                _ if resident.contains(&LocalId::from_u32(place as u32)) => {}
                _ => variables.push(Variable::Slot(place, self.describe(id, &mut describer))),
            }
        }
        let is_at_home = |&local: &LocalId| state.homes.is_retired(local) || resident.contains(&local);
        let home = |local| Variable::Home { local, may_stay: self.usage_at(0).deleted & bit(local) == 0 };
        variables.extend(self.host().locals.keys().filter(is_at_home).map(home));
        let emptied = |[_, keeper]: [LocalId; 2]| Variable::Slot(keeper.as_u32() as usize, Description::Null);
        variables.extend(self.keepers().into_iter().map(emptied));
        let unused = state
            .values
            .iter()
            .rev()
            .filter(|(id, value)| value.ownership.is_owned() && !describer.described.contains(id));
        let exit = Exit {
            resume: Some(self.resume_point(position)),
            has_frame: state.frame != Frame::Absent,
            has_error,
            variables,
            released: unused.filter_map(|(_, value)| value.ownership.operand()).collect(),
        };
        self.fast.body.append(Vec::new(), Control::Exit(Box::new(exit)))
    }

    fn describe(&mut self, id: ValueId, describer: &mut Describer) -> Description {
        if let Some(number) = describer.shared.iter().position(|&other| other == id) {
            return Description::Again(number);
        }
        describer.described.push(id);
        let value = &describer.state[id];
        let description = match (value.ownership, value.kind.form()) {
            (Ownership::Stable(object) | Ownership::Borrowed(object) | Ownership::Argument(object), _) => {
                Description::Object { object, held: Held::Borrowed, class: None }
            }
            (Ownership::Owned(object) | Ownership::Nullable(object), _)
            | (Ownership::OwnedWord(object), None) => {
                Description::Object { object, held: Held::Owned, class: None }
            }
            (Ownership::Nothing, None) => Description::Null,
            (ownership, Some(form)) => Description::Unmade {
                form,
                parts: value.parts.iter().map(|&part| self.describe(part, describer)).collect(),
                words: match &value.kind {
                    &Kind::Instance(_, site) => vec![Operand::Site(site)],
                    Kind::Method(class, name) => vec![class.symbol(), self.constant(Constant::str(name))],
                    // Its further words are only for the remainder that it is on its way to.
                    Kind::Wrapped => value.words[..1].to_vec(),
                    _ => value.words.clone(),
                },
                boxed: ownership.operand(),
            },
        };
        if describer.references.iter().filter(|&&other| other == id).count() < 2 {
            return description;
        }
        describer.shared.push(id);
        Description::Shared(Box::new(description))
    }

    /// Adds the re-entry from the generic body into a loop header, where `state` holds.
    pub(super) fn add_reentry(&mut self, header: BlockId, state: &State, target: BlockId) {
        let position = Position { block: header, index: 0 };
        let variable = |(id, place): (ValueId, usize)| match state[id].kind {
            Kind::Machine(kind) => Variable::Raw(place, kind, state[id].words[0]),
            _ => Variable::Slot(place, expectation(id, state)),
        };
        let mut variables: Vec<Variable> = self.places(position, state).into_iter().map(variable).collect();
        // A local that only handlers bind is unbound in the fast body, which has no room for it.
        for (local, _) in self.host().locals.iter().filter(|(_, local)| local.kind != LocalKind::Free) {
            let slot = Slot::Local(local);
            if self.usage().is_live(position, slot) && !state.vars.contains_key(&self.var(slot)) {
                variables.push(Variable::Slot(local.as_u32() as usize, Description::Null));
            }
        }
        let reentry =
            Reentry { resume: self.resume_point(position), variables, staying: self.resident_parameters() };
        let block = self.fast.body.append(
            [vec![Op::Reenter(Box::new(reentry))], self.keep_parameters()].concat(),
            Control::Goto(target),
        );
        let from_entry = self.switch_to(Path { block, state: state.clone(), checkpoint: None });
        self.restart_homes();
        self.here = from_entry;
        self.fast.body.reentries.push(block);
        self.exits.headers.push(header);
    }
}

/// What a variable of the generic body must hold to become the value.
fn expectation(id: ValueId, state: &State) -> Description {
    let Value { kind, words, parts, ownership, .. } = &state[id];
    match (ownership.operand(), kind.form()) {
        (boxed, Some(form)) => {
            let parts = parts.iter().map(|&part| expectation(part, state)).collect();
            Description::Unmade { form, words: words.clone(), parts, boxed }
        }
        (Some(object), None) => {
            let held = match ownership {
                Ownership::Stable(_) => Held::Borrowed,
                Ownership::Nullable(_) => Held::Nullable,
                _ => Held::Owned,
            };
            Description::Object { object, held, class: kind.exact() }
        }
        (None, None) => Description::Null,
    }
}
