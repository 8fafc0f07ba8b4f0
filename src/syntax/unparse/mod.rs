//! Turns an expression back into text, spaced and bracketed as CPython stores an annotation under
//! `from __future__ import annotations`.

mod repr;

use crate::syntax::operators::{BINARY_OPERATORS, Precedence};
use crate::syntax::tree::{
    Arguments, CompareOp, Comprehension, ComprehensionKind, Conversion, DictEntry, ExprId, ExprKind, Literal,
    LogicalOp, Module, Parameter, Parameters, StringPart, Text, UnaryOp,
};

pub fn unparse(module: &Module, expr: ExprId) -> Text {
    Text(text_of(module, expr, Precedence::Conditional).into_bytes())
}

fn text_of(module: &Module, expr: ExprId, loosest: Precedence) -> String {
    let mut writer = Writer { module, text: String::new() };
    writer.expr(expr, loosest);
    writer.text
}

fn precedence(kind: &ExprKind) -> Precedence {
    match kind {
        ExprKind::Tuple(items) if !items.is_empty() => Precedence::Tuple,
        ExprKind::Walrus { .. } => Precedence::Tuple,
        ExprKind::Conditional { .. } | ExprKind::Lambda { .. } => Precedence::Conditional,
        ExprKind::Logical { op, .. } => Precedence::of_logical(*op).0,
        ExprKind::Unary { op: UnaryOp::Not, .. } => Precedence::Not,
        ExprKind::Compare { .. } => Precedence::Comparison,
        ExprKind::Binary { op, .. } => Precedence::of_binary(*op).0,
        ExprKind::Unary { .. } => Precedence::Unary,
        ExprKind::Await(_) => Precedence::Await,
        _ => Precedence::Atom,
    }
}

struct Writer<'a> {
    module: &'a Module,
    text: String,
}

impl Writer<'_> {
    fn put(&mut self, text: &str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    /// Writes an expression, in parentheses if it binds more loosely than `loosest`.
    fn expr(&mut self, id: ExprId, loosest: Precedence) -> &mut Self {
        if precedence(&self.module[id].kind) < loosest {
            self.put("(").bare(id).put(")")
        } else {
            self.bare(id)
        }
    }

    /// Writes an expression that stands between commas or the like.
    fn item(&mut self, id: ExprId) -> &mut Self {
        self.expr(id, Precedence::Conditional)
    }

    fn optional(&mut self, prefix: &str, id: Option<ExprId>) -> &mut Self {
        match id {
            Some(id) => self.put(prefix).item(id),
            None => self,
        }
    }

    fn join<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            write(self.put(if index > 0 { separator } else { "" }), item);
        }
        self
    }

    fn items(&mut self, items: &[ExprId]) -> &mut Self {
        self.join(", ", items.iter().copied(), Self::item)
    }

    fn bare(&mut self, id: ExprId) -> &mut Self {
        let module = self.module;
        match &module[id].kind {
            ExprKind::Literal(literal) => {
                self.put(if module.u_prefixed.contains(id) { "u" } else { "" }).put(&repr::literal(literal))
            }
            ExprKind::Name(name) => self.put(name),
            ExprKind::Attribute { value, name } => {
                let is_integer = matches!(module[*value].kind, ExprKind::Literal(Literal::Int(_)));
                self.expr(*value, Precedence::Atom).put(if is_integer { " ." } else { "." }).put(&name.text)
            }
            ExprKind::Subscript { value, index } => {
                self.expr(*value, Precedence::Atom).put("[").bare(*index).put("]")
            }
            ExprKind::Slice { lower, upper, step } => {
                self.optional("", *lower).put(":").optional("", *upper).optional(":", *step)
            }
            ExprKind::Starred(value) => self.put("*").expr(*value, Precedence::BitOr),
            ExprKind::Call { callee, arguments } => self.expr(*callee, Precedence::Atom).arguments(arguments),
            kind @ ExprKind::Unary { op, operand } => {
                self.put(unary_symbol(*op)).expr(*operand, precedence(kind))
            }
            ExprKind::Binary { left, op, right } => {
                let (left_side, right_side) = match Precedence::of_binary(*op) {
                    (Precedence::Power, _) => (Precedence::Await, Precedence::Power),
                    sides => sides,
                };
                let (symbol, _) =
                    BINARY_OPERATORS.iter().find(|(_, known)| known == op).expect("all are listed");
                self.expr(*left, left_side).put(" ").put(symbol).put(" ").expr(*right, right_side)
            }
            ExprKind::Logical { op, operands } => {
                let word = if *op == LogicalOp::And { " and " } else { " or " };
                self.join(word, operands, |this, operand| this.expr(*operand, Precedence::of_logical(*op).1))
            }
            ExprKind::Compare { left, rest } => {
                self.expr(*left, Precedence::BitOr).join("", rest, |this, (op, right)| {
                    this.put(" ").put(compare_symbol(*op)).put(" ").expr(*right, Precedence::BitOr)
                })
            }
            ExprKind::Conditional { test, then, orelse } => self
                .expr(*then, Precedence::Or)
                .put(" if ")
                .expr(*test, Precedence::Or)
                .put(" else ")
                .item(*orelse),
            ExprKind::Walrus { target, value } => {
                self.put(&target.text).put(" := ").expr(*value, Precedence::Atom)
            }
            ExprKind::Lambda { parameters, body } => {
                self.put("lambda").parameters(parameters).put(": ").item(*body)
            }
            ExprKind::Tuple(items) if items.is_empty() => self.put("()"),
            ExprKind::Tuple(items) => self.items(items).put(if items.len() == 1 { "," } else { "" }),
            ExprKind::List(items) => self.put("[").items(items).put("]"),
            ExprKind::Set(items) => self.put("{").items(items).put("}"),
            ExprKind::Dict(entries) => {
                self.put("{").join(", ", entries.iter().copied(), Self::entry).put("}")
            }
            ExprKind::Comprehension(comprehension) => self.comprehension(comprehension),
            ExprKind::Await(value) => self.put("await ").expr(*value, Precedence::Atom),
            ExprKind::Yield(value) => self.put("(yield").optional(" ", *value).put(")"),
            ExprKind::YieldFrom(value) => self.put("(yield from ").item(*value).put(")"),
            ExprKind::FString(parts) => self.put("f").put(&repr::string(&string_body(module, parts, false))),
            ExprKind::TString(parts) => self.put("t").put(&repr::string(&string_body(module, parts, true))),
        }
    }

    fn entry(&mut self, entry: DictEntry) -> &mut Self {
        match entry.key {
            Some(key) => self.item(key).put(": ").item(entry.value),
            None => self.put("**").expr(entry.value, Precedence::BitOr),
        }
    }

    fn comprehension(&mut self, comprehension: &Comprehension) -> &mut Self {
        let (_, closer) = match comprehension.kind {
            ComprehensionKind::List(element) => (self.put("[").item(element), "]"),
            ComprehensionKind::Set(element) => (self.put("{").item(element), "}"),
            ComprehensionKind::Dict(DictEntry { key: None, value }) => (self.put("{**").item(value), "}"),
            ComprehensionKind::Dict(entry) => (self.put("{").entry(entry), "}"),
            ComprehensionKind::Generator(element) => (self.put("(").item(element), ")"),
        };
        for clause in &comprehension.clauses {
            self.put(if clause.is_async { " async for " } else { " for " }).bare(clause.target);
            self.put(" in ").expr(clause.iter, Precedence::Or);
            self.join("", &clause.conditions, |this, test| this.put(" if ").expr(*test, Precedence::Or));
        }
        self.put(closer)
    }

    fn arguments(&mut self, Arguments { positional, keywords }: &Arguments) -> &mut Self {
        if let ([only], []) = (&positional[..], &keywords[..])
            && let ExprKind::Comprehension(comprehension) = &self.module[*only].kind
            && let ComprehensionKind::Generator(_) = comprehension.kind
        {
            return self.bare(*only);
        }
        self.put("(").items(positional).put(if positional.is_empty() || keywords.is_empty() {
            ""
        } else {
            ", "
        });
        self.join(", ", keywords, |this, keyword| match &keyword.name {
            Some(name) => this.put(&name.text).put("=").item(keyword.value),
            None => this.put("**").item(keyword.value),
        })
        .put(")")
    }

    fn parameters(&mut self, all: &Parameters) -> &mut Self {
        let mut entries: Vec<(&str, Option<&Parameter>)> = Vec::new();
        entries.extend(all.positional_only.iter().map(|parameter| ("", Some(parameter))));
        entries.extend((!entries.is_empty()).then_some(("/", None)));
        entries.extend(all.positional.iter().map(|parameter| ("", Some(parameter))));
        self.put(if entries.is_empty() { "" } else { " " });
        entries
            .extend((all.star.is_some() || !all.keyword_only.is_empty()).then_some(("*", all.star.as_ref())));
        entries.extend(all.keyword_only.iter().map(|parameter| ("", Some(parameter))));
        entries.extend(all.double_star.iter().map(|parameter| ("**", Some(parameter))));
        self.join(", ", entries, |this, (marker, parameter)| match parameter {
            Some(parameter) => this.put(marker).put(&parameter.name.text).optional("=", parameter.default),
            None => this.put(marker),
        })
    }
}

/// What stands between the quotes of a formatted string, before escaping.
fn string_body(module: &Module, parts: &[StringPart], is_template: bool) -> Vec<u8> {
    let mut body = Vec::new();
    for part in parts {
        match part {
            StringPart::Text(text) => {
                let doubled =
                    |&byte| std::iter::repeat_n(byte, if matches!(byte, b'{' | b'}') { 2 } else { 1 });
                body.extend(text.0.iter().flat_map(doubled));
            }
            StringPart::Field(field) => {
                let value =
                    if is_template { &field.text } else { &text_of(module, field.value, Precedence::Or) };
                let opener = if value.starts_with('{') { "{ " } else { "{" };
                let conversion = match field.conversion {
                    None => "",
                    Some(Conversion::Str) => "!s",
                    Some(Conversion::Repr) => "!r",
                    Some(Conversion::Ascii) => "!a",
                };
                body.extend([opener, value, conversion].concat().bytes());
                if let Some(format) = &field.format {
                    body.push(b':');
                    body.extend(string_body(module, format, false));
                }
                body.push(b'}');
            }
        }
    }
    body
}

fn unary_symbol(op: UnaryOp) -> &'static str {
    match op {
        UnaryOp::Plus => "+",
        UnaryOp::Minus => "-",
        UnaryOp::Invert => "~",
        UnaryOp::Not => "not ",
    }
}

fn compare_symbol(op: CompareOp) -> &'static str {
    match op {
        CompareOp::Eq => "==",
        CompareOp::Ne => "!=",
        CompareOp::Lt => "<",
        CompareOp::Le => "<=",
        CompareOp::Gt => ">",
        CompareOp::Ge => ">=",
        CompareOp::Is => "is",
        CompareOp::IsNot => "is not",
        CompareOp::In => "in",
        CompareOp::NotIn => "not in",
    }
}
