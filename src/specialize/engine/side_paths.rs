//! Lets a failed guard cost one op, rather than the rest of the call.
//!
//! The guards of the op lead to a *side path*, which runs the generic op and joins the fast body again. The price is that the
//! code after the join must allow for unknown code, so this is for guards that may well fail every time.

use super::Engine;
use super::state::ValueId;
use crate::ir::primitives::fast as p;
use crate::ir::*;
use crate::specialize::notes::{Refusal, Ruling};

impl Engine<'_> {
    /// Whether the code here runs unknown code anyway, so that a side path would take little from it.
    pub fn can_afford_side_path(&self) -> bool {
        let is_in_loop = self.usage().in_loop.contains(self.position().block);
        self.depth() == 0
            && if is_in_loop {
                self.findings.loops_over_unknown_code
            } else {
                self.findings.runs_unknown_code
            }
    }

    /// Applies a rule with a side path. If it refuses, nothing is left of it.
    pub fn with_side_path(
        &mut self,
        call: &Call,
        args: &[ValueId],
        rule: impl FnOnce(&mut Self) -> Ruling<ValueId>,
    ) -> Ruling<ValueId> {
        let (before, at, notes) = (self.here.clone(), self.position(), self.notes.clone());
        let (length, side) = (self.fast.body.blocks[before.block].ops.len(), self.block());
        self.compute(&p::START_SIDE_PATH, &[]);
        let checkpoint = self.start_with_exit(side);
        let diverted = self.diverted.len();
        let result = rule(self).inspect_err(|_| {
            self.diverted.truncate(diverted);
            self.cut_back(before.block, length);
            (self.here, self.notes) = (before.clone(), notes);
        })?;
        self.commit();
        if !self.checkpoints[checkpoint].is_used || self.has_left {
            return Ok(result);
        }
        let hint = self.result_hint(call);
        if self.position() == at {
            self.finish_path(call, result, &hint);
        }
        self.sweep();
        let (end, notes) = (self.position(), self.notes.clone());
        let direct = self.switch_to(before.continuing_in(side));
        self.move_to(at.block, at.index);
        self.is_on_side_path = true;
        self.generic(call, args, Refusal::NoRule);
        self.advance();
        self.sweep();
        // The rule may have taken the next op with it.
        while self.position() != end {
            let op = &self.function().body.blocks[at.block].ops[self.position().index];
            let Op::Call(next) = op else { unreachable!("rules fuse only calls") };
            let args = self.read_arguments(next);
            self.generic(next, &args, Refusal::NoRule);
            self.advance();
            self.sweep();
        }
        (self.is_on_side_path, self.notes) = (false, notes);
        self.merge(vec![direct, self.here.clone()]);
        Ok(self.nothing())
    }
}
