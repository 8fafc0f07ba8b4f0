//! The last resort for values of which nothing is known: what their uses suggest.

use super::infer::Origins;
use super::{Hint, Hints};
use crate::ir::primitives::Meaning;
use crate::ir::*;
use crate::library::Container;
use crate::syntax::tree::BinaryOp;

/// How many of a function's calls are searched for a use of a variable.
const LONGEST_SEARCH: usize = 200;
/// Methods that only `str` takes text for. Patterns have a `split` too, and elements of XML a `find`.
const TEXT_SEARCHES: &[&str] = &[
    "endswith",
    "lstrip",
    "partition",
    "replace",
    "rfind",
    "rpartition",
    "rsplit",
    "rstrip",
    "startswith",
    "strip",
];
/// Methods that only `str` and the classes of bytes have, and that need no argument.
const TEXT_READERS: &[&str] = &[
    "isalnum",
    "isalpha",
    "isascii",
    "isdigit",
    "isidentifier",
    "islower",
    "isspace",
    "isupper",
    "lower",
    "lstrip",
    "rstrip",
    "split",
    "splitlines",
    "strip",
    "upper",
];

impl<'a> Hints<'a> {
    /// Gives the operands that still have no hint the one that this use suggests.
    pub(super) fn guess_operands(&mut self, id: FuncId, call: &Call, args: &[Hint], origins: &Origins<'a>) {
        let beside_number = args.iter().take(2).any(Hint::is_number);
        let (guess, operands) = match call.primitive.meaning {
            Meaning::Binary(op) | Meaning::InPlace(op) => match op {
                BinaryOp::LShift | BinaryOp::RShift => (Hint::Int, 0..2),
                BinaryOp::And | BinaryOp::Or | BinaryOp::Xor | BinaryOp::FloorDiv if beside_number => {
                    (Hint::Int, 0..2)
                }
                BinaryOp::Mod
                    if args[0].is_number() || (args[1] == Hint::Int && args[0] == Hint::Unknown) =>
                {
                    (Hint::Int, 0..2)
                }
                BinaryOp::Add | BinaryOp::Sub | BinaryOp::Div | BinaryOp::Pow if beside_number => {
                    (Hint::Number, 0..2)
                }
                BinaryOp::Mul if beside_number || args[0] == args[1] => (Hint::Number, 0..2),
                _ => return,
            },
            Meaning::Test | Meaning::Compare
                if beside_number && !matches!(call.args[2], Operand::Symbol("Py_EQ" | "Py_NE")) =>
            {
                (Hint::Number, 0..2)
            }
            Meaning::GetItem | Meaning::SetItem
                if matches!(
                    args[0].container(),
                    Some(Container::List | Container::Sequence | Container::Array)
                ) =>
            {
                (Hint::Int, 1..2)
            }
            Meaning::GetItem | Meaning::SetItem
                if let Some(class) = self.class_by_fields(id, call.args[0]) =>
            {
                (Hint::Instance(class), 0..1)
            }
            Meaning::GetItem
                if args[1] == Hint::Int && call.dest.is_some_and(|dest| self.reg(id, dest).is_number()) =>
            {
                // A literal index is as likely to pick a field of a tuple.
                let is_literal = matches!(call.args[1], Operand::Constant(_));
                (
                    Hint::of(if is_literal { Container::Sequence } else { Container::List }, [Hint::Unknown]),
                    0..1,
                )
            }
            Meaning::CallMethod => return self.guess_text(id, call, args, origins),
            Meaning::Call if args[0] == Hint::Library("range".into()) => (Hint::Int, 2..args.len()),
            _ => return,
        };
        for index in operands.filter(|&index| args[index] == Hint::Unknown) {
            self.refine(id, call.args[index], &guess, origins);
        }
    }

    /// Takes the receiver of one of the methods of `str` for text, unless it may as well be bytes or the package's own.
    fn guess_text(&mut self, id: FuncId, call: &Call, args: &[Hint], origins: &Origins<'a>) {
        let Some(&(receiver, name)) = call.args[0].reg().and_then(|reg| origins.methods.get(&reg)) else {
            return;
        };
        let mut constants = self.module.functions[id].constants.iter();
        let is_text = match args.get(3) {
            Some(first) => *first == Hint::Str && TEXT_SEARCHES.contains(&name),
            None => TEXT_READERS.contains(&name) && !constants.any(|it| matches!(it, Constant::Bytes(_))),
        };
        if is_text
            && self.operand(id, receiver) == Hint::Unknown
            && self.summary.defined(name, |_| true).is_empty()
        {
            self.refine(id, receiver, &Hint::Str, origins);
        }
    }

    /// For a variable that is indexed: the class with a `__getitem__` that has a field which the function reads from it.
    fn class_by_fields(&self, id: FuncId, variable: Operand) -> Option<super::ClassId> {
        let function = &self.module.functions[id];
        if !matches!(variable, Operand::Local(_)) || self.operand(id, variable) != Hint::Unknown {
            return None;
        }
        let reads = |call: &&Call| call.primitive.meaning == Meaning::GetAttr && call.args[0] == variable;
        let name = function.site_name(function.calls().take(LONGEST_SEARCH).find(reads)?.args[1]);
        self.agenda.note_read(name);
        let &[root] = &self.fields.get(name)?[..] else { return None };
        (self.summary.is_familiar(id, root) && self.summary.member(root, "__getitem__").is_some())
            .then_some(root)
    }
}
