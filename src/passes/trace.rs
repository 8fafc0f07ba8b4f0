//! Places the events of `primitives::events` where the interpreter would report them.
//! Runs on freshly lowered code, so that an event which fails takes the handler of its block.

use cranelift_entity::{EntitySet, SecondaryMap};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::ir::*;
use crate::primitives::events::{self, Event, Parameter};
use crate::primitives::{Level, Meaning, language};

pub fn place_events(function: &mut Function, level: Level) {
    drop_dead_blocks(&mut function.body);
    function.body.blocks.values_mut().for_each(|block| start_at_first_op(&mut block.ops));
    let mut tracer = Tracer { body: &mut function.body, sites: 0, followers: SecondaryMap::new() };
    let mut known = lines_at_start(tracer.body);
    if level == Level::Lines {
        tracer.mark_branches(&known);
        tracer.mark_handlers();
        tracer.mark_loops(&mut known);
    }
    tracer.mark_lines_and_exits(&known, level);
    tracer.mark_start_and_unwind(level);
    function.tracing = Some(Tracing { level, sites: tracer.sites });
}

struct Tracer<'a> {
    body: &'a mut Body,
    sites: u32,
    /// New blocks, under the block that they are to be laid out after.
    followers: SecondaryMap<BlockId, Vec<BlockId>>,
}

/// Which line the frame was last on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    /// No statement has started; what runs now is the function's prologue.
    Prologue,
    On(u32),
    Unknown,
}

/// The position at the start of each block that lowering made.
type Positions = SecondaryMap<BlockId, Option<Position>>;

impl Position {
    /// The line that `op` moves to, if it has one.
    fn line_of(self, op: &Op) -> Option<u32> {
        match op {
            Op::Statement(line) => Some(*line),
            _ if self == Position::Prologue => None,
            Op::Call(call) if call.primitive.meaning == Meaning::Poll => None,
            Op::Call(Call { line, .. }) | Op::CheckLocal { line, .. } | Op::SetLine(line) => Some(*line),
            _ => None,
        }
        .filter(|&line| line != 0)
    }

    fn after(self, ops: &[Op]) -> Self {
        ops.iter().fold(self, |position, op| position.line_of(op).map_or(position, Position::On))
    }
}

fn line_of_control(control: &Control) -> Option<u32> {
    match control {
        Control::Probe { call: Call { line, .. }, .. } | Control::Yield(Yield { line, .. }) => Some(*line),
        _ => None,
    }
    .filter(|&line| line != 0)
}

/// Only the header of a loop polls.
fn poll_of(block: &mut Block) -> Option<&mut Call> {
    block.ops.iter_mut().find_map(|op| match op {
        Op::Call(call) if call.primitive.meaning == Meaning::Poll => Some(call),
        _ => None,
    })
}

fn drop_dead_blocks(body: &mut Body) {
    let (mut reached, mut pending) = (EntitySet::new(), vec![body.entry()]);
    while let Some(id) = pending.pop() {
        if reached.insert(id) {
            pending.extend(body.blocks[id].control.targets().chain(body.blocks[id].handler));
        }
    }
    body.order.retain(|&id| reached.contains(id));
}

/// A statement such as `x = (` starts running on the line of its first operand.
fn start_at_first_op(ops: &mut [Op]) {
    let mut next_line = None;
    for op in ops.iter_mut().rev() {
        match op {
            Op::Statement(line) => *line = next_line.take().unwrap_or(0).max(*line),
            _ => next_line = Position::Unknown.line_of(op).or(next_line),
        }
    }
}

/// Lowering lays a block out after all that lead to it, but for the back edges of loops, which report for themselves.
fn lines_at_start(body: &Body) -> Positions {
    let mut known = Positions::new();
    let mut passed = EntitySet::new();
    known[body.entry()] = Some(Position::Prologue);
    for &id in &body.order {
        passed.insert(id);
        let block = &body.blocks[id];
        let start = *known[id].get_or_insert(Position::Unknown);
        let end = line_of_control(&block.control).map_or(start.after(&block.ops), Position::On);
        let edges = block.control.targets().map(|target| (target, end));
        for (target, position) in edges.chain(block.handler.map(|handler| (handler, Position::Unknown))) {
            if !passed.contains(target) {
                known[target] = Some(
                    known[target]
                        .map_or(position, |other| if other == position { other } else { Position::Unknown }),
                );
            }
        }
    }
    known
}

/// Where a branch leads, as far as the lines of the source can tell.
enum Destination {
    Line(u32),
    End,
    /// The end of a `finally` clause, from where its selector picks the way on.
    Selected(Operand, Vec<BlockId>),
    /// Another branch or an exception comes first.
    Undecided,
}

impl Tracer<'_> {
    fn event(&mut self, event: &'static Event, line: u32, last: Operand) -> Op {
        let argument = |parameter: &Parameter| match parameter {
            Parameter::Site => {
                self.sites += 1;
                Operand::Int(i64::from(self.sites - 1))
            }
            Parameter::Line => Operand::Int(line.into()),
            Parameter::Destination | Parameter::Value => last,
        };
        Op::Call(Call::new(&event.primitive, event.parameters.iter().map(argument).collect(), None, 0))
    }

    fn plain_event(&mut self, event: &'static Event, line: u32) -> Op {
        self.event(event, line, Operand::Null)
    }

    /// A new block that is laid out after `place` and has the handler of `like`.
    fn add_block(&mut self, place: BlockId, like: BlockId, ops: Vec<Op>, control: Control) -> BlockId {
        let block = self.body.blocks.push(Block { ops, control, handler: self.body.blocks[like].handler });
        self.followers[place].push(block);
        block
    }

    fn lay_out_new_blocks(&mut self) {
        let followers = std::mem::take(&mut self.followers);
        self.body.order =
            self.body.order.iter().flat_map(|&id| [id].into_iter().chain(followers[id].clone())).collect();
    }

    /// The way on from a block whose branch is decided when the C is compiled or the interpreter starts.
    fn foregone_target(&self, id: BlockId) -> Option<BlockId> {
        let block = &self.body.blocks[id];
        let (Control::Branch { then, .. }, Some(Op::Call(call))) = (&block.control, block.ops.last()) else {
            return None;
        };
        (call.primitive.meaning == Meaning::AtLeast || call.primitive.name == language::DEBUG.name)
            .then_some(*then)
    }

    fn destination(&self, from: u32, mut id: BlockId) -> Destination {
        /// Keeps the search short, and ends it in a loop that has no branch.
        const MOST_BLOCKS: usize = 200;
        let mut assigned: FxHashMap<Reg, usize> = FxHashMap::default();
        for _ in 0..MOST_BLOCKS {
            let block = &self.body.blocks[id];
            for op in &block.ops {
                match *op {
                    Op::Statement(line) if line != from => return Destination::Line(line),
                    Op::Assign { dest, value: Operand::Int(value) } => {
                        _ = assigned.insert(dest, value as usize)
                    }
                    _ => {}
                }
            }
            id = match (&block.control, self.foregone_target(id)) {
                (_, Some(next)) | (&Control::Goto(next) | &Control::Yield(Yield { resume: next, .. }), _) => {
                    next
                }
                (Control::Return(_), _) => return Destination::End,
                (Control::Switch { selector, targets }, _) => {
                    match selector.reg().and_then(|reg| assigned.get(&reg)) {
                        Some(&index) => targets[index],
                        None => return Destination::Selected(*selector, targets.clone()),
                    }
                }
                _ => break,
            };
        }
        Destination::Undecided
    }

    /// The way from `source` to `target` that reports where `onward` leads.
    fn branch_edge(
        &mut self,
        event: &'static Event,
        line: u32,
        source: BlockId,
        target: BlockId,
        onward: BlockId,
    ) -> BlockId {
        let destination = match self.destination(line, onward) {
            Destination::Line(line) => line,
            Destination::End => 0,
            Destination::Selected(selector, ways) if onward == target => {
                let targets =
                    ways.into_iter().map(|way| self.branch_edge(event, line, source, target, way)).collect();
                return self.add_block(source, source, Vec::new(), Control::Switch { selector, targets });
            }
            _ => return target,
        };
        let op = self.event(event, line, Operand::Int(destination.into()));
        self.add_block(source, source, vec![op], Control::Goto(target))
    }

    fn mark_branches(&mut self, known: &Positions) {
        let order = self.body.order.clone();
        let mut retargeted = Vec::new();
        for (index, &id) in order.iter().enumerate() {
            let block = &self.body.blocks[id];
            let is_branch = matches!(block.control, Control::Branch { .. } | Control::Probe { .. });
            let start = known[id].unwrap_or(Position::Unknown);
            let Position::On(line) =
                line_of_control(&block.control).map_or(start.after(&block.ops), Position::On)
            else {
                continue;
            };
            if !is_branch || self.foregone_target(id).is_some() {
                continue;
            }
            let mut control = block.control.clone();
            let mut targets: Vec<_> = control.targets_mut().collect();
            // The edge that falls through is laid out last.
            targets.sort_by_key(|target| order.get(index + 1) == Some(target));
            for (target, event) in targets.into_iter().zip([&events::BRANCH_RIGHT, &events::BRANCH_LEFT]) {
                *target = self.branch_edge(event, line, id, *target, *target);
            }
            retargeted.push((id, control));
        }
        retargeted.extend(order.iter().flat_map(|&id| self.async_for_branches(id)).flatten());
        retargeted.into_iter().for_each(|(id, control)| self.body.blocks[id].control = control);
        self.lay_out_new_blocks();
    }

    /// `async for` branches by catching `StopAsyncIteration` around a suspension.
    fn async_for_branches(&mut self, id: BlockId) -> Option<[(BlockId, Control); 2]> {
        let Block { control: Control::Yield(wait), handler: Some(handler), .. } = &self.body.blocks[id]
        else {
            return None;
        };
        let (wait, handler) = (wait.clone(), *handler);
        let Block { ops, control: Control::Goto(exhausted), .. } = &self.body.blocks[handler] else {
            return None;
        };
        if !matches!(&ops[..], [Op::Call(call)] if call.primitive.name == language::END_ASYNC_FOR.name) {
            return None;
        }
        let exhausted = self.branch_edge(&events::BRANCH_RIGHT, wait.line, handler, *exhausted, *exhausted);
        let resume = self.branch_edge(&events::BRANCH_LEFT, wait.line, id, wait.resume, wait.resume);
        Some([(id, Control::Yield(Yield { resume, ..wait })), (handler, Control::Goto(exhausted))])
    }

    /// A handler that only keeps an iterator alive is none that the interpreter has.
    fn mark_handlers(&mut self) {
        let mut handlers: EntitySet<BlockId> = EntitySet::new();
        handlers.extend(self.body.order.iter().filter_map(|&id| self.body.blocks[id].handler));
        for id in handlers.iter() {
            if self.body.blocks[id].ops.iter().any(|op| !matches!(op, Op::KeepAlive(_))) {
                let events = [&events::RAISE, &events::HANDLED].map(|event| self.plain_event(event, 0));
                self.body.blocks[id].ops.splice(0..0, events);
            }
        }
    }

    /// Reports a loop's line on the edges into its header, as the interpreter does even within one line.
    fn mark_loops(&mut self, known: &mut Positions) {
        let mut entered_from: SecondaryMap<BlockId, Option<BlockId>> = SecondaryMap::new();
        let mut back_edges: IndexMap<BlockId, Vec<BlockId>> = IndexMap::new();
        for pair in self.body.order.windows(2) {
            // Lowering falls into a header from the block before it.
            entered_from[pair[1]] = poll_of(&mut self.body.blocks[pair[1]]).map(|_| pair[0]);
            for header in
                self.body.blocks[pair[1]].control.targets().filter(|&target| entered_from[target].is_some())
            {
                back_edges.entry(header).or_default().push(pair[1]);
            }
        }
        for (header, sources) in back_edges {
            let block = &mut self.body.blocks[header];
            let is_for = matches!(&block.control, Control::Probe { call, .. } if call.primitive.meaning == Meaning::Next);
            let statement =
                block.ops.iter().find_map(|op| if let Op::Statement(line) = op { Some(*line) } else { None });
            let (Some(poll), Some(before)) = (poll_of(block), entered_from[header]) else { continue };
            let line = statement.unwrap_or(poll.line);
            poll.line = line;
            // The two sites of a `while` loop are neighbours; see `oph_trace_while_again`.
            let position = known[header]
                .replace(Position::On(line))
                .filter(|&position| is_for || position == Position::Prologue);
            let entering = self.move_to(Some(line), &mut position.unwrap_or(Position::Unknown), Level::Lines);
            self.body.blocks[before].ops.extend(entering);
            let again =
                self.plain_event(if is_for { &events::FOR_AGAIN } else { &events::WHILE_AGAIN }, line);
            let latch =
                self.add_block(sources[sources.len() - 1], header, vec![again], Control::Goto(header));
            for source in sources {
                let targets = self.body.blocks[source].control.targets_mut();
                targets.filter(|target| **target == header).for_each(|target| *target = latch);
            }
        }
        self.lay_out_new_blocks();
    }

    fn mark_lines_and_exits(&mut self, known: &Positions, level: Level) {
        for id in self.body.order.clone() {
            let Some(mut position) = known[id] else { continue };
            let mut ops = Vec::new();
            for op in std::mem::take(&mut self.body.blocks[id].ops) {
                let event = self.move_to(position.line_of(&op), &mut position, level);
                // The comment with the line's text reads best above its event.
                let in_order = match op {
                    Op::Statement(_) => [Some(op), event],
                    Op::SetLine(_) => [event, None],
                    _ => [event, Some(op)],
                };
                ops.extend(in_order.into_iter().flatten());
            }
            ops.extend(self.move_to(line_of_control(&self.body.blocks[id].control), &mut position, level));
            match self.body.blocks[id].control {
                Control::Return(value) => {
                    let line = if let Position::On(line) = position { line } else { 0 };
                    ops.push(self.event(&events::RETURN, line, value));
                }
                Control::Yield(Yield { kind: YieldKind::Value, value, line, resume, .. }) => {
                    ops.push(self.event(&events::YIELD, line, value));
                    let resumed = self.plain_event(&events::RESUME, line);
                    self.body.blocks[resume].ops.insert(0, resumed);
                }
                _ => {}
            }
            self.body.blocks[id].ops = ops;
        }
    }

    fn move_to(&mut self, line: Option<u32>, position: &mut Position, level: Level) -> Option<Op> {
        let before = std::mem::replace(position, line.map_or(*position, Position::On));
        let event = if before == Position::Prologue { &events::FIRST_LINE } else { &events::LINE };
        line.filter(|_| before != *position && level == Level::Lines)
            .map(|line| self.plain_event(event, line))
    }

    fn mark_start_and_unwind(&mut self, level: Level) {
        let (entry, start) = (self.body.entry(), self.plain_event(&events::START, 0));
        self.body.blocks[entry].ops.insert(0, start);
        let leaving = [&events::RAISE, &events::UNWIND].into_iter().filter(|event| event.level <= level);
        let ops = leaving.map(|event| self.plain_event(event, 0)).collect();
        let unwind = self.body.append(ops, Control::Unwind);
        for &id in self.body.order.iter().filter(|&&id| id != unwind) {
            self.body.blocks[id].handler.get_or_insert(unwind);
        }
    }
}
