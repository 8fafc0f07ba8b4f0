//! Drops the check of a local that is bound on every path, and marks the stores to one that is
//! bound on none, which have nothing to release.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::ir::shared_set::SharedSet;
use crate::ir::{BlockId, Function, LocalId, LocalKind, Op, Operand};

#[derive(Clone, Default, PartialEq)]
struct Possibilities {
    may_be_bound: SharedSet<LocalId>,
    may_be_unbound: SharedSet<LocalId>,
}

impl Possibilities {
    fn know(&mut self, local: LocalId, bound: bool) {
        let Possibilities { may_be_bound, may_be_unbound } = self;
        let (holds, fails) =
            if bound { (may_be_bound, may_be_unbound) } else { (may_be_unbound, may_be_bound) };
        holds.insert(local);
        fails.remove(local);
    }

    /// Adds what is possible on another path, and says whether that is news.
    fn admit(&mut self, other: &Possibilities) -> bool {
        let before = self.clone();
        self.may_be_bound.union_with(&other.may_be_bound);
        self.may_be_unbound.union_with(&other.may_be_unbound);
        *self != before
    }

    fn apply(&mut self, op: &Op) {
        match *op {
            Op::StoreLocal { local, value, .. } => self.know(local, value != Operand::Null),
            Op::CheckLocal { local, .. } => self.know(local, true),
            _ => {}
        }
    }
}

pub fn resolve_unbound_locals(function: &mut Function) {
    let mut at_start = solve(function);
    let body = &mut function.body;
    for &id in &body.order {
        let Some(mut state) = at_start[id].take() else { continue };
        body.blocks[id].ops.retain_mut(|op| {
            let needed = match op {
                Op::CheckLocal { local, .. } => state.may_be_unbound.contains(*local),
                Op::StoreLocal { local, value, empty } => {
                    *empty = !state.may_be_bound.contains(*local);
                    !(*empty && *value == Operand::Null)
                }
                _ => true,
            };
            state.apply(op);
            needed
        });
    }
}

fn solve(function: &Function) -> SecondaryMap<BlockId, Option<Possibilities>> {
    let body = &function.body;
    let mut initial = Possibilities::default();
    for (id, local) in &function.locals {
        initial.know(id, id.index() < function.signature.count() || local.kind == LocalKind::Free);
    }
    let mut at_start: SecondaryMap<BlockId, Option<Possibilities>> = SecondaryMap::new();
    at_start[body.entry()] = Some(initial);
    let mut stale: SecondaryMap<BlockId, bool> = SecondaryMap::new();
    stale[body.entry()] = true;
    // Sweeping in layout order settles in as many rounds as loops are deep.
    while body.order.iter().any(|&id| stale[id]) {
        for &id in &body.order {
            let was_stale = std::mem::take(&mut stale[id]);
            let Some(mut state) = at_start[id].as_ref().filter(|_| was_stale).cloned() else { continue };
            let mut flow = |state: &Possibilities, target: BlockId| {
                let is_first = at_start[target].is_none();
                stale[target] |= at_start[target].get_or_insert_default().admit(state) || is_first;
            };
            let block = &body.blocks[id];
            for op in &block.ops {
                op.on_error().into_iter().for_each(|handler| flow(&state, handler));
                state.apply(op);
            }
            block.control.targets().chain(block.control.on_error()).for_each(|target| flow(&state, target));
        }
    }
    at_start
}
