//! Reads a callee's body in place of a call, and takes back what does not work out.

use super::state::{Frame, Kind, ValueId};
use super::{Engine, Path};
use crate::facts::{Hint, Place};
use crate::ir::primitives::{Fails, Meaning};
use crate::ir::*;
use crate::specialize::analysis::{Position, Slot, Usage};

/// Limits on inlining: the nesting, and the registers of the result.
const DEEPEST_INLINING: usize = 4;
const MOST_REGISTERS: usize = 4000;

impl Engine<'_> {
    /// Ends a call that has a result of its own on each path, and joins those. No value of before may be used afterwards.
    pub fn choose(&mut self, call: &Call, outcomes: Vec<(Path, ValueId)>) -> ValueId {
        let (at, mut paths) = (self.position(), Vec::new());
        for (path, result) in outcomes {
            self.here = path;
            self.move_to(at.block, at.index);
            self.finish_path(call, result, &Hint::Unknown);
            paths.push(self.here.clone());
        }
        self.merge(paths);
        self.nothing()
    }

    /// Moves past a call on one of several paths, with a number in the form that they will share.
    pub fn finish_path(&mut self, call: &Call, result: ValueId, hint: &Hint) {
        call.dest.into_iter().for_each(|dest| self.bind(Slot::Reg(dest), result));
        self.advance();
        self.sweep();
        let is_read = call.dest.is_some_and(|dest| self.usage().is_live(self.position(), Slot::Reg(dest)));
        if let Some(kind) = Kind::of_hint(hint).filter(|_| is_read && hint.is_number()) {
            self.unbox(result, kind);
        }
    }

    pub fn may_inline(&self, id: FuncId) -> bool {
        self.usage_of(id).is_some_and(Usage::is_small)
            && self.module().functions[id].kind == FunctionKind::Plain
            && self.may_copy(id)
            && self.stack.iter().all(|&(outer, _)| outer != id)
    }

    /// Whether ops of the function may stand here, whatever its size.
    pub(super) fn may_copy(&self, id: FuncId) -> bool {
        (!self.is_neighbour(id) || may_inline_elsewhere(&self.module().functions[id]))
            && self.has_room_to_inline()
    }

    pub fn has_room_to_inline(&self) -> bool {
        self.depth() < DEEPEST_INLINING && self.fast.body.regs.len() < MOST_REGISTERS
    }

    /// Runs `try_it`, and takes back the code that it added if it gives nothing or needs a real call.
    pub fn attempt(&mut self, try_it: impl FnOnce(&mut Self) -> Option<ValueId>) -> Option<ValueId> {
        self.checkpoint().filter(|_| !self.cannot_inline)?;
        let (here, notes) = (self.here.clone(), self.notes.clone());
        let length = self.fast.body.blocks[here.block].ops.len();
        let assumed = (self.fast.assumptions.len(), self.fast.assumed_functions.len());
        let diverted = self.diverted.len();
        let result = try_it(self).filter(|_| !self.cannot_inline);
        (self.cannot_inline, self.has_left) = (false, false);
        if result.is_none() {
            self.cut_back(here.block, length);
            self.diverted.truncate(diverted);
            self.fast.assumptions.truncate(assumed.0);
            self.fast.assumed_functions.truncate(assumed.1);
            (self.here, self.notes) = (here, notes);
        }
        result
    }

    /// Reads the callee's body in place of the call. Every guard in it leaves to before the call, so the
    /// callee never needs a frame, and is given up where it would.
    pub fn inline(&mut self, function: ValueId, id: FuncId, args: &[ValueId]) -> Option<ValueId> {
        let callee = &self.knowledge.module.functions[id];
        if args.len() != callee.signature.count() || callee.signature.star || callee.signature.double_star {
            return None;
        }
        self.checkpoint()?;
        // What the caller is done with belongs to the callee alone from here on.
        let at = self.position();
        self.advance();
        let mut state = std::mem::take(&mut self.here.state);
        self.forget_dead(&mut state);
        self.here.state = state;
        self.move_to(at.block, at.index);
        self.stack.push((id, Position { block: callee.body.entry(), index: 0 }));
        self.bind(Slot::Callee, function);
        for (local, &arg) in callee.locals.keys().zip(args) {
            let declared = self.knowledge.hints.at(Place::Local(id, local));
            let says_more = match (self[arg].hint.present(), &declared) {
                (Hint::Unknown | Hint::Mixed, _) | (Hint::AnyInstance, Hint::Instance(_)) => true,
                (&Hint::Instance(base), &Hint::Instance(class)) => {
                    self.knowledge.summary.lineage(class).skip(1).any(|other| other == base)
                }
                _ => false,
            };
            if says_more && matches!(self[arg].kind, Kind::Object(None) | Kind::Word) {
                self[arg].hint = declared;
            }
            self.needs_whole(arg);
            self.bind(Slot::Local(local), arg);
        }
        let returned = self.walk(None);
        let result = (!self.cannot_inline && !returned.is_empty()).then(|| {
            self.merge(returned);
            self.here.state.vars.remove(&self.var(Slot::Result))
        });
        self.stack.pop();
        self.has_left = false;
        self.notes.inlined(self.line, &callee.qualname);
        result.flatten()
    }

    /// Leaves the fast body on the current path, and goes on after the current op where `paths` meet.
    pub fn join_or_leave(&mut self, paths: Vec<Path>) -> ValueId {
        self.leave();
        self.advance();
        self.merge(paths);
        self.nothing()
    }

    /// Joins the paths on which a method was inlined with the current one, on which it was called. `before` is the path
    /// from which they all came.
    pub fn join_dispatch(&mut self, mut paths: Vec<Path>, before: &Path) -> ValueId {
        if paths.iter().all(|path| path.state.frame == Frame::Absent) {
            self.give_back_frame(before);
        }
        let mut known = before.state.lookups.clone();
        known.retain(|lookup| paths.iter().all(|path| path.state.lookups.contains(lookup)));
        self.recheck_fields(&known);
        paths.push(self.here.clone());
        self.merge(paths);
        self.nothing()
    }
}

/// Whether another module may have its own copy of a function. Tools listen to a function by its descriptor, and modules
/// share no constants but those that the interpreter has only one of.
fn may_inline_elsewhere(function: &Function) -> bool {
    let has_identity = |operand: Operand| match function.literal(operand) {
        Some(Constant::Str(text)) => {
            text.0.len() > 1 && !text.0.iter().all(|&byte| byte == b'_' || byte.is_ascii_alphanumeric())
        }
        Some(Constant::Tuple(items) | Constant::FrozenSet(items)) => !items.is_empty(),
        Some(Constant::Bytes(bytes)) => bytes.len() > 1,
        _ => false,
    };
    let hands_on = |block: &Block| {
        let only_reads = |op: &&Op| matches!(op, Op::Call(call) if matches!(call.primitive.meaning, Meaning::Contains | Meaning::Test | Meaning::Compare));
        let raises = block.calls().any(|call| call.primitive.fails == Fails::Always);
        let uses = block.ops.iter().filter(|op| !raises && !only_reads(op)).flat_map(Op::uses);
        uses.chain(block.control.uses()).any(|(operand, _)| has_identity(operand))
    };
    function.tracing.is_none()
        && !function.body.order.iter().any(|&block| hands_on(&function.body.blocks[block]))
}
