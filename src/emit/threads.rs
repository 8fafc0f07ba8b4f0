//! Decides which fast bodies are compiled for free-threaded builds. Besides calling only primitives that are safe there, a
//! body must use them in the order that `runtime/free_threaded/primitives.h` relies on.

use std::collections::{HashMap, HashSet};

use crate::ir::primitives::{Effect, Fails, Primitive, fast as p};
use crate::ir::*;

static LOCKING: [&Primitive; 6] = [
    &p::FIELD_PLACE,
    &p::FIELD_PLACE_AT,
    &p::ITEM_TO_SET,
    &p::CELL_TO_SET,
    &p::LIST_RESERVE,
    &p::DEQUE_RESERVE,
];
static UNLOCKING: [&Primitive; 5] =
    [&p::STORE_INT, &p::STORE_FLOAT, &p::EXCHANGE, &p::LIST_PUSH, &p::DEQUE_PUSH];
static COPYING: [&Primitive; 3] = [&p::DICT_FIND, &p::DICT_SEEK, &p::SET_SEEK];
/// Each with the argument that is the result of the copying.
static READING_COPY: [(&Primitive, usize); 4] =
    [(&p::OBJECT_AT, 0), (&p::FILLED_PLACE, 0), (&p::DICT_ENTRY, 1), (&p::SET_ENTRY, 1)];

pub fn needs_gil(kind: FunctionKind, body: &Body) -> bool {
    let blocks = || body.order.iter().map(|&block| &body.blocks[block]);
    // A generator may go on in another thread, whose site could not make an instance that was put off in this one.
    let is_unsafe = |call: &Call| {
        call.primitive.needs_gil() || (kind.can_suspend() && call.primitive == &p::IS_PLAIN_CLASS)
    };
    blocks().flat_map(calls).any(is_unsafe) || !blocks().all(unlocks_at_once) || !reads_copies_at_once(body)
}

fn calls(block: &Block) -> impl Iterator<Item = &Call> {
    let probe = if let Control::Probe { call, .. } = &block.control { Some(call) } else { None };
    block.ops.iter().filter_map(|op| if let Op::Call(call) = op { Some(call) } else { None }).chain(probe)
}

/// Whether each store follows the locking of its place, with nothing in between that could leave, wait or free.
fn unlocks_at_once(block: &Block) -> bool {
    let mut is_locked = false;
    for op in &block.ops {
        match op {
            Op::Call(call) if UNLOCKING.contains(&call.primitive) && is_locked => is_locked = false,
            Op::Call(call) if UNLOCKING.contains(&call.primitive) => return false,
            Op::Call(Call { primitive, .. }) if !is_locked => is_locked = LOCKING.contains(primitive),
            Op::Call(Call { primitive, .. })
                if primitive.fails != Fails::Never || primitive.effect != Effect::Nothing =>
            {
                return false;
            }
            Op::DecRef { .. } if is_locked => return false,
            _ => {}
        }
    }
    !is_locked
}

/// Whether each place that is read is that of a cell, or was the last to be copied on the only path that leads there.
fn reads_copies_at_once(body: &Body) -> bool {
    let successors = |block: &Block| {
        let failures = block.ops.iter().filter_map(Op::on_error);
        failures.chain(block.control.targets()).collect::<Vec<_>>()
    };
    let mut ways_in = HashMap::<BlockId, usize>::new();
    for target in body.order.iter().flat_map(|&id| successors(&body.blocks[id])) {
        *ways_in.entry(target).or_default() += 1;
    }
    let (mut inherited, mut cells) = (HashMap::new(), HashSet::new());
    for id in &body.order {
        let block = &body.blocks[*id];
        let mut copied = inherited.remove(id).filter(|_| ways_in[id] == 1);
        for call in calls(block) {
            if let Some(&(_, at)) = READING_COPY.iter().find(|row| row.0 == call.primitive) {
                if !call.args[at]
                    .reg()
                    .is_some_and(|source| copied == Some(source) || cells.contains(&source))
                {
                    return false;
                }
            } else if COPYING.contains(&call.primitive) {
                copied = call.dest;
            } else if call.primitive == &p::CELL_PLACE {
                cells.extend(call.dest);
            } else if call.primitive.effect >= Effect::Removes {
                copied = None;
            }
        }
        for target in block.control.targets() {
            inherited.extend(copied.map(|copied| (target, copied)));
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(primitives: &[&'static Primitive]) -> Block {
        let ops = primitives.iter().map(|primitive| Op::Call(Call::new(primitive, Vec::new(), None, 0)));
        Block { ops: ops.collect(), ..Block::default() }
    }

    #[test]
    fn a_store_must_follow_its_lock() {
        assert!(unlocks_at_once(&block(&[&p::ITEM_TO_SET, &p::RETAIN_SINGLETON, &p::EXCHANGE])));
        assert!(!unlocks_at_once(&block(&[&p::ITEM_TO_SET, &p::UNBOX_INT, &p::STORE_INT])));
        assert!(!unlocks_at_once(&block(&[&p::ITEM_TO_SET])));
        assert!(!unlocks_at_once(&block(&[&p::DICT_FIND, &p::STORE_INT])));
    }

    #[test]
    fn a_primitive_that_is_not_listed_needs_the_gil() {
        assert!(p::ARRAY_INT.needs_gil());
        assert!(!p::LIST_ITEM.needs_gil() && !primitives::core::CALL.needs_gil());
    }
}
