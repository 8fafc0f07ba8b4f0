//! Where paths meet: finds a state that covers them all, and adds to each the code that gets there.

use rustc_hash::{FxHashMap, FxHashSet};

use super::state::{Frame, Kind, Ownership, State, Value, ValueId, Var};
use super::{Engine, Path};
use crate::facts::Hint;
use crate::ir::primitives::{Level, fast as p};
use crate::ir::*;
use crate::specialize::analysis::{Demand, Slot};

/// Stands in a joined state for an operand that differs between the walk.
const VARIES: Operand = Operand::Symbol("varies");

fn common(a: Operand, b: Operand) -> Operand {
    if a == b { a } else { VARIES }
}

/// Joins two states. A variable that one of them lacks is `None` on that side.
struct Joiner<'a, 'b> {
    engine: &'a Engine<'b>,
    sides: [&'a State; 2],
    /// At a loop header everything must be in a form that the generic body can hand back.
    is_header: bool,
    joined: State,
    pairs: FxHashMap<[Option<ValueId>; 2], ValueId>,
    /// Values that the joined state splits in two, which must then have one object behind them.
    split: [FxHashSet<ValueId>; 2],
    seen: [FxHashSet<ValueId>; 2],
}

impl Joiner<'_, '_> {
    fn run(mut self) -> State {
        loop {
            let known = self.split.clone();
            let mut vars: Vec<Var> = self.sides.iter().flat_map(|side| side.vars.keys().copied()).collect();
            vars.sort_unstable();
            vars.dedup();
            for var in vars {
                let ids = self.sides.map(|side| side.vars.get(&var).copied());
                let mut demand = Demand::default();
                for (id, side) in ids.into_iter().zip(self.sides) {
                    let Some(id) = id.filter(|_| var.depth < self.engine.boxless_depth) else {
                        continue;
                    };
                    let more = self.engine.demand_on(side, id);
                    demand = demand | Demand { identity: side[id].kind.keeps_box(more), ..more };
                }
                let id = self.value(ids, Some(var), demand.identity, demand.compared);
                self.joined.vars.insert(var, id);
            }
            if self.split == known {
                break;
            }
            (self.joined, self.pairs, self.seen) = Default::default();
        }
        let [a, b] = self.sides;
        self.joined.frame = if a.frame == b.frame { a.frame } else { Frame::Reserved };
        self.joined.homes = a.homes.join(b.homes);
        self.joined.lookups = a
            .lookups
            .iter()
            .filter(|lookup| !self.is_header && b.lookups.contains(lookup))
            .copied()
            .collect();
        self.joined.has_checked_assumptions = a.has_checked_assumptions && b.has_checked_assumptions;
        self.joined.is_unwatched = [0, 1].map(|level| a.is_unwatched[level] && b.is_unwatched[level]);
        self.joined
    }

    fn value(
        &mut self,
        ids: [Option<ValueId>; 2],
        var: Option<Var>,
        identity: bool,
        is_compared: bool,
    ) -> ValueId {
        if let Some(&id) = self.pairs.get(&ids).filter(|_| !self.is_header && !ids.contains(&None)) {
            return id;
        }
        let mut is_split = false;
        for (side, id) in ids.into_iter().enumerate() {
            let Some(id) = id.filter(|&id| self.sides[side][id].ownership.operand().is_none()) else {
                continue;
            };
            let matters =
                identity && !matches!(self.sides[side][id].kind, Kind::Bool | Kind::Null | Kind::Machine(_));
            if matters && !self.seen[side].insert(id) {
                self.split[side].insert(id);
            }
            is_split |= matters && self.split[side].contains(&id);
        }
        let null = Value::unboxed(Kind::Null, &[]);
        let [a, b] = [0, 1].map(|side| ids[side].map_or(&null, |id| &self.sides[side][id]));
        // What a header has once been given it keeps, so that the attempts come to an end.
        let identity = identity || (self.is_header && a.ownership == Ownership::OwnedWord(VARIES));
        let hint =
            if !self.is_header && (a.hint == Hint::Unknown || b.hint == Hint::Unknown || a.hint == b.hint) {
                a.hint.join(&b.hint, self.engine.knowledge.summary)
            } else {
                let declared =
                    var.map(|var| self.engine.variable_hint(var)).filter(|hint| *hint != Hint::Unknown);
                declared.unwrap_or_else(|| a.hint.join(&b.hint, self.engine.knowledge.summary))
            };
        let is_computed = var.is_some_and(|var| {
            var.slot == Slot::Result || self.engine.usage_at(var.depth).demand(var.slot).number
        });
        let mut value = match self.unboxed_kind(a, b, is_computed) {
            Some(kind) => self.number(kind, [a, b], identity, is_split, is_compared),
            None if a.kind == b.kind && a.parts.len() == b.parts.len() && !is_split && self.can_stay(a) => {
                self.same_kind(a, b)
            }
            None => self.object(a, b, var),
        };
        if !value.kind.is_unboxed() {
            value.hint = hint;
        }
        let id = self.joined.add(value);
        self.pairs.insert(ids, id);
        id
    }

    /// The unboxed form that both sides can take, if need be under a guard.
    fn unboxed_kind(&self, a: &Value, b: &Value, is_computed: bool) -> Option<Kind> {
        let guess = |value: &Value, other: &Value| match &value.kind {
            Kind::Object(None) | Kind::Word
                if is_computed
                    && other.kind.is_number()
                    && !matches!(value.ownership, Ownership::Nullable(_)) =>
            {
                Kind::of_hint(&value.hint).filter(|_| value.hint.is_number())
            }
            Kind::Object(None) | Kind::Word
                if is_computed
                    && other.kind == Kind::Complex
                    && !matches!(value.ownership, Ownership::Nullable(_)) =>
            {
                (value.hint == Hint::Complex).then_some(Kind::Complex)
            }
            kind => kind.is_unboxed().then(|| kind.clone()),
        };
        match (guess(a, b)?, guess(b, a)?) {
            (Kind::Wrapped, _) | (_, Kind::Wrapped) => None,
            (left, right) if left == right => Some(left),
            (Kind::Float, _) | (_, Kind::Float) if a.is_presumed_float() || b.is_presumed_float() => {
                Some(Kind::Float)
            }
            (Kind::Int, Kind::UInt) | (Kind::UInt, Kind::Int) => Some(Kind::UInt),
            (Kind::Int | Kind::Float | Kind::Real, Kind::Int | Kind::Float | Kind::Real) => Some(Kind::Real),
            _ => None,
        }
    }

    fn number(
        &self,
        kind: Kind,
        [a, b]: [&Value; 2],
        identity: bool,
        is_split: bool,
        is_compared: bool,
    ) -> Value {
        let word = |index: usize| {
            if a.kind == kind && b.kind == kind && !self.is_header {
                common(a.words[index], b.words[index])
            } else {
                VARIES
            }
        };
        let words: Vec<Operand> =
            (0..if matches!(kind, Kind::Real | Kind::Complex) { 2 } else { 1 }).map(word).collect();
        // A literal or a character is as good as a fresh box, unless `is` or `id` will be asked.
        let is_bare = |value: &Value| match value.ownership {
            Ownership::Stable(Operand::Constant(_)) => !is_compared || value.is_small_int(),
            ownership => ownership == Ownership::Nothing,
        };
        let ownership = match (a.ownership, b.ownership) {
            _ if !identity
                || kind == Kind::Bool
                || (kind == Kind::Char && !is_compared)
                || (is_bare(a) && is_bare(b) && !is_split) =>
            {
                Ownership::Nothing
            }
            _ if self.is_header => Ownership::OwnedWord(VARIES),
            (left, right) if left == right && !is_split => left,
            (Ownership::Argument(_), Ownership::Argument(_)) => Ownership::Argument(VARIES),
            (
                Ownership::Stable(_) | Ownership::Borrowed(_),
                Ownership::Stable(_) | Ownership::Borrowed(_),
            ) => Ownership::Borrowed(VARIES),
            _ => Ownership::OwnedWord(VARIES),
        };
        let value = Value { ownership, ..Value::unboxed(kind, &words) };
        if a.is_presumed_float() && b.is_presumed_float() {
            Value { hint: Hint::Float, ..value }
        } else {
            value
        }
    }

    fn can_stay(&self, value: &Value) -> bool {
        match value.kind {
            Kind::Object(_) | Kind::Wrapped => false,
            Kind::Null | Kind::Machine(_) => true,
            _ => value.kind.is_iterator() || !self.is_header,
        }
    }

    fn same_kind(&mut self, a: &Value, b: &Value) -> Value {
        let word = |(index, (&left, &right)): (usize, (&Operand, &Operand))| {
            let is_constant_step = a.kind == Kind::Range && index == 2 && left.reg().is_none();
            if self.is_header && !is_constant_step { VARIES } else { common(left, right) }
        };
        let words = a.words.iter().zip(&b.words).enumerate().map(word).collect();
        let parts = a
            .parts
            .iter()
            .zip(&b.parts)
            .map(|(&left, &right)| self.value([Some(left), Some(right)], None, true, false))
            .collect();
        let ownership = match (a.ownership, b.ownership) {
            (Ownership::Argument(left), Ownership::Argument(right)) => {
                Ownership::Argument(common(left, right))
            }
            (left, right) if left.is_word() || right.is_word() => {
                Ownership::OwnedWord(if left == right { left.operand().unwrap_or(VARIES) } else { VARIES })
            }
            (Ownership::Nothing, _) => Ownership::Nothing,
            (left, right) => join_ownerships(left, right),
        };
        Value { kind: a.kind.clone(), words, parts, ownership, hint: Hint::Unknown }
    }

    fn object(&self, a: &Value, b: &Value, var: Option<Var>) -> Value {
        let class = match (a.kind.exact(), b.kind.exact()) {
            (class, _) if b.kind == Kind::Null => class,
            (_, class) if a.kind == Kind::Null => class,
            (left, right) => left.filter(|_| left == right),
        };
        // If the class was a wrong guess, it must not keep the generic body from coming back at later loops.
        let is_done_with = |var: Var| {
            var.depth == 0
                && self.engine.depth() == 0
                && self.engine.is_fixed_parameter(var)
                && !self.engine.usage().is_live(self.engine.position(), var.slot)
        };
        let class = class.filter(|_| !(self.is_header && var.is_some_and(is_done_with)));
        let as_object = |value: &Value| match value.ownership {
            _ if value.kind == Kind::Null => Ownership::Nullable(VARIES),
            Ownership::Nothing if value.kind == Kind::Bool => Ownership::Stable(VARIES),
            Ownership::Nothing | Ownership::Argument(_) | Ownership::OwnedWord(_) => Ownership::Owned(VARIES),
            ownership => ownership,
        };
        let ownership = match join_ownerships(as_object(a), as_object(b)) {
            ownership if !self.is_header => ownership,
            Ownership::Nullable(_) => Ownership::Nullable(VARIES),
            Ownership::Stable(_) if var.is_some_and(|var| self.engine.is_fixed_parameter(var)) => {
                Ownership::Stable(VARIES)
            }
            _ => Ownership::Owned(VARIES),
        };
        Value::object(ownership, class, Hint::Unknown)
    }
}

fn join_ownerships(a: Ownership, b: Ownership) -> Ownership {
    let held = common(a.operand().unwrap_or(VARIES), b.operand().unwrap_or(VARIES));
    match (a, b) {
        (Ownership::Nullable(_), _) | (_, Ownership::Nullable(_)) => Ownership::Nullable(held),
        (Ownership::Owned(_), _) | (_, Ownership::Owned(_)) => Ownership::Owned(held),
        (Ownership::Stable(_), Ownership::Stable(_)) => Ownership::Stable(held),
        _ => Ownership::Borrowed(held),
    }
}

/// Each value of `target` with the value of `source` that it is made from, if there is one.
pub fn correspondence(source: &State, target: &State) -> Vec<(Option<ValueId>, ValueId)> {
    let mut pending: Vec<_> =
        target.vars.iter().rev().map(|(var, &to)| (source.vars.get(var).copied(), to)).collect();
    let mut pairs: Vec<(Option<ValueId>, ValueId)> = Vec::new();
    while let Some((from, to)) = pending.pop() {
        if pairs.iter().all(|&(_, done)| done != to) {
            pairs.push((from, to));
            let parts = from.map_or(&[][..], |from| &source[from].parts);
            pending.extend(parts.iter().zip(&target[to].parts).map(|(&from, &to)| (Some(from), to)));
        }
    }
    pairs
}

impl Engine<'_> {
    pub(super) fn variable_hint(&self, var: Var) -> Hint {
        let (hints, function) = (self.knowledge.hints, self.stack[var.depth].0);
        match var.slot {
            Slot::Local(local) => hints.at(hints.variable(function, local)),
            Slot::Reg(reg) => hints.reg(function, reg).clone(),
            _ => Hint::Unknown,
        }
    }

    fn join(&self, a: &State, b: &State, is_header: bool) -> State {
        let (joined, pairs, split, seen) = Default::default();
        Joiner { engine: self, sides: [a, b], is_header, joined, pairs, split, seen }.run()
    }

    /// Continues at the point where the paths meet.
    pub(super) fn merge(&mut self, mut paths: Vec<Path>) {
        if paths.len() == 1 {
            self.here = paths.remove(0);
            return;
        }
        let has_frame = paths.iter().any(|path| path.state.frame != Frame::Absent);
        let had_frames = paths.iter().all(|path| path.state.frame != Frame::Absent);
        let needs_homes = self.need_homes_to_join(&paths);
        if self.depth() == 0 && (has_frame || needs_homes) {
            for path in &mut paths {
                std::mem::swap(&mut self.here, path);
                self.reserve_frame();
                if needs_homes || !had_frames {
                    self.retire_waiting();
                }
                self.sweep();
                std::mem::swap(&mut self.here, path);
            }
        }
        let shape = loop {
            let shape =
                paths[2..].iter().fold(self.join(&paths[0].state, &paths[1].state, false), |all, path| {
                    self.join(&all, &path.state, false)
                });
            let mut has_changed = false;
            for path in &mut paths {
                std::mem::swap(&mut self.here, path);
                has_changed |= self.make_objects(&shape);
                std::mem::swap(&mut self.here, path);
            }
            if !has_changed {
                break shape;
            }
        };
        let state = self.instantiate(shape);
        let mut ends = Vec::new();
        for path in paths {
            self.here = path;
            self.move_into(&state);
            ends.push((self.here.block, self.here.checkpoint));
        }
        let block = self.block();
        ends.iter().for_each(|&(end, _)| self.fast.body.blocks[end].control = Control::Goto(block));
        let checkpoint = ends[0].1.filter(|_| ends.iter().all(|end| end.1 == ends[0].1));
        self.here = Path { block, state, checkpoint };
    }

    /// Starts a loop from the current point, and returns its header for [`Self::close_loop`].
    pub(super) fn open_loop(&mut self, header: BlockId) -> Path {
        // The generic body comes back here under a profiler, though not under a tool that wants lines.
        self.here.state.is_unwatched[Level::Calls as usize - 1] = false;
        // A re-entry brings a frame, whose homes take the variables that die in the loop.
        self.update_homes();
        self.sweep();
        if self.findings.assumes {
            self.check_assumptions();
        }
        let shape = loop {
            let earlier = self.findings.headers.get(&header).unwrap_or(&self.here.state);
            let shape = self.join(earlier, &self.here.state, true);
            self.findings.headers.insert(header, shape.clone());
            if !self.make_objects(&shape) {
                break shape;
            }
        };
        let state = self.instantiate(shape);
        self.move_into(&state);
        let block = self.block();
        self.end(Control::Goto(block));
        self.add_reentry(header, &state, block);
        self.here = Path { block, state, checkpoint: None };
        self.here.clone()
    }

    /// Goes back to a loop's header. If what holds here does not fit it, the next attempt's will.
    pub(super) fn close_loop(&mut self, header: BlockId, start: &Path) {
        self.retire_waiting();
        self.sweep();
        loop {
            let shape = self.join(&self.findings.headers[&header], &self.here.state, true);
            if shape != self.findings.headers[&header] {
                self.findings.headers.insert(header, shape);
                self.findings.is_new = true;
            }
            if self.findings.is_new {
                return;
            }
            if !self.make_objects(&start.state) {
                break;
            }
        }
        self.move_into(&start.state);
        self.end(Control::Goto(start.block));
    }

    /// Boxes what `target` holds as an object. Returns whether there was any such value.
    fn make_objects(&mut self, target: &State) -> bool {
        let pairs = correspondence(&self.here.state, target);
        let mut has_changed = false;
        for &(from, to) in &pairs {
            let Some(from) = from.filter(|from| self.here.state.values.contains_key(from)) else { continue };
            let (source, wanted) = (&self[from], &target[to]);
            let is_shared = || {
                pairs
                    .iter()
                    .filter(|&&(other, to)| other == Some(from) && target[to].ownership != Ownership::Nothing)
                    .count()
                    > 1
            };
            let lacks_object = (source.ownership.operand().is_none() || source.ownership.is_word())
                && !matches!(source.kind, Kind::Null | Kind::Bool | Kind::Machine(_));
            let is_argument = matches!(source.ownership, Ownership::Argument(_));
            if lacks_object
                && (matches!(wanted.kind, Kind::Object(_))
                    || (wanted.ownership != Ownership::Nothing && !is_argument && is_shared()))
            {
                let object = self.object(from);
                self[from].ownership = Ownership::Owned(object);
                has_changed = true;
            }
        }
        if has_changed {
            self.sweep();
        }
        has_changed
    }

    fn instantiate(&mut self, mut shape: State) -> State {
        for value in shape.values.values_mut() {
            for index in
                (0..value.words.len()).filter(|&index| value.words[index] == VARIES).collect::<Vec<_>>()
            {
                value.words[index] = self.reg(value.kind.word_type(index)).into();
            }
            if value.ownership.operand() == Some(VARIES) {
                value.ownership = value
                    .ownership
                    .with(self.reg(if value.ownership.is_word() { Type::Word } else { Type::Object }).into());
            }
        }
        shape
    }

    /// Puts the current values into the registers of `target`, with the references that it expects.
    fn move_into(&mut self, target: &State) {
        let pairs = correspondence(&self.here.state, target);
        let mut moves: Vec<(Operand, Operand)> = Vec::new();
        let mut with_references = Vec::new();
        for &(from, to) in &pairs {
            if let Some(from) = from {
                let words = self.words_as(from, &target[to].kind);
                moves.extend(target[to].words.iter().copied().zip(words));
            }
        }
        let mut handed_over = Vec::new();
        for &(from, to) in &pairs {
            let wanted = target[to].ownership;
            let Some(dest) = wanted.operand() else { continue };
            let ownership = from.map_or(Ownership::Nothing, |from| self[from].ownership);
            let mut source = match (ownership.operand(), from) {
                // The box of a bool is about to be released.
                (Some(_), Some(from))
                    if self[from].kind == Kind::Bool && !wanted.is_owned() && !wanted.is_word() =>
                {
                    self.compute(&p::BOOL, &self[from].words.clone())
                }
                (Some(held), _) => held,
                (None, Some(from)) if !wanted.is_word() => self.object(from),
                (None, _) => {
                    if wanted.is_word() {
                        Operand::Int(0)
                    } else {
                        Operand::Null
                    }
                }
            };
            let has_reference = ownership.is_owned() && wanted.is_owned() && !handed_over.contains(&from);
            if has_reference {
                handed_over.push(from);
            } else if wanted.is_owned() && !matches!(source, Operand::Null | Operand::Int(0)) {
                self.commit();
                match ownership {
                    Ownership::Argument(_) | Ownership::OwnedWord(_) => {
                        source = self.compute(&p::RETAIN_WORD, &[source])
                    }
                    _ => self.push(Op::IncRef {
                        value: source,
                        nullable: matches!(ownership, Ownership::Nullable(_)),
                    }),
                }
            }
            if wanted.is_word() && ownership.object().is_some() {
                source = self.compute(
                    if wanted.is_owned() { &p::OWNED_OBJECT_WORD } else { &p::OBJECT_WORD },
                    &[source],
                );
            }
            with_references.extend(wanted.is_owned().then_some(dest));
            moves.push((dest, source));
        }
        // What is left can only be the boxes of numbers.
        for id in self
            .here
            .state
            .values
            .keys()
            .copied()
            .filter(|&id| !handed_over.contains(&Some(id)))
            .collect::<Vec<_>>()
        {
            self.release(self[id].ownership, true);
        }
        self.move_together(moves, &with_references);
    }

    /// The words of a value in the form `kind`, after whatever guard that takes.
    fn words_as(&mut self, id: ValueId, kind: &Kind) -> Vec<Operand> {
        if !kind.is_number() && *kind != Kind::Complex {
            return self[id].words.clone();
        }
        self.unbox(id, kind.clone());
        let words = self[id].words.clone();
        match (&self[id].kind, kind) {
            (Kind::Int, Kind::UInt) => vec![self.guard(&p::UNSIGNED, &words)],
            (Kind::Int, Kind::Real) => vec![self.guard(&p::EXACT_DOUBLE, &words), Operand::Int(1)],
            (Kind::Float, Kind::Real) => vec![words[0], Operand::Int(0)],
            (have, _) if have == kind => words,
            // Two variables shared the object, and the other one has unboxed it differently.
            _ => {
                self.require(Operand::Int(0));
                match kind {
                    Kind::Complex => vec![Operand::Float(0); 2],
                    Kind::Float | Kind::Real => vec![Operand::Float(0), Operand::Int(0)],
                    _ => vec![Operand::Int(0); 2],
                }
            }
        }
    }

    /// Gives registers new machine values or borrowed objects, all at once.
    pub fn assign_together(&mut self, moves: Vec<(Operand, Operand)>) {
        self.move_together(moves, &[]);
    }

    /// The same, with a reference for each of the destinations in `owners`.
    fn move_together(&mut self, mut moves: Vec<(Operand, Operand)>, owners: &[Operand]) {
        let op = |dest: Reg, value, owner| {
            if owners.contains(&owner) { Op::Assign { dest, value } } else { Op::Copy { dest, value } }
        };
        moves.retain(|(dest, source)| dest != source);
        for index in 0..moves.len() {
            let (owner, source) = moves[index];
            if let Some(reg) = source.reg().filter(|_| moves[..index].iter().any(|&(dest, _)| dest == source))
            {
                let waiting = self.reg(self.fast.body.regs[reg]);
                self.push(op(waiting, source, owner));
                moves[index].1 = waiting.into();
            }
        }
        for (dest, value) in moves {
            self.push(op(dest.reg().expect("what varies has a register"), value, dest));
        }
    }
}
