//! Which registers are still to be read, at the start of each block.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::shared_set::SharedSet;
use super::{Block, BlockId, Body, Control, Op, Reg};

pub type RegSet = SharedSet<Reg>;

pub struct Liveness {
    pub at_start: SecondaryMap<BlockId, RegSet>,
}

impl Liveness {
    pub fn of(body: &Body) -> Self {
        let mut predecessors: SecondaryMap<BlockId, Vec<BlockId>> = SecondaryMap::new();
        for &block in &body.order {
            body.blocks[block].successors().for_each(|next| predecessors[next].push(block));
        }
        let mut liveness = Liveness { at_start: SecondaryMap::new() };
        let mut queued: SecondaryMap<BlockId, bool> = SecondaryMap::with_default(true);
        let mut pending = successors_last(body);
        while let Some(block) = pending.pop() {
            queued[block] = false;
            let mut live = liveness.before_control(&body.blocks[block].control);
            body.blocks[block].ops.iter().rev().for_each(|op| liveness.step_back(op, &mut live));
            if live != liveness.at_start[block] {
                liveness.at_start[block] = live;
                for &earlier in &predecessors[block] {
                    if !std::mem::replace(&mut queued[earlier], true) {
                        pending.push(earlier);
                    }
                }
            }
        }
        liveness
    }

    /// What some successor of the control op reads, other than the op's own results.
    pub fn after_control(&self, control: &Control) -> RegSet {
        let mut live = RegSet::default();
        for target in control.targets().chain(control.on_error()) {
            live.union_with(&self.at_start[target]);
        }
        control.defs().for_each(|reg| live.remove(reg));
        live
    }

    pub fn before_control(&self, control: &Control) -> RegSet {
        let mut live = self.after_control(control);
        live.extend(control.uses().filter_map(|(operand, _)| operand.reg()));
        live
    }

    /// Turns what is live after `op` into what is live before it.
    pub fn step_back(&self, op: &Op, live: &mut RegSet) {
        op.defs().for_each(|reg| live.remove(reg));
        live.extend(op.uses().filter_map(|(operand, _)| operand.reg()));
        if let Some(handler) = op.on_error() {
            live.union_with(&self.at_start[handler]);
        }
    }

    /// What is live before each op of the block, and then before its control op.
    pub fn within(&self, block: &Block) -> Vec<RegSet> {
        let mut live = self.before_control(&block.control);
        let mut sets = Vec::with_capacity(block.ops.len() + 1);
        sets.push(live.clone());
        for op in block.ops.iter().rev() {
            self.step_back(op, &mut live);
            sets.push(live.clone());
        }
        sets.reverse();
        sets
    }
}

/// The blocks in reverse postorder. Taken from the end, only loops need a second visit, whereas
/// layout order would revisit a chain of clean-up blocks once for each link.
fn successors_last(body: &Body) -> Vec<BlockId> {
    let (mut finished, mut seen) = (Vec::with_capacity(body.order.len()), EntitySet::new());
    let mut pending: Vec<_> = body.order.iter().rev().map(|&block| (block, false)).collect();
    while let Some((block, is_finished)) = pending.pop() {
        if is_finished {
            finished.push(block);
        } else if seen.insert(block) {
            pending.push((block, true));
            pending.extend(body.blocks[block].successors().map(|next| (next, false)));
        }
    }
    finished.reverse();
    finished
}
