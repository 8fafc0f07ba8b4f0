//! What the specialiser did with each line. It decides whether a fast body pays, and `explain` shows it.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;

use crate::ir::primitives::Primitive;

pub type Reports = SecondaryMap<crate::ir::FuncId, Report>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Verdict {
    Specialized,
    /// Too little would have been gained for the C that it takes.
    #[default]
    Unprofitable,
    Refused(&'static str),
}

#[derive(Debug, Clone, Default)]
pub struct Report {
    pub verdict: Verdict,
    pub lines: BTreeMap<u32, LineNotes>,
}

#[derive(Debug, Clone, Default)]
pub struct LineNotes {
    /// Operations that became machine code, and the guards that they needed.
    pub native: u32,
    pub guards: u32,
    /// The functions that were inlined, and those that are called through a native entry.
    pub inlined: Vec<String>,
    pub native_calls: u32,
    pub generic: Vec<GenericOp>,
    /// Whether any of those is inside a loop.
    pub in_loop: bool,
}

/// An operation that goes through the general runtime.
#[derive(Debug, Clone)]
pub struct GenericOp {
    pub primitive: &'static Primitive,
    /// The attribute or method that it names.
    pub name: Option<String>,
    /// The variables among its operands about whose type nothing is known.
    pub unknown: Vec<String>,
    pub refusal: Refusal,
}

/// What a rule gives.
pub type Ruling<T> = Result<T, Refusal>;

/// Why a rule has left an op generic.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Refusal {
    /// The op has no faster form.
    NoRule,
    /// It has one, but not for what the operands are expected to be.
    OperandTypes,
    /// No class is known to have the name, or they have different kinds of member under it.
    UnknownMember,
    /// The class may keep or find attributes in a way of its own.
    CustomStorage,
    UnknownCallee,
    Keywords,
    /// There are too many, or they do not plainly match the parameters.
    Arguments,
    /// The callee may be the last to hold an argument, which a direct call would keep alive.
    DelaysFinalizer,
    /// The class's `__init__` cannot be inlined.
    Initialiser,
    /// An iterator is used for more than one loop.
    Escapes,
}

#[derive(Clone, Default)]
pub struct Notes {
    lines: BTreeMap<u32, LineNotes>,
    /// Estimated savings and generic operations, each weighed by how often it may run.
    gain: u32,
    cost: u32,
    /// The calls of native entries, weighed alike.
    calls: u32,
    /// How much more often than the function's start the current block may run.
    pub weight: u32,
}

impl Notes {
    pub fn native(&mut self, line: u32, gain: u32) {
        self.lines.entry(line).or_default().native += 1;
        self.gain += gain * self.weight;
    }

    pub fn guard(&mut self, line: u32) {
        self.lines.entry(line).or_default().guards += 1;
    }

    pub fn inlined(&mut self, line: u32, name: &str) {
        self.lines.entry(line).or_default().inlined.push(name.to_owned());
    }

    pub fn native_call(&mut self, line: u32) {
        self.lines.entry(line).or_default().native_calls += 1;
        self.calls += self.weight;
    }

    pub fn generic(&mut self, line: u32, op: GenericOp) {
        let notes = self.lines.entry(line).or_default();
        notes.generic.push(op);
        notes.in_loop |= self.weight > 1;
        self.cost += self.weight;
    }

    /// A body with no generic operation needs no frame, which is a gain in itself.
    pub fn pays(&self) -> bool {
        self.cost == 0 || self.gain >= self.cost
    }

    pub fn is_mostly_native(&self) -> bool {
        self.gain >= 8 * self.cost
    }

    /// Whether it does little between one call and the next.
    pub fn calls_often(&self) -> bool {
        self.gain < 16 * (self.cost + self.calls)
    }

    pub fn report(&self, verdict: Verdict) -> Report {
        Report { verdict, lines: self.lines.clone() }
    }
}
