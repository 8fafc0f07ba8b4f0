//! What a fast body assumes about globals and tools. The globals are checked all at once, whenever the module's epoch
//! has moved; `runtime/fast/assumptions.c` reads the list.

use super::{Engine, FUNCTION};
use crate::ir::primitives::{Fails, Level, Primitive, events, fast as p};
use crate::ir::*;
use crate::specialize::analysis::Slot;

impl Engine<'_> {
    /// What the check of an assumption found, as `read` gives it.
    pub fn assume(
        &mut self,
        read: &'static Primitive,
        assumption: String,
        callee: Option<FuncId>,
    ) -> Operand {
        self.check_assumptions();
        // A method that is inlined may have been made by another execution of the module.
        if let Some(&inlined) = self.here.state.vars.get(&self.var(Slot::Callee))
            && self.function().parent != Some(self.summary().module_of(self.id()))
        {
            let function = self.object(inlined);
            self.guard(&p::SHARES_MODULE, &[function]);
        }
        let (index, is_new) = self.fast.assumptions.insert_full(assumption);
        self.fast.assumed_functions.extend(callee.filter(|_| is_new));
        let index = [Operand::Int(index as i64)];
        if read.fails == Fails::Never { self.compute(read, &index) } else { self.guard(read, &index) }
    }

    /// Only the generic body reports events. An inlined call asks once, at its start, whether any is wanted.
    pub fn event(&mut self, call: &Call, level: Level) {
        let ask = |this: &mut Self, level: Level| {
            let knows_of_others = this.here.state.is_unwatched[level as usize - 1];
            let guard = if knows_of_others { &p::IS_UNWATCHED_TOO } else { &p::IS_UNWATCHED };
            this.guard(guard, &[Operand::Function(this.id()), Operand::Int(level as i64)]);
        };
        if self.depth() == 0 && !self.here.state.is_unwatched[level as usize - 1] {
            ask(self, level);
            self.here.state.is_unwatched[level as usize - 1] = true;
        } else if self.depth() > 0 && call.primitive.name == events::START.primitive.name {
            ask(self, Level::Calls);
            if self.function().tracing.is_some_and(|tracing| tracing.level == Level::Lines) {
                ask(self, Level::Lines);
            }
        }
    }

    /// Guards that the module's globals are as the fast body assumes.
    pub(super) fn check_assumptions(&mut self) {
        self.findings.is_new |= !std::mem::replace(&mut self.findings.assumes, true);
        if !self.here.state.has_checked_assumptions {
            self.guard(&p::ASSUMPTIONS_HOLD, &[FUNCTION, Operand::Function(self.stack[0].0)]);
            self.here.state.has_checked_assumptions = true;
        }
    }
}
