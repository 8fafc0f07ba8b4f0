//! Spreads hints through a package: along assignments, calls, returns, fields and containers.
//! It ignores the order of statements, and stops after a few rounds whether or not it has settled.

use rustc_hash::FxHashMap;

use super::names::Name;
use super::places::{Entry, Hints, Place, outer_variables};
use super::summary::Member;
use super::{ClassId, Container, Hint, Summary, operators};
use crate::ir::primitives::Meaning;
use crate::ir::*;
use crate::syntax::tree::{BinaryOp, UnaryOp};

const ROUNDS: usize = 8;
/// Longer chains of attributes are not followed, as their names would take quadratic room.
const LONGEST_DOTTED_NAME: usize = 200;

/// What one pass over a function has seen of its registers.
#[derive(Default)]
pub(super) struct Origins<'a> {
    places: FxHashMap<Reg, Place<'a>>,
    /// For a loaded method: its receiver and its name.
    pub methods: FxHashMap<Reg, (Operand, &'a str)>,
    /// For the result of `type(container)`: the container.
    classes: FxHashMap<Reg, Operand>,
}

impl<'a> Hints<'a> {
    pub fn infer(summary: &'a Summary) -> Self {
        let module = summary.functions();
        let (places, regs, fields, globals) = Default::default();
        let outer_variables = outer_variables(module);
        let mut hints = Hints {
            module,
            summary,
            places,
            regs,
            fields,
            globals,
            outer_variables,
            has_changed: true,
            agenda: Default::default(),
            confined: None,
        };
        hints.declare();
        hints.settle(|hints, guess| module.functions.keys().for_each(|id| hints.visit_function(id, guess)));
        hints
    }

    /// Repeats a round of visits, which is told whether to guess from uses.
    pub(super) fn settle(&mut self, visit: impl Fn(&mut Self, bool)) {
        for guess_from_use in [false, true] {
            self.agenda.unsettle_all();
            for round in 0..ROUNDS {
                self.has_changed = false;
                visit(self, guess_from_use && round < 2);
                if !self.has_changed {
                    break;
                }
            }
        }
    }

    fn declare(&mut self) {
        let (module, summary) = (self.module, self.summary);
        let mut pin = |place, hint: &Hint| {
            if *hint != Hint::Unknown {
                self.places.insert(place, Entry { hint: hint.clone(), is_declared: true });
            }
        };
        for (id, function) in &module.functions {
            let declared = &summary.functions[id];
            pin(Place::Result(id), &declared.result);
            let locals: FxHashMap<&str, LocalId> =
                function.locals.iter().rev().map(|(id, local)| (&local.name[..], id)).collect();
            for (name, hint) in &declared.variables {
                match locals.get(&name[..]) {
                    _ if function.kind == FunctionKind::Module => pin(Place::Global(id, name), hint),
                    Some(&local) => pin(Place::Local(id, local), hint),
                    None => {}
                }
            }
            if let Some(class) = declared.owner.filter(|_| function.signature.positional > 0) {
                pin(Place::Local(id, LocalId::from_u32(0)), &Hint::Instance(class));
            }
            if let Some(class) = declared.given_class.filter(|_| function.signature.positional > 0) {
                pin(Place::Local(id, LocalId::from_u32(0)), &Hint::Class(class));
            }
            for call in function.calls().filter(|call| call.primitive.meaning == Meaning::StoreGlobal) {
                let literal =
                    if let Operand::Constant(id) = call.args[1] { Some(function.constant(id)) } else { None };
                let name = function.site_name(call.args[0]);
                self.globals
                    .entry((summary.module_of(id), name))
                    .and_modify(|known| *known = None)
                    .or_insert(literal.filter(|_| function.kind == FunctionKind::Module));
            }
        }
        for (class, definition) in &summary.classes {
            definition
                .fields
                .iter()
                .for_each(|(name, hint)| pin(Place::Field(summary.root(class), name), hint));
        }
        for (class, definition) in &summary.classes {
            definition.fields.iter().for_each(|(name, _)| _ = self.add_field(class, name));
        }
        module.functions.keys().for_each(|id| self.declare_observed(id));
    }

    fn declare_observed(&mut self, id: FuncId) {
        let function = &self.module.functions[id];
        for (local, observed) in function.locals.keys().zip(&self.summary.observed[id].parameters) {
            let mut ops = function.body.blocks.values().flat_map(|block| &block.ops);
            let is_rebound = ops.any(|op| matches!(*op, Op::StoreLocal { local: it, .. } if it == local));
            if *observed != Hint::Unknown {
                let entry = self.places.entry(Place::Local(id, local)).or_default();
                *entry = Entry { hint: observed.detailed(&entry.hint), is_declared: !is_rebound };
            }
        }
    }

    fn add_field(&mut self, class: ClassId, name: &'a str) -> Place<'a> {
        let (root, roots) = (self.summary.root(class), self.fields.entry(name).or_default());
        if !roots.contains(&root) && self.confined.is_none() {
            roots.push(root);
            self.agenda.note_change(name);
            self.has_changed = true;
        }
        Place::Field(root, name)
    }

    pub(super) fn flow(&mut self, place: Place<'a>, evidence: &Hint) {
        if self.confined.is_some_and(|id| !matches!(place, Place::Local(owner, _) if owner == id)) {
            return;
        }
        let entry = self.places.entry(place).or_default();
        let combine = if entry.is_declared { Hint::completed } else { Hint::join };
        let hint = combine(&entry.hint, evidence, self.summary);
        self.agenda.note_read_of(place);
        if hint != entry.hint {
            (entry.hint, self.has_changed) = (hint, true);
            self.agenda.note_change_of(place);
        }
    }

    pub(super) fn define(&mut self, function: FuncId, reg: Reg, hint: Hint) {
        let observed = self.summary.observed[function].results.get(&reg);
        let hint = if let Some(observed) = observed { observed.detailed(&hint) } else { hint };
        if hint != Hint::Unknown && hint != self.regs[function][reg] {
            self.regs[function][reg] = hint;
            self.agenda.unsettle(function);
            self.has_changed = true;
        }
    }

    pub fn operand(&self, function: FuncId, operand: Operand) -> Hint {
        match operand {
            Operand::Reg(reg) => self.regs[function][reg].clone(),
            Operand::Local(local) => self.at(self.variable(function, local)),
            Operand::Constant(id) => Hint::of_constant(self.module.functions[function].constant(id)),
            _ => Hint::Unknown,
        }
    }

    /// Adds evidence to an operand, and to the place that it was read from.
    pub(super) fn refine(
        &mut self,
        function: FuncId,
        operand: Operand,
        evidence: &Hint,
        origins: &Origins<'a>,
    ) {
        match operand {
            Operand::Local(local) => self.flow(self.variable(function, local), evidence),
            Operand::Reg(reg) => match origins.places.get(&reg) {
                Some(&place) => self.flow(place, evidence),
                None => self.define(function, reg, self.regs[function][reg].join(evidence, self.summary)),
            },
            _ => {}
        }
    }

    pub(super) fn visit_function(&mut self, id: FuncId, guess_from_use: bool) {
        if !self.agenda.begin(id) {
            return;
        }
        let function = &self.module.functions[id];
        let mut origins = Origins::default();
        for block in function.body.order.iter().map(|&block| &function.body.blocks[block]) {
            for op in &block.ops {
                match *op {
                    Op::Assign { dest, value } => {
                        self.refine(id, dest.into(), &self.operand(id, value), &origins)
                    }
                    Op::StoreLocal { local, value, .. } => {
                        // Code that keeps a value's class to choose by expects more kinds than its known callers pass.
                        if let Some(&container) = value.reg().and_then(|reg| origins.classes.get(&reg)) {
                            self.refine(id, container, &Hint::Mixed, &origins);
                        }
                        self.flow(self.variable(id, local), &self.operand(id, value))
                    }
                    Op::Call(ref call) => self.visit_call(id, call, &mut origins, guess_from_use),
                    _ => {}
                }
            }
            match block.control {
                Control::Probe { ref call, .. } => self.visit_call(id, call, &mut origins, false),
                Control::Return(value)
                    if matches!(function.kind, FunctionKind::Plain | FunctionKind::Coroutine) =>
                {
                    self.flow(Place::Result(id), &self.operand(id, value));
                }
                Control::Yield(Yield { kind, value, .. }) if function.kind == FunctionKind::Generator => {
                    let hint = self.operand(id, value);
                    let item = if kind == YieldKind::Value { hint } else { hint.item(self.summary) };
                    self.flow(Place::Result(id), &Hint::of(Container::Iterable, [item]));
                }
                Control::Yield(Yield { kind: YieldKind::Delegate, value, dest, .. }) => {
                    let awaited = self.operand(id, value);
                    if awaited.container() == Some(Container::Coroutine) {
                        self.define(id, dest, awaited.part(0));
                    }
                }
                _ => {}
            }
        }
        self.agenda.end();
    }

    fn visit_call(&mut self, id: FuncId, call: &'a Call, origins: &mut Origins<'a>, guess_from_use: bool) {
        match call.primitive.meaning {
            Meaning::Poll => return,
            Meaning::Opaque => return self.visit_opaque(id, call),
            _ => {}
        }
        let args: Vec<Hint> = call.args.iter().map(|&arg| self.operand(id, arg)).collect();
        if guess_from_use {
            self.guess_operands(id, call, &args, origins);
        }
        self.store(id, call, &args, origins);
        let place = self.place_read(id, call, &args);
        let result = match place {
            Some(place @ Place::Field(..)) => self.of_field(place, &args[0]),
            Some(place) => self.at(place),
            None => self.result(id, call, &args, origins),
        };
        let Some(dest) = call.dest else { return };
        origins.places.extend(place.map(|place| (dest, place)));
        if let (Meaning::Call, [Hint::Library(name), _, value]) = (call.primitive.meaning, &args[..])
            && &**name == "type"
            && value.container().is_some()
        {
            origins.classes.insert(dest, call.args[2]);
        }
        // What a method was observed to be is no hint for a callee, whose arguments lack the receiver.
        if matches!(call.primitive.meaning, Meaning::LoadMethod | Meaning::LoadSuperMethod) {
            if std::mem::replace(&mut self.regs[id][dest], result) != self.regs[id][dest] {
                self.agenda.unsettle(id);
            }
            return;
        }
        // A display keeps what it has learnt from the items that were added to it.
        let is_display =
            matches!(call.primitive.meaning, Meaning::NewList | Meaning::NewSet | Meaning::NewDict);
        self.define(
            id,
            dest,
            if is_display { result.join(self.reg(id, dest), self.summary) } else { result },
        );
    }

    fn place_read(&self, id: FuncId, call: &Call, args: &[Hint]) -> Option<Place<'a>> {
        let function = &self.module.functions[id];
        let names = &self.summary.names;
        let global = |name| {
            if let Name::Global(module, name) = name { Some(Place::Global(module, name)) } else { None }
        };
        match (call.primitive.meaning, &call.args[..]) {
            (Meaning::LoadCell, &[Operand::Local(local), _]) => Some(self.variable(id, local)),
            (Meaning::GetAttr, &[_, site]) => match args[0] {
                Hint::Module(module) => global(names.member(module, function.site_name(site))),
                _ => self.field(id, &args[0], function.site_name(site)),
            },
            (Meaning::LoadGlobal, &[site]) => {
                global(names.global(self.summary.module_of(id), function.site_name(site)))
            }
            _ => None,
        }
    }

    /// Follows the values that a call puts somewhere.
    fn store(&mut self, id: FuncId, call: &'a Call, args: &[Hint], origins: &Origins<'a>) {
        let function = &self.module.functions[id];
        let first = args.first().and_then(Hint::container);
        let contents = match (call.primitive.meaning, first) {
            (Meaning::StoreGlobal, _) => {
                return self.flow(
                    Place::Global(self.summary.module_of(id), function.site_name(call.args[0])),
                    &args[1],
                );
            }
            (Meaning::StoreCell, _) => args[1].clone(),
            (Meaning::SetAttr, _) => {
                let name = function.site_name(call.args[1]);
                let place = match *args[0].present() {
                    Hint::Instance(class)
                        if !matches!(self.summary.member(class, name), Some(Member::Property(_))) =>
                    {
                        self.flow(Place::OwnField(class, name), &args[2]);
                        Some(self.add_field(class, name))
                    }
                    Hint::Class(class) => Some(Place::ClassValue(self.summary.root(class), name)),
                    _ => self.field(id, &args[0], name),
                };
                return place.into_iter().for_each(|place| self.flow(place, &args[2]));
            }
            (Meaning::DefineFunction, _) => {
                if let (&Hint::Function(callee), Some(Container::Record), Operand::Symbol("OPH_DEFAULTS")) =
                    (&args[0], args[2].container(), call.args[1])
                    && let Hint::Of(_, defaults) = &args[2]
                {
                    let skipped = (self.module.functions[callee].signature.positional as usize)
                        .saturating_sub(defaults.len());
                    self.pass(callee, skipped, defaults, &[]);
                }
                return;
            }
            (Meaning::MatchClass, _) => {
                let (&Hint::Class(class), Operand::Int(positional)) = (&args[1], call.args[2]) else {
                    return;
                };
                let names = self.matched_fields(
                    id,
                    class,
                    positional as usize,
                    &function.keyword_names(call.args[3]),
                );
                for (&output, name) in call.outputs.iter().zip(names.unwrap_or_default()) {
                    let hint = self.field(id, &Hint::Instance(class), &name).map(|field| self.at(field));
                    self.define(id, output, hint.unwrap_or_default());
                }
                return;
            }
            (Meaning::Unpack, _) => {
                if let Hint::Instance(class) = *args[0].present() {
                    let fields = self.summary.classes[class]
                        .fields
                        .iter()
                        .filter(|_| self.summary.classes[class].is_named_tuple);
                    return call
                        .outputs
                        .iter()
                        .zip(fields)
                        .for_each(|(&output, (_, hint))| self.define(id, output, hint.clone()));
                }
                for (index, &output) in call.outputs.iter().enumerate() {
                    let item = if first == Some(Container::Record) {
                        args[0].part(index)
                    } else {
                        args[0].item(self.summary)
                    };
                    self.define(id, output, item);
                }
                // A tuple that is unpacked has that many fields.
                if first == Some(Container::Tuple) && args[0].part(0) == Hint::Unknown {
                    let fields = call.outputs.iter().map(|&output| self.reg(id, output).clone());
                    let record = Hint::of(Container::Record, fields.collect::<Vec<_>>());
                    match call.args[0] {
                        Operand::Reg(reg) => self.define(id, reg, record),
                        other => self.refine(id, other, &record, origins),
                    }
                }
                return;
            }
            (Meaning::SetItem, None) if matches!(args[0].present(), Hint::Instance(_)) => {
                self.call_member(id, &args[0], "__setitem__", &args[1..], &[]);
                return;
            }
            // These cannot be changed, so other kinds of value get here.
            (Meaning::SetItem, Some(Container::Tuple | Container::Record)) => Hint::Mixed,
            (Meaning::ListAppend | Meaning::SetAdd, Some(kind)) => Hint::of(kind, [args[1].clone()]),
            (Meaning::SetItem, Some(kind @ Container::List)) if args[1] == Hint::Int => {
                Hint::of(kind, [args[2].clone()])
            }
            (Meaning::SetItem | Meaning::DictInsert, Some(kind @ (Container::Dict | Container::Mapping))) => {
                Hint::of(kind, args[1..].iter().cloned())
            }
            _ => return,
        };
        self.refine(id, call.args[0], &contents, origins);
    }

    fn result(&mut self, id: FuncId, call: &'a Call, args: &[Hint], origins: &mut Origins<'a>) -> Hint {
        let (function, summary) = (&self.module.functions[id], self.summary);
        let all = |hints: &mut dyn Iterator<Item = &Hint>| {
            hints.fold(Hint::Unknown, |all, next| all.join(next, summary))
        };
        match call.primitive.meaning {
            Meaning::Binary(op) | Meaning::InPlace(op)
                if matches!(args[0].present(), Hint::Instance(_)) && !summary.is_int_enum(&args[0]) =>
            {
                self.call_member(id, &args[0], operator_method(op), &args[1..], &[])
            }
            Meaning::GetItem if matches!(args[0].present(), &Hint::Instance(class) if !summary.classes[class].is_named_tuple) => {
                self.call_member(id, &args[0], "__getitem__", &args[1..], &[])
            }
            Meaning::Binary(op) | Meaning::InPlace(op) => operators::binary(op, &args[0], &args[1], summary),
            Meaning::Unary(UnaryOp::Minus | UnaryOp::Plus | UnaryOp::Invert) => args[0].present().clone(),
            Meaning::NewSlice => Hint::Slice,
            Meaning::GetItem if args[0] == Hint::Numberlike => Hint::Numberlike,
            Meaning::GetSlice => operators::slice(&args[0], summary),
            Meaning::GetItem if args[1] == Hint::Slice => operators::slice(&args[0], summary),
            Meaning::NewCell | Meaning::DefineFunction => args[0].clone(),
            Meaning::Compare if args.contains(&Hint::Numberlike) => Hint::Mixed,
            Meaning::Compare | Meaning::BoolObject => Hint::Bool,
            Meaning::Format | Meaning::JoinStrings => Hint::Str,
            Meaning::LoadGlobal => self.global(id, function.site_name(call.args[0])),
            Meaning::GetAttr => match (args[0].present(), function.site_name(call.args[1])) {
                (Hint::Complex, "real" | "imag") => Hint::Float,
                (&Hint::Module(module), name) => self.member_of(module, name),
                (Hint::Library(module), _) if module.len() > LONGEST_DOTTED_NAME => Hint::Unknown,
                (Hint::Library(module), name) => operators::member(&format!("{module}.{name}")),
                (&Hint::Class(class), name) if summary.member(class, name) == Some(Member::Value) => {
                    self.class_value(id, class, name)
                }
                (receiver, name) => match self.members(id, receiver, name).first() {
                    Some(&Member::Property(getter)) => self.result_of_calling(getter),
                    Some(Member::Value) if let &Hint::Instance(class) = receiver => {
                        self.shared_value(class, name)
                    }
                    _ => Hint::Unknown,
                },
            },
            Meaning::LoadMethod | Meaning::LoadSuperMethod => {
                let [.., receiver, site] = call.args[..] else { return Hint::Unknown };
                origins.methods.extend(call.dest.map(|dest| (dest, (receiver, function.site_name(site)))));
                match &args[0] {
                    &Hint::Module(module) => self.member_of(module, function.site_name(site)),
                    Hint::Library(module)
                        if call.primitive.meaning == Meaning::LoadMethod
                            && module.len() <= LONGEST_DOTTED_NAME =>
                    {
                        Hint::Library(format!("{module}.{}", function.site_name(site)).into())
                    }
                    _ => Hint::Unknown,
                }
            }
            Meaning::Call | Meaning::CallMethod if let Some(array) = self.new_array(id, call, origins) => {
                array
            }
            Meaning::Call => self.call(&args[0], &args[2..], &function.keyword_names(call.args[1])),
            Meaning::CallMethod => self.call_method(id, call, &args[3..], origins),
            Meaning::GetItem => match (args[0].container(), function.integer(call.args[1])) {
                (Some(Container::Dict | Container::Mapping), _) => args[0].part(1),
                (Some(Container::Record), Some(index @ 0..)) => args[0].part(index as usize),
                _ if args[1].present().is_number() || summary.is_int_enum(&args[1]) => args[0].item(summary),
                _ => Hint::Unknown,
            },
            Meaning::GetIter => Hint::of(Container::Iterable, [args[0].item(summary)]),
            Meaning::Next => args[0].item(summary),
            Meaning::NewTuple => Hint::of(Container::Record, args.iter().cloned()),
            Meaning::NewList => Hint::of(Container::List, [all(&mut args.iter())]),
            Meaning::NewSet => Hint::of(Container::Set, [all(&mut args.iter())]),
            Meaning::NewDict => {
                Hint::of(Container::Dict, [0, 1].map(|first| all(&mut args.iter().skip(first).step_by(2))))
            }
            Meaning::NewFunction => {
                if let Operand::Function(made) = call.args[0] {
                    Hint::Function(made)
                } else {
                    Hint::Unknown
                }
            }
            _ => Hint::Unknown,
        }
    }
}

pub fn operator_method(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "__add__",
        BinaryOp::Sub => "__sub__",
        BinaryOp::Mul => "__mul__",
        BinaryOp::MatMul => "__matmul__",
        BinaryOp::Div => "__truediv__",
        BinaryOp::FloorDiv => "__floordiv__",
        BinaryOp::Mod => "__mod__",
        BinaryOp::Pow => "__pow__",
        BinaryOp::LShift => "__lshift__",
        BinaryOp::RShift => "__rshift__",
        BinaryOp::And => "__and__",
        BinaryOp::Or => "__or__",
        BinaryOp::Xor => "__xor__",
    }
}
