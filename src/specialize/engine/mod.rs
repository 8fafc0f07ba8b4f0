//! The engine: what the fast body holds at each point, and the few ways in which rules add code to it.
//!
//! It keeps the books on references, exits and the frame, so that a rule says only which guards and primitives it needs.

mod assumptions;
mod early_returns;
mod entry;
mod exits;
mod fields;
mod frames;
mod fused_loops;
mod generic;
mod homes;
mod inlining;
mod joins;
mod ownership;
mod parameters;
mod returns;
mod side_paths;
mod state;
mod traversal;
mod values;
mod variables;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::analysis::{Position, Slot, Usage};
use super::notes::Notes;
use crate::facts::{Heat, Hint, Hints, Member, ModuleId, Observed, Summary};
use crate::ir::primitives::{Primitive, fast as p};
use crate::ir::*;
use early_returns::EarlyPart;
use exits::{Checkpoint, Exits};
use fields::PlacedFields;
pub use fields::storage_symbol;
pub use fused_loops::Preheader;
pub use returns::may_return_items;
pub use state::{Candidates, Kind, Ownership, Value, ValueId};
use state::{Lookup, State, Var};
pub use traversal::{Consumer, Rules, Walk};
pub use values::exact_class;

/// What is known about the whole package.
pub struct Knowledge<'a> {
    pub module: &'a Module,
    pub summary: &'a Summary,
    pub hints: &'a Hints<'a>,
    /// `None` for a function that can have no fast body.
    pub usages: &'a SecondaryMap<FuncId, Option<Usage>>,
    pub digest: &'a dyn Fn(FuncId) -> Option<u64>,
}

/// What the attempts at a function have found out so far. They repeat until one finds nothing new.
#[derive(Default)]
pub struct Findings {
    /// The most general state seen at each loop header.
    headers: FxHashMap<BlockId, State>,
    /// Results that were wrapped to 64 bits or left unallocated as iterators, and then needed whole.
    exact: FxHashMap<FuncId, EntitySet<Reg>>,
    has_frame: bool,
    runs_unknown_code: bool,
    loops_over_unknown_code: bool,
    assumes: bool,
    is_new: bool,
}

/// A place in the fast body, with what holds there. Blocks are merged from these.
#[derive(Clone)]
pub struct Path {
    block: BlockId,
    state: State,
    /// The latest point to which the generic body could be sent back without repeating an effect.
    checkpoint: Option<usize>,
}

impl Path {
    /// The start of a side path, to which the guards that followed this point lead.
    fn continuing_in(&self, block: BlockId) -> Path {
        Path { block, state: self.state.clone(), checkpoint: None }
    }
}

pub struct Engine<'a> {
    knowledge: &'a Knowledge<'a>,
    rules: &'static Rules,
    findings: &'a mut Findings,
    /// The function itself, and then the calls being inlined, each with its position.
    stack: Vec<(FuncId, Position)>,
    here: Path,
    line: u32,
    /// Set when the call being inlined does something that only a real call can.
    cannot_inline: bool,
    /// Set when the rest of the current block cannot be reached.
    has_left: bool,
    is_on_side_path: bool,
    early_part: Option<EarlyPart>,
    /// From this depth on, no number needs its box: a fused loop that used one would have to make it, and so fail.
    boxless_depth: usize,
    /// Which op made each wrapped word.
    wrapped: FxHashMap<Operand, (FuncId, Reg)>,
    /// The paths that the current op sends to other blocks.
    diverted: Vec<(Path, BlockId)>,
    checkpoints: Vec<Checkpoint>,
    exits: Exits,
    /// For the result of each `isinstance`, its object and what that is if the test holds.
    class_tests: FxHashMap<Operand, (Operand, Hint)>,
    placed: FxHashMap<SiteId, PlacedFields>,
    /// The arguments of the check that gave each array of fields.
    field_checks: FxHashMap<Operand, [Operand; 6]>,
    /// Where each local keeps so many words for its home.
    home_areas: FxHashMap<(LocalId, u32), u32>,
    neighbour_sites: FxHashMap<(ModuleId, String), SiteId>,
    notes: Notes,
    fast: Fast,
    constants: IndexSet<Constant, FxBuildHasher>,
    sites: PrimaryMap<SiteId, Site>,
}

pub const FUNCTION: Operand = Operand::Symbol("function");

impl<'a> Engine<'a> {
    pub fn new(
        knowledge: &'a Knowledge<'a>,
        rules: &'static Rules,
        findings: &'a mut Findings,
        id: FuncId,
    ) -> Self {
        let function = &knowledge.module.functions[id];
        let mut fast = Fast::default();
        let block = fast.body.append(Vec::new(), Control::Unreachable);
        Engine {
            knowledge,
            rules,
            findings,
            stack: vec![(id, Position { block: function.body.entry(), index: 0 })],
            here: Path { block, state: State::default(), checkpoint: None },
            line: function.first_line,
            cannot_inline: false,
            has_left: false,
            is_on_side_path: false,
            early_part: None,
            boxless_depth: usize::MAX,
            wrapped: FxHashMap::default(),
            diverted: Vec::new(),
            checkpoints: Vec::new(),
            exits: Exits::default(),
            class_tests: FxHashMap::default(),
            placed: FxHashMap::default(),
            field_checks: FxHashMap::default(),
            home_areas: FxHashMap::default(),
            neighbour_sites: FxHashMap::default(),
            notes: Notes::default(),
            fast,
            constants: function.constants.clone(),
            sites: function.sites.clone(),
        }
    }

    pub fn depth(&self) -> usize {
        self.stack.len() - 1
    }

    /// The function whose ops are being read: the innermost one.
    pub fn id(&self) -> FuncId {
        self.stack[self.depth()].0
    }

    pub fn position(&self) -> Position {
        self.stack[self.depth()].1
    }

    pub fn move_to(&mut self, block: BlockId, index: usize) {
        let depth = self.depth();
        self.stack[depth].1 = Position { block, index };
    }

    pub fn function(&self) -> &'a Function {
        &self.knowledge.module.functions[self.id()]
    }

    fn host(&self) -> &'a Function {
        &self.knowledge.module.functions[self.stack[0].0]
    }

    fn usage_at(&self, depth: usize) -> &'a Usage {
        self.knowledge.usages[self.stack[depth].0].as_ref().expect("only functions with a usage are read")
    }

    pub fn usage(&self) -> &'a Usage {
        self.usage_at(self.depth())
    }

    fn var(&self, slot: Slot) -> Var {
        Var { depth: self.depth(), slot }
    }

    /// What a profile says about the innermost function.
    pub fn observed(&self) -> &'a Observed {
        &self.knowledge.summary.observed[self.id()]
    }

    /// The hint for what a call gives.
    pub fn result_hint(&self, call: &Call) -> Hint {
        call.dest.map_or(Hint::Unknown, |dest| self.knowledge.hints.reg(self.id(), dest).clone())
    }

    pub fn add(&mut self, value: Value) -> ValueId {
        self.here.state.add(value)
    }

    pub fn add_unboxed(&mut self, kind: Kind, word: Operand) -> ValueId {
        self.add(Value::unboxed(kind, &[word]))
    }

    pub fn add_flag(&mut self, flag: Operand) -> ValueId {
        self.add_unboxed(Kind::Machine(Type::Flag), flag)
    }

    pub fn bind(&mut self, slot: Slot, value: ValueId) {
        if let Slot::Reg(reg) = slot
            && matches!(self[value].kind, Kind::Object(None) | Kind::Word)
            && self.observed().results.contains_key(&reg)
            && *self.hints().reg(self.id(), reg) != Hint::Unknown
        {
            self[value].hint = self.hints().reg(self.id(), reg).clone();
        }
        self.here.state.vars.insert(self.var(slot), value);
        self.note_rebinding(self.var(slot));
    }

    pub fn constant(&mut self, constant: Constant) -> Operand {
        Operand::Constant(ConstId::from_u32(self.constants.insert_full(constant).0 as u32))
    }

    /// The literal that a value is, if it is one.
    pub fn literal(&self, id: ValueId) -> Option<&Constant> {
        let Ownership::Stable(Operand::Constant(constant)) = self[id].ownership else { return None };
        Some(&self.constants[constant.as_u32() as usize])
    }

    pub fn site(&mut self, kind: SiteKind, name: &str) -> SiteId {
        let site = Site { kind, name: name.to_owned() };
        let known = self
            .sites
            .iter()
            .skip(self.host().sites.len())
            .find(|(_, other)| **other == site)
            .map(|(id, _)| id);
        known.unwrap_or_else(|| self.sites.push(site))
    }

    pub fn text(&mut self, text: String) -> Operand {
        self.fast.text(text)
    }

    fn reg(&mut self, kind: Type) -> Reg {
        self.fast.body.regs.push(kind)
    }

    fn push(&mut self, op: Op) {
        self.fast.body.blocks[self.here.block].ops.push(op);
    }

    /// A block that is laid out after all that exist.
    fn block(&mut self) -> BlockId {
        self.fast.body.append(Vec::new(), Control::Unreachable)
    }

    fn end(&mut self, control: Control) {
        self.fast.body.blocks[self.here.block].control = control;
    }

    /// Takes back all that follows the first ops of a block.
    fn cut_back(&mut self, block: BlockId, length: usize) {
        let block = &mut self.fast.body.blocks[block];
        block.ops.truncate(length);
        block.control = Control::Unreachable;
    }

    /// Adds a call, and returns its result, or null if it has none.
    fn call(
        &mut self,
        primitive: &'static Primitive,
        args: &[Operand],
        on_error: Option<BlockId>,
    ) -> Operand {
        let dest = primitive.result.map(|kind| self.reg(kind));
        let line = if primitive.runs_unknown_code() { self.line } else { 0 };
        self.push(Op::Call(Call { on_error, ..Call::new(primitive, args.to_vec(), dest, line) }));
        dest.map_or(Operand::Null, Operand::Reg)
    }

    /// A call that cannot fail, and that the generic body may repeat.
    pub fn compute(&mut self, primitive: &'static Primitive, args: &[Operand]) -> Operand {
        self.call(primitive, args, None)
    }

    /// A call that leaves for the generic body, having changed nothing, if it cannot do its work.
    /// An op makes all its guards before it changes any variable.
    pub fn guard(&mut self, primitive: &'static Primitive, args: &[Operand]) -> Operand {
        let exit = self.guard_exit();
        self.notes.guard(self.line);
        self.call(primitive, args, Some(exit))
    }

    /// A guard that only another thread can fail, and so costs nothing with the GIL. `explain` does not count it.
    pub fn guard_against_threads(&mut self, primitive: &'static Primitive, args: &[Operand]) -> Operand {
        let exit = self.guard_exit();
        self.call(primitive, args, Some(exit))
    }

    /// What `find` gives for an object at a site, unless it has been asked since unknown code last ran.
    pub fn recall(
        &mut self,
        site: SiteId,
        object: Operand,
        find: impl FnOnce(&mut Self) -> Operand,
    ) -> Operand {
        const MOST_LOOKUPS: usize = 12;
        if let Some(lookup) =
            self.here.state.lookups.iter().find(|lookup| (lookup.site, lookup.object) == (site, object))
        {
            return lookup.found;
        }
        let (found, lookups) = (find(self), &mut self.here.state.lookups);
        if lookups.len() == MOST_LOOKUPS {
            lookups.remove(0);
        }
        lookups.push(Lookup { site, object, found });
        found
    }

    pub fn require(&mut self, flag: Operand) {
        if flag != Operand::Int(1) {
            self.guard(&p::HOLDS, &[flag]);
        }
    }

    pub fn arithmetic(
        &mut self,
        kind: Type,
        left: Operand,
        operator: &'static str,
        right: Operand,
    ) -> Operand {
        if let (Operand::Int(a), Operand::Int(b)) = (left, right) {
            return Operand::Int(match operator {
                "+" => a.wrapping_add(b),
                "-" => a.wrapping_sub(b),
                "&" => a & b,
                "|" => a | b,
                "^" => a ^ b,
                _ => (operator.contains(['<', '!']) && a < b
                    || operator.contains(['>', '!']) && a > b
                    || operator != "!=" && operator.contains('=') && a == b)
                    .into(),
            });
        }
        let dest = self.reg(kind);
        self.push(Op::Arithmetic { dest, operator, left, right });
        dest.into()
    }

    fn copy(&mut self, kind: Type, value: Operand) -> Operand {
        let dest = self.reg(kind);
        self.push(Op::Copy { dest, value });
        dest.into()
    }

    /// Notes that something has happened which the generic body must not repeat, or that has changed
    /// what the fast body owns.
    pub fn commit(&mut self) {
        self.here.checkpoint = None;
    }

    /// Splits the code in two. Continues where `flag` is true, and returns the other path.
    pub fn fork(&mut self, flag: Operand) -> Path {
        let (then, orelse) = (self.block(), self.block());
        self.end(Control::Branch { flag, then, orelse });
        self.here.block = then;
        Path { block: orelse, ..self.here.clone() }
    }

    /// Where the current op goes with an error.
    pub fn handler(&self) -> Option<BlockId> {
        let at = self.position();
        self.function().body.blocks[at.block].ops.get(at.index).and_then(Op::on_error)
    }

    pub fn advance(&mut self) {
        let at = self.position();
        self.move_to(at.block, at.index + 1);
    }

    pub fn module(&self) -> &'a Module {
        self.knowledge.module
    }

    pub fn summary(&self) -> &'a Summary {
        self.knowledge.summary
    }

    pub fn hints(&self) -> &'a Hints<'a> {
        self.knowledge.hints
    }

    /// `None` for a function that can have no fast body.
    pub fn usage_of(&self, id: FuncId) -> Option<&'a Usage> {
        self.knowledge.usages[id].as_ref()
    }

    /// Whether a function belongs to another module than the one that is being translated.
    pub fn is_neighbour(&self, id: FuncId) -> bool {
        self.summary().module_of(id) != self.summary().module_of(self.stack[0].0)
    }

    /// Whether it is a neighbour's, and no profile shows that its module is among those that are compiled.
    pub fn may_be_uncompiled(&self, id: FuncId) -> bool {
        self.is_neighbour(id) && self.summary().observed[id].heat == Heat::Unknown
    }

    /// What a cache entry for the method holds: its digest if it has one, and else its descriptor.
    pub fn identity_of(&self, id: FuncId) -> Operand {
        (self.knowledge.digest)(id).map_or(Operand::Function(id), Operand::Digest)
    }

    /// What `receiver.name` may be among the members of the package's classes.
    pub fn members(&self, receiver: ValueId, name: &str) -> Vec<Member> {
        self.hints().members(self.id(), &self[receiver].hint, name)
    }

    /// The current path, to come back to.
    pub fn path(&self) -> Path {
        self.here.clone()
    }

    /// Continues on another path, and returns the one that is left.
    pub fn switch_to(&mut self, path: Path) -> Path {
        std::mem::replace(&mut self.here, path)
    }

    pub fn start_statement(&mut self, line: u32) {
        if self.depth() == 0 {
            self.line = line;
            self.push(Op::Statement(line));
        }
    }

    pub fn start_call(&mut self, call: &Call) {
        if self.depth() == 0 && call.line != 0 {
            self.line = call.line;
        }
    }

    /// Counts an op that a rule has made faster, by about so many generic ops' worth of time.
    pub fn note_gain(&mut self, gain: u32) {
        self.notes.native(self.line, gain);
    }

    /// The site for a global of the inlined function's module. Sharing one with another module would only make it miss.
    pub fn site_for_neighbour(&mut self, name: &str) -> SiteId {
        let key = (self.summary().module_of(self.id()), name.to_owned());
        *self
            .neighbour_sites
            .entry(key)
            .or_insert_with(|| self.sites.push(Site { kind: SiteKind::Global, name: name.to_owned() }))
    }

    pub fn site_name(&self, site: SiteId) -> &str {
        &self.sites[site].name
    }

    /// Whether a site has found this since unknown code last ran.
    pub fn has_found(&self, found: Operand) -> bool {
        self.here.state.lookups.iter().any(|lookup| lookup.found == found)
    }

    /// Has methods looked up again, after a store to a field that might hide one.
    pub fn forget_methods(&mut self) {
        let sites = &self.sites;
        self.here.state.lookups.retain(|lookup| !matches!(sites[lookup.site].kind, SiteKind::Method(_)));
    }

    /// The same machine value under another name.
    pub fn rename(&mut self, value: Reg) -> Operand {
        self.copy(self.fast.body.regs[value], value.into())
    }

    /// Whether a guard could still leave to before everything that the current op has done.
    pub fn can_guard(&self) -> bool {
        self.here.checkpoint.is_some()
    }
}

impl std::ops::Index<ValueId> for Engine<'_> {
    type Output = Value;

    fn index(&self, id: ValueId) -> &Value {
        &self.here.state[id]
    }
}

impl std::ops::IndexMut<ValueId> for Engine<'_> {
    fn index_mut(&mut self, id: ValueId) -> &mut Value {
        &mut self.here.state[id]
    }
}
