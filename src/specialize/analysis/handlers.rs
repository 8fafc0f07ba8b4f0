//! Finds the handlers that a fast body runs itself.
//!
//! A *quiet handler* is an `except` clause that does so little that nothing could tell whether there was an exception. A
//! lookup that fails may jump straight to its body. That has no earlier exception to put back, which is also all that the
//! generic body needs to take over there.
//!
//! A *looping handler* goes on with a loop, so leaving for it would cost a re-entry too. Errors lead to it within the fast body.

use cranelift_entity::EntitySet;

use crate::ir::primitives::{Meaning, language};
use crate::ir::*;

/// The search for the loop of each takes linear time.
const MOST_LOOPING: usize = 16;

/// The classes that catch a failed lookup.
pub const MISSES: [&str; 6] =
    ["KeyError", "IndexError", "LookupError", "AttributeError", "StopIteration", "Exception"];

/// The first clause of a `try`.
pub struct QuietHandler<'a> {
    /// The globals that name what it catches.
    pub names: Vec<&'a str>,
    pub body: BlockId,
}

/// The quiet handler that the errors of a lookup go to, if it has one.
pub fn quiet_handler<'a>(function: &'a Function, call: &Call) -> Option<QuietHandler<'a>> {
    let may_miss = matches!(call.primitive.meaning, Meaning::GetItem | Meaning::GetAttr | Meaning::Call);
    as_quiet(function, call.on_error.filter(|_| may_miss)?)
}

fn as_quiet(function: &Function, handler: BlockId) -> Option<QuietHandler<'_>> {
    let block = &function.body.blocks[handler];
    let calls: Vec<&Call> = block.calls().collect();
    let (&[catch, ref loads @ .., test], Control::Branch { flag, then, .. }) = (&calls[..], &block.control)
    else {
        return None;
    };
    let loads = match loads {
        [items @ .., tuple]
            if tuple.primitive.meaning == Meaning::NewTuple && tuple.args.len() == items.len() =>
        {
            items
        }
        [_] => loads,
        _ => return None,
    };
    let is_plain = *catch.primitive == language::CATCH
        && *test.primitive == language::EXCEPTION_MATCHES
        && test.dest == flag.reg()
        && block.ops.iter().all(|op| matches!(op, Op::Call(_) | Op::Statement(_)))
        && loads.iter().all(|load| load.primitive.meaning == Meaning::LoadGlobal);
    let moves_other_values = |op: &&Op| match **op {
        Op::StoreLocal { value, .. } | Op::Assign { value, .. } => value.reg() != catch.dest,
        _ => matches!(op, Op::Statement(_)),
    };
    let first_act = function.body.blocks[*then].ops.iter().find(|op| !moves_other_values(op));
    let leaves = matches!(first_act, Some(Op::Call(call)) if *call.primitive == language::LEAVE_HANDLER && call.args[0].reg() == catch.outputs.first().copied());
    (is_plain && leaves).then(|| QuietHandler {
        names: loads.iter().map(|load| function.site_name(load.args[0])).collect(),
        body: *then,
    })
}

/// Whether a block starts the `except` clauses of a `try`, the first of which names what it catches.
fn starts_clauses(block: &Block) -> bool {
    matches!(block.ops.first(), Some(Op::Call(call)) if *call.primitive == language::CATCH)
        && block.calls().last().is_some_and(|call| *call.primitive == language::EXCEPTION_MATCHES)
}

/// Those that serve failed lookups are left out, as a real error would bring its cost to the quiet way in.
pub fn looping_handlers(function: &Function, in_loop: &EntitySet<BlockId>) -> Vec<BlockId> {
    let body = &function.body;
    let serves_misses =
        |id| as_quiet(function, id).is_some_and(|quiet| quiet.names.iter().any(|name| MISSES.contains(name)));
    let comes_round = |&handler: &BlockId| {
        let (mut seen, mut pending) = (EntitySet::new(), vec![handler]);
        while let Some(id) = pending.pop() {
            if error_targets(&body.blocks[id]).any(|target| target == handler) {
                return true;
            }
            pending.extend(body.blocks[id].control.targets().filter(|&target| seen.insert(target)));
        }
        false
    };
    let handlers =
        body.order.iter().copied().filter(|&id| in_loop.contains(id) && starts_clauses(&body.blocks[id]));
    handlers.filter(|&id| !serves_misses(id)).take(MOST_LOOPING).filter(comes_round).collect()
}

pub fn error_targets(block: &Block) -> impl Iterator<Item = BlockId> {
    block.ops.iter().filter_map(Op::on_error).chain(block.control.on_error())
}

/// Whether a block raises a class that the first clause of `handler` names too. Such an error is expected to happen.
pub fn raises_for(raiser: &Function, block: &Block, catcher: &Function, handler: BlockId) -> bool {
    fn globals<'a>(function: &'a Function, block: &'a Block) -> impl Iterator<Item = &'a str> {
        let loads = block.calls().filter(|call| call.primitive.meaning == Meaning::LoadGlobal);
        loads.map(|load| function.site_name(load.args[0]))
    }
    block.calls().any(|call| *call.primitive == language::RAISE)
        && globals(raiser, block).next().is_some_and(|raised| {
            globals(catcher, &catcher.body.blocks[handler]).any(|caught| caught == raised)
        })
}
