//! Builds `match` statements and their patterns.

use super::targets::describe;
use super::{Builder, span_of};
use crate::syntax::grammar::{Children, Pair, Rule, first_child};
use crate::syntax::tree::{
    ExprId, ExprKind, Literal, MatchCase, Name, Pattern, PatternKind, StmtKind, UnaryOp,
};
use crate::syntax::{Result, refuse};

impl Builder<'_> {
    pub fn match_statement(&mut self, mut parts: Children) -> Result<StmtKind> {
        let subject = self.expression(parts.required())?;
        let cases = parts.map(|case| self.case(case)).collect::<Result<_>>()?;
        Ok(StmtKind::Match { subject, cases })
    }

    fn case(&mut self, case: Pair) -> Result<MatchCase> {
        let mut parts = Children::of(case);
        Ok(MatchCase {
            pattern: self.pattern(parts.required())?,
            guard: self.optional_expression(parts.optional(Rule::named))?,
            body: self.block(parts.required())?,
        })
    }

    fn pattern(&mut self, pair: Pair) -> Result<Pattern> {
        let span = span_of(&pair);
        let kind = match pair.as_rule() {
            Rule::pattern => return self.alternatives(pair),
            Rule::open_pattern | Rule::group_pattern if pair.clone().into_inner().len() == 1 => {
                let only = first_child(pair);
                if only.as_rule() == Rule::star_pattern {
                    return refuse(span_of(&only), "a starred pattern must be part of a sequence pattern");
                }
                return self.pattern(only);
            }
            Rule::open_pattern | Rule::group_pattern | Rule::list_pattern => {
                let items = pair.into_inner().filter(|item| item.as_rule() != Rule::trailing_comma);
                PatternKind::Sequence(items.map(|item| self.pattern(item)).collect::<Result<_>>()?)
            }
            Rule::star_pattern => PatternKind::Star(self.capture(first_child(pair))),
            Rule::literal_pattern => {
                let value = self.pattern_literal(pair)?;
                match self.module[value].kind {
                    ExprKind::Literal(Literal::None | Literal::Bool(_)) => PatternKind::Singleton(value),
                    _ => PatternKind::Value(value),
                }
            }
            Rule::path_pattern => self.path_pattern(Children::of(pair))?,
            Rule::mapping_pattern => self.mapping_pattern(Children::of(pair))?,
            rule => unreachable!("{rule:?} is not a pattern"),
        };
        Ok(Pattern { kind, span })
    }

    /// `None` for the wildcard.
    fn capture(&self, name: Pair) -> Option<Name> {
        Some(self.name(name)).filter(|name| name.text != "_")
    }

    fn required_capture(&self, name: Pair) -> Result<Name> {
        let span = span_of(&name);
        self.capture(name).map_or_else(|| refuse(span, "`_` cannot be used as a target"), Ok)
    }

    /// `a | b as name`.
    fn alternatives(&mut self, pair: Pair) -> Result<Pattern> {
        let whole = span_of(&pair);
        let mut parts = Children::of(pair);
        let (mut alternatives, mut span) = (Vec::new(), whole);
        while parts.peek_rule().is_some_and(|rule| rule != Rule::name) {
            let alternative = parts.required();
            span = span.to(span_of(&alternative));
            alternatives.push(self.pattern(alternative)?);
        }
        let pattern = match <[Pattern; 1]>::try_from(alternatives) {
            Ok([only]) => only,
            Err(several) => Pattern { kind: PatternKind::Or(several), span },
        };
        let Some(name) = parts.next() else { return Ok(pattern) };
        let kind =
            PatternKind::As { pattern: Some(Box::new(pattern)), name: Some(self.required_capture(name)?) };
        Ok(Pattern { kind, span: whole })
    }

    fn pattern_literal(&mut self, pair: Pair) -> Result<ExprId> {
        let value = self.expression(pair)?;
        let span = self.module[value].span;
        let (signed, imaginary) = match &self.module[value].kind {
            ExprKind::Binary { left, right, .. } => (*left, Some(*right)),
            kind @ (ExprKind::FString(_) | ExprKind::TString(_)) => {
                return refuse(span, format!("{} cannot be a pattern", describe(kind)));
            }
            _ => (value, None),
        };
        let mut real = signed;
        if let ExprKind::Unary { op, operand } = self.module[signed].kind {
            real = operand;
            if op == UnaryOp::Plus {
                self.require(15, "unary plus in patterns", span);
            }
        }
        let is_imaginary =
            |id: ExprId| matches!(self.module[id].kind, ExprKind::Literal(Literal::Imaginary(_)));
        if imaginary.is_some_and(|imaginary| is_imaginary(real) || !is_imaginary(imaginary)) {
            return refuse(
                span,
                "a sum in a pattern must be a real number and an imaginary one, as in `1 + 2j`",
            );
        }
        Ok(value)
    }

    fn path_pattern(&mut self, mut parts: Children) -> Result<PatternKind> {
        let path = parts.required();
        let (first, is_dotted) = (first_child(path.clone()), path.as_str().contains('.'));
        let arguments = parts.next();
        if !is_dotted && arguments.is_none() {
            return Ok(PatternKind::As { pattern: None, name: self.capture(first) });
        }
        if self.capture(first).is_none() {
            return refuse(span_of(&path), "the wildcard `_` cannot start a value or class pattern");
        }
        let class = self.expression(path)?;
        let Some(arguments) = arguments else { return Ok(PatternKind::Value(class)) };
        let (mut positional, mut keywords) = (Vec::new(), Vec::new());
        for argument in arguments.into_inner() {
            if argument.as_rule() == Rule::keyword_pattern {
                let mut parts = Children::of(argument);
                keywords.push((self.name(parts.required()), self.pattern(parts.required())?));
            } else if keywords.is_empty() {
                positional.push(self.pattern(argument)?);
            } else {
                return refuse(span_of(&argument), "a positional pattern follows a keyword pattern");
            }
        }
        Ok(PatternKind::Class { class, positional, keywords })
    }

    fn mapping_pattern(&mut self, items: Children) -> Result<PatternKind> {
        let (mut entries, mut rest) = (Vec::new(), None);
        for item in items {
            if rest.is_some() {
                return refuse(span_of(&item), "nothing can follow `**` in a mapping pattern");
            }
            let mut parts = Children::of(item);
            let first = parts.required();
            let key = match first.as_rule() {
                Rule::name => {
                    rest = Some(self.required_capture(first)?);
                    continue;
                }
                Rule::literal_pattern => self.pattern_literal(first)?,
                _ if first.as_str().contains('.') => self.expression(first)?,
                _ => {
                    return refuse(
                        span_of(&first),
                        "a key in a mapping pattern must be a literal or a dotted name",
                    );
                }
            };
            entries.push((key, self.pattern(parts.required())?));
        }
        Ok(PatternKind::Mapping { entries, rest })
    }
}
