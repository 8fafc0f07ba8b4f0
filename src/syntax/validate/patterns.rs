//! The rules for patterns: what they bind, and whether they hide later ones.

use indexmap::IndexMap;
use num_bigint::BigInt;
use num_traits::{FromPrimitive, ToPrimitive};
use rustc_hash::FxHashSet;

use super::{Validator, check_distinct};
use crate::diagnostic::Diagnostic;
use crate::syntax::tree::{
    BinaryOp, ExprId, ExprKind, Literal, MatchCase, Name, Pattern, PatternKind, UnaryOp,
};
use crate::syntax::{Result, refuse};

/// A literal key, in a form that is equal exactly when Python finds the keys equal.
#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    None,
    Str(&'a [u8]),
    Bytes(&'a [u8]),
    Integer(BigInt),
    Complex([u64; 2]),
}

impl Key<'_> {
    fn number(real: f64, imaginary: f64) -> Self {
        match BigInt::from_f64(real) {
            Some(integer) if real.fract() == 0.0 && imaginary == 0.0 => Key::Integer(integer),
            // Adding zero turns -0.0 into 0.0.
            _ => Key::Complex([real, imaginary].map(|part| (part + 0.0).to_bits())),
        }
    }
}

impl<'a> Validator<'a> {
    pub fn cases(&mut self, cases: &'a [MatchCase]) -> Result<()> {
        for (index, case) in cases.iter().enumerate() {
            let mut bound = Vec::new();
            self.pattern(&case.pattern, case.guard.is_some() || index + 1 == cases.len(), &mut bound)?;
            check_distinct(bound, "capture")?;
            self.exprs(case.guard)?;
            self.block(&case.body)?;
        }
        Ok(())
    }

    /// Appends the names that the pattern binds to `bound`.
    fn pattern(&self, pattern: &'a Pattern, may_match_all: bool, bound: &mut Vec<&'a Name>) -> Result<()> {
        match &pattern.kind {
            PatternKind::Value(_) | PatternKind::Singleton(_) => {}
            PatternKind::Star(name) => bound.extend(name),
            PatternKind::As { pattern: None, name } if !may_match_all => {
                let message = "this pattern matches anything, so the patterns after it are unreachable";
                let error = Diagnostic::error(pattern.span, message);
                return Err(match name {
                    Some(_) => error.help(
                        "a plain name captures the value; use a dotted name to compare with a constant",
                    ),
                    None => error,
                });
            }
            PatternKind::As { pattern, name } => {
                pattern.as_ref().map_or(Ok(()), |pattern| self.pattern(pattern, may_match_all, bound))?;
                bound.extend(name);
            }
            PatternKind::Sequence(items) => {
                if items.iter().filter(|item| matches!(item.kind, PatternKind::Star(_))).count() > 1 {
                    return refuse(pattern.span, "only one pattern in a sequence can be starred");
                }
                items.iter().try_for_each(|item| self.pattern(item, true, bound))?;
            }
            PatternKind::Mapping { entries, rest } => {
                let mut seen = FxHashSet::default();
                for (key, value) in entries {
                    if self.key(*key).is_some_and(|key| !seen.insert(key)) {
                        let error =
                            Diagnostic::error(pattern.span.first(1), "duplicate key in a mapping pattern");
                        return Err(error.context(self.module[*key].span, "repeated here"));
                    }
                    self.pattern(value, true, bound)?;
                }
                bound.extend(rest);
            }
            PatternKind::Class { positional, keywords, .. } => {
                check_distinct(keywords.iter().map(|(name, _)| name), "attribute")?;
                let mut items = positional.iter().chain(keywords.iter().map(|(_, pattern)| pattern));
                items.try_for_each(|item| self.pattern(item, true, bound))?;
            }
            PatternKind::Or(alternatives) => {
                let mut expected: Option<IndexMap<&str, &Name>> = None;
                for (index, alternative) in alternatives.iter().enumerate() {
                    let mut names = Vec::new();
                    self.pattern(alternative, may_match_all && index + 1 == alternatives.len(), &mut names)?;
                    check_distinct(names.iter().copied(), "capture")?;
                    let expected =
                        expected.get_or_insert_with(|| names.iter().map(|&it| (&*it.text, it)).collect());
                    if names.len() != expected.len()
                        || names.iter().any(|name| !expected.contains_key(&*name.text))
                    {
                        return refuse(
                            pattern.span,
                            "every alternative of a pattern must bind the same names",
                        );
                    }
                }
                bound.extend(expected.into_iter().flat_map(IndexMap::into_values));
            }
        }
        Ok(())
    }

    /// `None` for a dotted name, whose value is not known yet.
    fn key(&self, id: ExprId) -> Option<Key<'a>> {
        let module = self.module;
        Some(match &module[id].kind {
            ExprKind::Literal(Literal::None) => Key::None,
            ExprKind::Literal(Literal::Bool(value)) => Key::Integer(u8::from(*value).into()),
            ExprKind::Literal(Literal::Int(value)) => Key::Integer(value.clone()),
            ExprKind::Literal(Literal::Float(value)) => Key::number(*value, 0.0),
            ExprKind::Literal(Literal::Imaginary(value)) => Key::number(0.0, *value),
            ExprKind::Literal(Literal::Str(text)) => Key::Str(&text.0),
            ExprKind::Literal(Literal::Bytes(bytes)) => Key::Bytes(bytes),
            ExprKind::Unary { op: UnaryOp::Minus, operand } => match self.key(*operand)? {
                Key::Integer(value) => Key::Integer(-value),
                _ => self.complex(*operand).map(|[real, imaginary]| Key::number(-real, -imaginary))?,
            },
            ExprKind::Unary { operand, .. } => self.key(*operand)?,
            ExprKind::Binary { left, op, right } => {
                let ([real, _], [_, imaginary]) = (self.complex(*left)?, self.complex(*right)?);
                Key::number(real, if *op == BinaryOp::Sub { -imaginary } else { imaginary })
            }
            _ => return None,
        })
    }

    fn complex(&self, id: ExprId) -> Option<[f64; 2]> {
        match self.key(id)? {
            Key::Integer(value) => Some([value.to_f64()?, 0.0]),
            Key::Complex(parts) => Some(parts.map(f64::from_bits)),
            _ => None,
        }
    }
}
