//! Inlines the paths on which a callee returns early, such as the base case of a recursion, a loop that does not run, or a
//! coroutine that has nothing to wait for.
//!
//! Every other path, and every guard, leads to the real call before anything has been done.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::state::ValueId;
use super::{Engine, Path};
use crate::facts::Heat;
use crate::ir::primitives::{Meaning, fast as p, language};
use crate::ir::*;
use crate::specialize::analysis::{Slot, Usage};

/// Limits on the ops of a callee that is not recursive, on those that are inlined, and on the tries at finding them.
const LARGEST_CALLEE: usize = 48;
const MOST_EARLY_OPS: usize = 20;
const MOST_TRIES: usize = 6;

/// The part of a callee that is being inlined.
pub struct EarlyPart {
    blocks: EntitySet<BlockId>,
    /// The block that turned out to need a real call.
    failed: Option<BlockId>,
}

impl Engine<'_> {
    /// For a coroutine, that is only where its call is awaited at once.
    pub fn may_inline_early_returns(&self, id: FuncId) -> bool {
        let is_worth_it = |usage: &Usage| match self.module().functions[id].kind {
            FunctionKind::Coroutine => true,
            FunctionKind::Plain => {
                let is_repeated =
                    self.usage().in_loop.contains(self.position().block) || self.observed().heat == Heat::Hot;
                let loops = usage.headers.iter().any(|header| !usage.cold.contains(header));
                id == self.stack[0].0 || (usage.size <= LARGEST_CALLEE && (loops || is_repeated))
            }
            _ => false,
        };
        // Only the digest of a small function covers its body.
        let is_known =
            |usage: &Usage| !self.is_neighbour(id) || (usage.is_small() && !self.may_be_uncompiled(id));
        self.depth() == 0
            && self
                .usage_of(id)
                .is_some_and(|usage| !usage.has_handlers && is_known(usage) && is_worth_it(usage))
            && self.may_copy(id)
            && self.early_blocks(id, &EntitySet::new()).is_some()
    }

    /// Ends a call, with `call_it` on the paths that are not inlined.
    pub fn inline_early_returns(
        &mut self,
        call: &Call,
        callee: (ValueId, FuncId),
        args: &[ValueId],
        call_it: impl FnOnce(&mut Self) -> ValueId,
    ) -> ValueId {
        let (before, at) = (self.here.clone(), self.position());
        if self.module().functions[callee.1].kind == FunctionKind::Coroutine {
            self.await_early_returns(call, callee, args);
            return call_it(self);
        }
        let Some((result, side)) = self.inline_early_part(callee, args) else { return call_it(self) };
        let Some(side) = side else { return result };
        let hint = self.result_hint(call);
        self.finish_path(call, result, &hint);
        let early = self.switch_to(side);
        self.move_to(at.block, at.index);
        let result = call_it(self);
        if self.position() == at {
            self.finish_path(call, result, &hint);
            return self.join_dispatch(vec![early], &before);
        }
        // The call has taken the unpacking of its result with it.
        self.sweep();
        let called = self.switch_to(early);
        self.move_to(at.block, at.index + 1);
        self.apply_rule(&self.function().body.blocks[at.block].ops[at.index + 1]);
        let early = self.switch_to(called);
        self.join_dispatch(vec![early], &before)
    }

    /// Sends the paths on which an awaited coroutine returns without suspending past the `await`. They make no coroutine.
    fn await_early_returns(&mut self, call: &Call, callee: (ValueId, FuncId), args: &[ValueId]) {
        let at = self.position();
        let Block { ops, control, .. } = &self.function().body.blocks[at.block];
        let ([Op::Call(next)], Control::Yield(waiting)) = (&ops[at.index + 1..], control) else { return };
        if *next.primitive != language::GET_AWAITABLE || next.args[0].reg() != call.dest {
            return;
        }
        if let Some((result, Some(side))) = self.inline_early_part(callee, args) {
            self.bind(Slot::Reg(waiting.dest), result);
            let early = self.switch_to(side);
            self.divert(early, waiting.resume);
        }
    }

    /// Continues after an early return, and gives its result and the path that is left for the real call. A plain
    /// function may need none.
    fn inline_early_part(
        &mut self,
        (function, id): (ValueId, FuncId),
        args: &[ValueId],
    ) -> Option<(ValueId, Option<Path>)> {
        let (before, side, mut failed) = (self.here.clone(), self.block(), EntitySet::new());
        for _ in 0..MOST_TRIES {
            self.early_part = Some(EarlyPart { blocks: self.early_blocks(id, &failed)?, failed: None });
            let mut checkpoint = 0;
            let result = self.attempt(|this| {
                this.compute(&p::START_SIDE_PATH, &[]);
                checkpoint = this.start_with_exit(side);
                // The ops of the `await` are still to be read, so some path has to lead there.
                if this.module().functions[id].kind == FunctionKind::Coroutine {
                    this.guard(&p::HOLDS, &[Operand::Int(1)]);
                }
                this.inline(function, id, args)
            });
            let failed_block = self.early_part.take().and_then(|part| part.failed);
            if let Some(result) = result {
                self.commit();
                return Some((
                    result,
                    self.checkpoints[checkpoint].is_used.then(|| before.continuing_in(side)),
                ));
            }
            failed.insert(failed_block?);
        }
        None
    }

    /// Whether a block of the innermost function stands for the real call.
    pub(super) fn is_left_to_the_call(&self, block: BlockId) -> bool {
        self.depth() == 1 && self.early_part.as_ref().is_some_and(|part| !part.blocks.contains(block))
    }

    /// Whether the innermost function is being inlined in part, and so has no loops.
    pub(super) fn is_in_early_part(&self) -> bool {
        self.depth() == 1 && self.early_part.is_some()
    }

    pub(super) fn note_failed_block(&mut self, block: BlockId) {
        if self.is_in_early_part()
            && let Some(part) = &mut self.early_part
        {
            part.failed.get_or_insert(block);
        }
    }

    /// The blocks that soon lead to a return without going round a loop, or through one of `failed`.
    fn early_blocks(&self, id: FuncId, failed: &EntitySet<BlockId>) -> Option<EntitySet<BlockId>> {
        let (body, usage) = (&self.module().functions[id].body, self.usage_of(id)?);
        let mut spent = SecondaryMap::<BlockId, Option<usize>>::new();
        let (mut passed, mut blocks) = (EntitySet::new(), EntitySet::new());
        spent[body.entry()] = Some(0);
        for &block in &usage.order {
            passed.insert(block);
            let Block { ops, control, .. } = &body.blocks[block];
            let starts_a_round = usage.in_loop.contains(block)
                && !usage.headers.contains(block)
                && ops.iter().any(|op| matches!(op, Op::Statement(_)));
            // Only a recursion, at its leaves, often finds nothing to iterate over.
            let iterates =
                matches!(control, Control::Probe { call, .. } if call.primitive.meaning == Meaning::Next);
            let is_late = failed.contains(block)
                || usage.cold.contains(block)
                || starts_a_round
                || matches!(control, Control::Yield(_))
                || (iterates && id != self.stack[0].0)
                || control.targets().any(|target| passed.contains(target));
            let total = spent[block].map(|earlier| earlier + body.blocks[block].calls().count());
            if let Some(total) = total.filter(|&total| !is_late && total <= MOST_EARLY_OPS) {
                blocks.insert(block);
                control.targets().for_each(|target| spent[target] = spent[target].max(Some(total)));
            }
        }
        for &block in usage.order.iter().rev() {
            let control = &body.blocks[block].control;
            if !matches!(control, Control::Return(_)) && !control.targets().any(|next| blocks.contains(next))
            {
                blocks.remove(block);
            }
        }
        blocks.contains(body.entry()).then_some(blocks)
    }
}
