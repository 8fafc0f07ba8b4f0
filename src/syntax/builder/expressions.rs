//! Builds expressions. The grammar gives a flat run of operands and operators, and precedence
//! climbing gives it a shape.

use super::targets::describe;
use super::{Builder, span_of};
use crate::source::Span;
use crate::syntax::grammar::{Children, Pair, Rule, first_child};
use crate::syntax::operators::{Precedence, binary_operator};
use crate::syntax::tree::{BinaryOp, CompareOp, ExprId, ExprKind, Literal, LogicalOp, Name, UnaryOp};
use crate::syntax::{Result, limits, numbers, refuse};

#[derive(Clone, Copy, PartialEq)]
enum Infix {
    Logical(LogicalOp),
    Compare(CompareOp),
    Binary(BinaryOp),
}

fn peek_infix(run: &mut Children) -> Option<Infix> {
    let pair = run.peek().filter(|pair| matches!(pair.as_rule(), Rule::infix | Rule::sign))?;
    Some(match pair.as_str().trim_ascii_end() {
        "or" => Infix::Logical(LogicalOp::Or),
        "and" => Infix::Logical(LogicalOp::And),
        "==" => Infix::Compare(CompareOp::Eq),
        "!=" => Infix::Compare(CompareOp::Ne),
        "<" => Infix::Compare(CompareOp::Lt),
        "<=" => Infix::Compare(CompareOp::Le),
        ">" => Infix::Compare(CompareOp::Gt),
        ">=" => Infix::Compare(CompareOp::Ge),
        "is" => Infix::Compare(CompareOp::Is),
        "in" => Infix::Compare(CompareOp::In),
        words if words.starts_with("is") => Infix::Compare(CompareOp::IsNot),
        words if words.starts_with("not") => Infix::Compare(CompareOp::NotIn),
        symbol => Infix::Binary(binary_operator(symbol)?),
    })
}

/// An expression, and its extent with any parentheses around it.
type Operand = (ExprId, Span);

impl Builder<'_> {
    pub fn optional_expression(&mut self, pair: Option<Pair>) -> Result<Option<ExprId>> {
        pair.map(|pair| self.expression(pair)).transpose()
    }

    pub fn unstarred(&mut self, pair: Pair) -> Result<ExprId> {
        if pair.as_rule() == Rule::starred {
            return refuse(span_of(&pair), "a starred expression cannot be used here");
        }
        self.expression(pair)
    }

    pub fn expression(&mut self, pair: Pair) -> Result<ExprId> {
        let span = span_of(&pair);
        let kind = match pair.as_rule() {
            Rule::expression
            | Rule::named
            | Rule::disjunction
            | Rule::target
            | Rule::path
            | Rule::literal_pattern => {
                return self.nested(span, |this| this.run(Children::of(pair), span));
            }
            Rule::expressions | Rule::targets | Rule::subject | Rule::exception_list => {
                return self.one_or_tuple(Children::of(pair), span);
            }
            Rule::parentheses => return self.parentheses(Children::of(pair), span),
            Rule::strings => return self.strings(pair),
            Rule::brackets => self.brackets(Children::of(pair))?,
            Rule::braces => self.braces(Children::of(pair))?,
            Rule::name => ExprKind::Name(self.name(pair).text),
            Rule::number => ExprKind::Literal(numbers::value(&self.source[span.range()], span)?),
            Rule::ellipsis => ExprKind::Literal(Literal::Ellipsis),
            Rule::constant => ExprKind::Literal(match &self.source[span.range()] {
                "None" => Literal::None,
                word => Literal::Bool(word == "True"),
            }),
            Rule::starred => ExprKind::Starred(self.unpacked(pair)?),
            Rule::lambda => {
                let mut parts = Children::of(pair);
                let parameters = Box::new(self.parameters(parts.required())?);
                // A lambda counts twice, because the names of nested ones grow quadratically.
                let body = self.nested(span, |this| this.expression(parts.required()))?;
                ExprKind::Lambda { parameters, body }
            }
            Rule::yield_expression => match pair.into_inner().next() {
                Some(from) if from.as_rule() == Rule::yield_from => {
                    ExprKind::YieldFrom(self.expression(first_child(from))?)
                }
                value => ExprKind::Yield(self.optional_expression(value)?),
            },
            rule => unreachable!("{rule:?} is not an expression"),
        };
        Ok(self.add(kind, span))
    }

    /// What `*` or `**` unpacks in a display, where it binds as tightly as `|`.
    pub fn unpacked(&mut self, pair: Pair) -> Result<ExprId> {
        let value = self.expression(first_child(pair))?;
        match self.ungrouped(value) {
            Some(
                ExprKind::Lambda { .. }
                | ExprKind::Conditional { .. }
                | ExprKind::Logical { .. }
                | ExprKind::Compare { .. }
                | ExprKind::Unary { op: UnaryOp::Not, .. },
            ) => refuse(self.module[value].span, "this expression needs parentheses to be unpacked"),
            _ => Ok(value),
        }
    }

    fn nested<T>(&mut self, span: Span, build: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == limits::OPERAND_DEPTH {
            return Err(limits::exceeded(span.first(0), "nested expressions", limits::OPERAND_DEPTH));
        }
        self.depth += 1;
        let built = build(self);
        self.depth -= 1;
        built
    }

    /// A run of operands and operators, which may end in `if ... else ...` or `:= ...`.
    fn run(&mut self, mut run: Children, span: Span) -> Result<ExprId> {
        if run.skip_if(Rule::star) {
            let (value, _) = self.primary(&mut run)?;
            return Ok(self.add(ExprKind::Starred(value), span));
        }
        let (first, first_span) = self.operation(&mut run, Precedence::Or)?;
        let Some(tail) = run.next() else { return Ok(first) };
        let kind = if tail.as_rule() == Rule::conditional {
            let mut parts = Children::of(tail);
            let test = self.expression(parts.required())?;
            ExprKind::Conditional { test, then: first, orelse: self.expression(parts.required())? }
        } else if let Some(ExprKind::Name(name)) = self.ungrouped(first) {
            let target = Name { text: name.clone(), span: first_span };
            ExprKind::Walrus { target, value: self.expression(first_child(tail))? }
        } else {
            let found = self.ungrouped(first).map_or("something in parentheses", describe);
            return refuse(first_span, format!("`:=` can assign only to a name, not to {found}"));
        };
        Ok(self.add(kind, span))
    }

    /// Takes from the run as much as binds at least as tightly as `loosest`.
    fn operation(&mut self, run: &mut Children, loosest: Precedence) -> Result<Operand> {
        let (mut left, mut span) = self.prefixed(run, loosest)?;
        while let Some(infix) = peek_infix(run) {
            let (precedence, right_precedence) = match infix {
                Infix::Logical(op) => Precedence::of_logical(op),
                Infix::Compare(_) => (Precedence::Comparison, Precedence::BitOr),
                Infix::Binary(op) => Precedence::of_binary(op),
            };
            if precedence < loosest {
                break;
            }
            let mut next_operand = |run: &mut Children| {
                let operator = span_of(&run.required());
                let (right, right_span) =
                    self.nested(operator, |this| this.operation(run, right_precedence))?;
                span = span.to(right_span);
                Ok(right)
            };
            let kind = match infix {
                Infix::Binary(op) => ExprKind::Binary { left, op, right: next_operand(run)? },
                Infix::Logical(op) => {
                    let mut operands = vec![left];
                    while peek_infix(run) == Some(infix) {
                        operands.push(next_operand(run)?);
                    }
                    ExprKind::Logical { op, operands }
                }
                Infix::Compare(_) => {
                    let mut rest = Vec::new();
                    while let Some(Infix::Compare(op)) = peek_infix(run) {
                        rest.push((op, next_operand(run)?));
                    }
                    ExprKind::Compare { left, rest }
                }
            };
            left = self.add(kind, span);
        }
        Ok((left, span))
    }

    fn prefixed(&mut self, run: &mut Children, loosest: Precedence) -> Result<Operand> {
        let Some(prefix) = run.optional(Rule::prefix).or_else(|| run.optional(Rule::sign)) else {
            return self.primary(run);
        };
        let (span, symbol) = (span_of(&prefix), prefix.as_str().trim_ascii_end());
        let (op, precedence, operand_precedence) = match symbol {
            "await" => (None, Precedence::Await, Precedence::Atom),
            "not" => (Some(UnaryOp::Not), Precedence::Not, Precedence::Not),
            "-" => (Some(UnaryOp::Minus), Precedence::Unary, Precedence::Unary),
            "+" => (Some(UnaryOp::Plus), Precedence::Unary, Precedence::Unary),
            _ => (Some(UnaryOp::Invert), Precedence::Unary, Precedence::Unary),
        };
        if precedence < loosest {
            return refuse(
                span,
                format!("`{symbol}` and its operand need parentheses after another operator"),
            );
        }
        let (operand, operand_span) = self.nested(span, |this| this.operation(run, operand_precedence))?;
        let span = span.to(operand_span);
        let kind = op.map_or(ExprKind::Await(operand), |op| ExprKind::Unary { op, operand });
        Ok((self.add(kind, span), span))
    }

    /// An atom with its attributes, calls and subscripts.
    fn primary(&mut self, run: &mut Children) -> Result<Operand> {
        let atom = run.required();
        let mut span = span_of(&atom);
        let mut value = self.expression(atom)?;
        while let Some(rule @ (Rule::attribute | Rule::call | Rule::subscript)) = run.peek_rule() {
            let suffix = run.required();
            span = span.to(span_of(&suffix));
            let kind = match rule {
                Rule::attribute => ExprKind::Attribute { value, name: self.name(first_child(suffix)) },
                Rule::call => ExprKind::Call { callee: value, arguments: self.arguments(suffix, true)? },
                _ => ExprKind::Subscript { value, index: self.subscript(suffix)? },
            };
            value = self.add(kind, span);
        }
        Ok((value, span))
    }
}
