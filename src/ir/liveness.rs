//! Which registers are still to be read, at the start of each block.
//!
//! Few registers are live at once, so sets are sorted vectors and the cost stays linear.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Block, BlockId, Body, Control, Op, Reg};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RegSet(Vec<Reg>);

impl RegSet {
    pub fn contains(&self, reg: Reg) -> bool {
        self.0.binary_search(&reg).is_ok()
    }

    pub fn insert(&mut self, reg: Reg) {
        if let Err(at) = self.0.binary_search(&reg) {
            self.0.insert(at, reg);
        }
    }

    pub fn remove(&mut self, reg: Reg) {
        if let Ok(at) = self.0.binary_search(&reg) {
            self.0.remove(at);
        }
    }

    pub fn union_with(&mut self, other: &RegSet) {
        // The stable sort merges two sorted runs in linear time.
        self.0.extend(&other.0);
        self.0.sort();
        self.0.dedup();
    }

    /// In order of creation.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Reg> + '_ {
        self.0.iter().copied()
    }
}

impl Extend<Reg> for RegSet {
    fn extend<I: IntoIterator<Item = Reg>>(&mut self, regs: I) {
        regs.into_iter().for_each(|reg| self.insert(reg));
    }
}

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
        let mut sets = vec![live.clone()];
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
