//! Follows the paths of a generic body, block by block, and hands each op to the rules.

use rustc_hash::FxHashMap;

use super::state::{Kind, ValueId};
use super::{Engine, Path};
use crate::facts::Hint;
use crate::ir::*;
use crate::specialize::analysis::Slot;

/// How much more often than its function a loop is taken to run.
pub const LOOP_WEIGHT: u32 = 8;

/// Where the engine sends what it reads.
pub struct Rules {
    pub op: fn(&mut Engine, &Op),
    pub control: fn(&mut Engine, &Control, &mut Walk),
}

/// What takes the items of a generator expression that is inlined.
pub trait Consumer {
    /// Does with an item what the consumer would. Returns false if it cannot. A path that stops early joins `stopped`.
    fn consume(&mut self, engine: &mut Engine, item: ValueId, stopped: &mut Vec<Path>) -> bool;
}

/// The paths of one body that have yet to be followed.
#[derive(Default)]
pub struct Walk<'c> {
    pending: FxHashMap<BlockId, Vec<Path>>,
    open_loops: FxHashMap<BlockId, Path>,
    /// Those that reach the end of an inlined call.
    returned: Vec<Path>,
    consumer: Option<&'c mut dyn Consumer>,
}

impl Engine<'_> {
    /// Follows every path of the innermost function from its start. Returns those that return, if it is inlined.
    pub(super) fn walk(&mut self, consumer: Option<&mut dyn Consumer>) -> Vec<Path> {
        let (usage, body) = (self.usage(), &self.function().body);
        let mut walk = Walk { consumer: consumer.map(|it| it as _), ..Walk::default() };
        self.go(body.entry(), &mut walk);
        let may_stop_early = self.depth() == 0 && usage.headers.is_empty();
        for &block in &usage.order {
            // Without loops, little is left to find out that the next attempt would not.
            if may_stop_early
                && self.findings.is_new
                && self.findings.runs_unknown_code
                && self.findings.assumes
            {
                break;
            }
            let Some(paths) = walk.pending.remove(&block).filter(|_| !self.cannot_inline) else { continue };
            self.move_to(block, 0);
            self.has_left = false;
            self.merge(paths);
            if self.depth() == 0 {
                let is_repeated = usage.in_loop.contains(block) && !usage.after_error.contains(block);
                self.notes.weight = if is_repeated { LOOP_WEIGHT } else { 1 };
            }
            if usage.headers.contains(block) && !self.is_in_early_part() {
                let start = if self.depth() == 0 { self.open_loop(block) } else { self.open_fused_loop() };
                walk.open_loops.insert(block, start);
            }
            while let Some(op) = body.blocks[block].ops.get(self.position().index).filter(|_| self.goes_on())
            {
                self.apply_rule(op);
                self.follow_diverted(&mut walk);
            }
            if self.goes_on() {
                (self.rules.control)(self, &body.blocks[block].control, &mut walk);
                self.follow_diverted(&mut walk);
            }
            if self.cannot_inline {
                self.note_failed_block(block);
            }
        }
        walk.returned
    }

    /// Reads the op at the current position, and moves past it.
    pub(super) fn apply_rule(&mut self, op: &Op) {
        let before = self.position();
        (self.rules.op)(self, op);
        if self.position() == before {
            self.advance();
        }
        if !self.has_left {
            self.sweep();
        }
    }

    /// Sends a path to a block of the generic body, once the current op is done.
    pub fn divert(&mut self, path: Path, target: BlockId) {
        self.diverted.push((path, target));
    }

    fn follow_diverted(&mut self, walk: &mut Walk) {
        // They all belong to the function itself.
        if self.depth() > 0 {
            return;
        }
        for (path, target) in std::mem::take(&mut self.diverted) {
            let (at, has_left, own) = (self.position(), self.has_left, self.switch_to(path));
            self.go(target, walk);
            (self.here, self.has_left) = (own, has_left);
            self.move_to(at.block, at.index);
        }
    }

    /// Whether the current path has neither left the fast body nor been given up.
    pub fn goes_on(&self) -> bool {
        !self.cannot_inline && !self.has_left
    }

    /// Ends the current path with a jump to a block of the generic body.
    pub fn go(&mut self, target: BlockId, walk: &mut Walk) {
        self.move_to(target, 0);
        if self.usage().cold.contains(target) || self.is_left_to_the_call(target) {
            return self.leave();
        }
        self.sweep();
        // Each path returns by itself, rather than bring its result into a common form.
        let block = &self.function().body.blocks[target];
        if matches!(block.control, Control::Return(_)) && block.ops.is_empty() {
            return (self.rules.control)(self, &block.control, walk);
        }
        match walk.open_loops.get(&target) {
            Some(start) if self.depth() > 0 => self.close_fused_loop(start),
            Some(start) => self.close_loop(target, start),
            None => walk.pending.entry(target).or_default().push(self.here.clone()),
        }
    }

    pub fn branch(&mut self, flag: Operand, then: BlockId, orelse: BlockId, walk: &mut Walk) {
        if let Operand::Int(known) = flag {
            return self.go(if known != 0 { then } else { orelse }, walk);
        }
        // A branch to code that raises is a guard, which shares its exit with its neighbours.
        if self.usage().cold.contains(then) || self.usage().cold.contains(orelse) {
            self.checkpoint();
        }
        let other = self.fork(flag);
        if let Some((object, hint)) = self.class_tests.get(&flag).cloned() {
            self.narrow(object, &hint);
        }
        self.go(then, walk);
        self.here = other;
        self.go(orelse, walk);
    }

    pub fn switch(&mut self, selector: Operand, targets: &[BlockId], walk: &mut Walk) {
        if let Operand::Int(known) = selector {
            return self.go(targets[known as usize], walk);
        }
        let (origin, blocks) = (self.here.clone(), targets.iter().map(|_| self.block()).collect::<Vec<_>>());
        self.end(Control::Switch { selector, targets: blocks.clone() });
        for (block, &target) in blocks.into_iter().zip(targets) {
            self.here = Path { block, ..origin.clone() };
            self.go(target, walk);
        }
    }

    /// Goes on from a probe: with the current path where its result is present, and with `missing` where it is not.
    pub fn after_probe(&mut self, present: BlockId, absent: BlockId, missing: Vec<Path>, walk: &mut Walk) {
        if !self.cannot_inline {
            self.go(present, walk);
            for path in missing {
                self.here = path;
                self.go(absent, walk);
            }
        }
    }

    pub fn return_from(&mut self, id: ValueId, walk: &mut Walk) {
        self.needs_whole(id);
        if self.depth() == 0 {
            return self.return_value(id);
        }
        self.bind(Slot::Result, id);
        self.end_locals();
        walk.returned.push(self.here.clone());
    }

    pub fn yield_from(&mut self, op: &Yield, walk: &mut Walk) {
        let Some(consumer) = &mut walk.consumer else { return self.suspend(op, walk) };
        let item = self.read(op.value);
        self.needs_whole(item);
        self.cannot_inline |= !consumer.consume(self, item, &mut walk.returned);
        if !self.cannot_inline {
            self.go(op.resume, walk);
        }
    }

    /// From the next branch on `flag`, where that is true, expects `object` to be what the hint says.
    pub fn note_class_test(&mut self, flag: Operand, object: Operand, hint: Hint) {
        self.class_tests.insert(flag, (object, hint));
    }

    fn narrow(&mut self, object: Operand, hint: &Hint) {
        let summary = self.knowledge.summary;
        for value in self.here.state.values.values_mut() {
            if value.kind == Kind::Object(None) && value.ownership.object() == Some(object) {
                value.hint = match (value.hint.present(), hint) {
                    (&Hint::Instance(known), &Hint::Instance(class))
                        if summary.lineage(known).any(|base| base == class) =>
                    {
                        Hint::Instance(known)
                    }
                    _ => hint.clone(),
                };
            }
        }
    }
}
