//! Inlines the paths on which a callee returns early, such as the base case of a recursion or a loop that does not run.
//!
//! Every other path, and every guard, leads to the real call before anything has been done.

use cranelift_entity::EntitySet;

use super::Engine;
use super::state::ValueId;
use crate::facts::Heat;
use crate::ir::primitives::{Meaning, fast as p};
use crate::ir::*;
use crate::specialize::analysis::Usage;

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
    pub fn may_inline_early_returns(&self, id: FuncId) -> bool {
        let is_recursive = id == self.stack[0].0;
        let is_worth_it = |usage: &Usage| {
            let is_repeated = self.usage().in_loop.contains(self.position().block);
            let loops = usage.headers.iter().any(|header| !usage.cold.contains(header));
            is_recursive
                || (usage.size <= LARGEST_CALLEE
                    && (loops || is_repeated || self.observed().heat == Heat::Hot))
        };
        self.depth() == 0
            // Only the digest of a small function covers its body.
            && (!self.is_neighbour(id) || (self.may_inline(id) && !self.may_be_uncompiled(id)))
            && self.may_copy(id)
            && self.usage_of(id).is_some_and(|usage| !usage.has_handlers && is_worth_it(usage))
            && self.early_blocks(id, &EntitySet::new()).is_some()
    }

    /// Ends a call, with `call_it` on the paths that are not inlined.
    pub fn inline_early_returns(
        &mut self,
        call: &Call,
        (function, id): (ValueId, FuncId),
        args: &[ValueId],
        call_it: impl FnOnce(&mut Self) -> ValueId,
    ) -> ValueId {
        let (before, at, side) = (self.here.clone(), self.position(), self.block());
        let mut failed = EntitySet::new();
        let (result, checkpoint) = loop {
            let blocks = self.early_blocks(id, &failed).filter(|_| failed.iter().count() < MOST_TRIES);
            let Some(blocks) = blocks else { return call_it(self) };
            self.early_part = Some(EarlyPart { blocks, failed: None });
            let mut checkpoint = 0;
            let result = self.attempt(|this| {
                this.compute(&p::START_SIDE_PATH, &[]);
                checkpoint = this.start_with_exit(side);
                this.inline(function, id, args)
            });
            match (result, self.early_part.take().and_then(|part| part.failed)) {
                (Some(result), _) => break (result, checkpoint),
                (None, Some(block)) => _ = failed.insert(block),
                (None, None) => return call_it(self),
            }
        };
        self.commit();
        if !self.checkpoints[checkpoint].is_used {
            return result;
        }
        let hint = self.result_hint(call);
        self.finish_path(call, result, &hint);
        let early = self.switch_to(before.continuing_in(side));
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
        let mut spent = cranelift_entity::SecondaryMap::<BlockId, Option<usize>>::new();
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
