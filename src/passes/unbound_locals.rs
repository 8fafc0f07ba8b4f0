//! Drops the check of a local that is bound on every path, and marks the stores to one that is
//! bound on none, which have nothing to release.

use cranelift_entity::{EntityRef, SecondaryMap};
use fixedbitset::FixedBitSet;

use crate::ir::{BlockId, Function, LocalKind, Op, Operand};

/// Two bits for each local: it may be bound, and it may be unbound.
#[derive(Clone)]
struct Possibilities(FixedBitSet);

impl Possibilities {
    fn know(&mut self, local: usize, bound: bool) {
        self.0.set(2 * local, bound);
        self.0.set(2 * local + 1, !bound);
    }

    fn may_be(&self, local: usize, bound: bool) -> bool {
        self.0[2 * local + usize::from(!bound)]
    }

    fn apply(&mut self, op: &Op) {
        match *op {
            Op::StoreLocal { local, value, .. } => self.know(local.index(), value != Operand::Null),
            Op::CheckLocal { local, .. } => self.know(local.index(), true),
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
                Op::CheckLocal { local, .. } => state.may_be(local.index(), false),
                Op::StoreLocal { local, value, empty } => {
                    *empty = !state.may_be(local.index(), true);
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
    let mut initial = Possibilities(FixedBitSet::with_capacity(2 * function.locals.len()));
    for (id, local) in &function.locals {
        initial.know(id.index(), id.index() < function.signature.count() || local.kind == LocalKind::Free);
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
            let mut flow = |state: &Possibilities, target: BlockId| match &mut at_start[target] {
                Some(known) if state.0.is_subset(&known.0) => {}
                known => {
                    known.get_or_insert_with(|| state.clone()).0.union_with(&state.0);
                    stale[target] = true;
                }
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
