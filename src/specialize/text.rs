//! Comparing, joining and formatting text.

use super::hints::Hint;
use super::machine::Specializer;
use super::state::*;
use crate::ir::*;
use crate::primitives::{Primitive, fast as p};

impl Specializer<'_> {
    /// The characters of a literal str, as codes.
    pub fn literal_text(&self, id: ValueId) -> Option<Vec<Operand>> {
        let Some(Constant::Str(text)) = self.literal(id) else { return None };
        Some(
            text.as_str()?
                .chars()
                .take(8)
                .map(|character| Operand::Int(u32::from(character).into()))
                .collect(),
        )
    }

    pub fn char_code(&self, id: ValueId) -> Option<Operand> {
        let codes =
            if self[id].kind == Kind::Char { Some(self[id].words.clone()) } else { self.literal_text(id) };
        codes.filter(|codes| codes.len() == 1).map(|codes| codes[0])
    }

    pub fn compare_text(&mut self, relation: &'static str, left: ValueId, right: ValueId) -> Option<Operand> {
        if [left, right].iter().any(|&id| self.expected_class(id) != Some(Exact::Str)) {
            return None;
        }
        let zero = Operand::Int(0);
        let (a, b) = match (self.char_code(left), self.char_code(right)) {
            (Some(a), Some(b)) if a != b => (a, b),
            (None, Some(code)) => (self.text_order(&p::TEXT_TO_CHAR, left, code), zero),
            (Some(code), None) => (zero, self.text_order(&p::TEXT_TO_CHAR, right, code)),
            _ => {
                let other = self.as_exact(right, Exact::Str);
                (
                    self.text_order(
                        if matches!(relation, "==" | "!=") { &p::TEXTS_DIFFER } else { &p::TEXT_ORDER },
                        left,
                        other,
                    ),
                    zero,
                )
            }
        };
        Some(self.arithmetic(Type::Flag, a, relation, b))
    }

    fn text_order(&mut self, primitive: &'static Primitive, text: ValueId, other: Operand) -> Operand {
        let text = self.as_exact(text, Exact::Str);
        self.compute(primitive, &[text, other])
    }

    /// `left + right`. A left operand that dies here is extended in place, as the interpreter does.
    pub fn concatenate(&mut self, call: &Call, left: ValueId, right: ValueId) -> ValueId {
        let [a, b] = [left, right].map(|id| self.as_exact(id, Exact::Str));
        let is_spare = matches!(self[left].holder, Holder::Owned(_))
            && left != right
            && self.dies_here(left, call.on_error);
        let text = if is_spare && !self.usage_at(0).has_handlers && !self.host().kind.can_suspend() {
            self.give(left, true);
            self.allocate(&p::EXTEND_TEXT, &[a, b])
        } else if is_spare && self.before_foreign() {
            self.give(left, true);
            self.call_foreign(call, &p::EXTEND_TEXT, &[a, b])
        } else {
            self.allocate(&p::JOIN_TEXTS, &[a, b])
        };
        self.add(Value::object(Holder::Owned(text), Some(Exact::Str), Hint::Str))
    }

    pub fn format(&mut self, call: &Call, args: &[ValueId]) -> Option<ValueId> {
        let is_plain = matches!(call.args[1], Operand::Int(0 | 115)) && call.args[2] == Operand::Null;
        match self[args[0]].hint {
            Hint::Str if is_plain => {
                self.as_exact(args[0], Exact::Str);
                Some(args[0])
            }
            Hint::Int if is_plain => Some(self.int_text(args[0])),
            _ => None,
        }
    }

    pub fn int_text(&mut self, number: ValueId) -> ValueId {
        let value = self.as_int(number);
        let text = self.allocate(&p::INT_TEXT, &[value]);
        self.add(Value::object(Holder::Owned(text), Some(Exact::Str), Hint::Str))
    }
}
