//! The `match` statement. A pattern's names are bound only once all of it has matched.

use super::*;
use crate::syntax::tree::{CompareOp, MatchCase, Name, Pattern, PatternKind};

/// The names that a pattern binds, with their values.
type Captures<'p> = Vec<(&'p str, Operand)>;

impl Lowerer<'_> {
    pub(super) fn match_statement(&mut self, subject: ExprId, cases: &[MatchCase]) {
        let (subject, done) = (self.stable_expression(subject), self.code.block());
        for case in cases {
            let (next, mut captures) = (self.code.block(), Captures::new());
            self.begin(case.pattern.span);
            self.pattern(&case.pattern, subject, next, &mut captures);
            captures.into_iter().for_each(|(name, value)| self.store_name(name, value));
            case.guard.into_iter().for_each(|guard| self.branch(guard, false, next));
            self.statements(&case.body);
            self.goto(done);
            self.code.start(next);
        }
        self.code.fall_into(done);
    }

    /// Goes on if `subject` matches, and otherwise to `fail`.
    fn pattern<'p>(
        &mut self,
        pattern: &'p Pattern,
        subject: Operand,
        fail: BlockId,
        captures: &mut Captures<'p>,
    ) {
        self.at(pattern.span);
        match &pattern.kind {
            PatternKind::Value(value) => self.compare_subject(subject, CompareOp::Eq, *value, fail),
            PatternKind::Singleton(value) => self.compare_subject(subject, CompareOp::Is, *value, fail),
            PatternKind::Sequence(items) => self.sequence_pattern(items, subject, fail, captures),
            PatternKind::Star(name) => captures.extend(name.iter().map(|name| (name.text.as_str(), subject))),
            PatternKind::Mapping { entries, rest } => {
                self.mapping_pattern(entries, rest.as_ref(), subject, fail, captures)
            }
            PatternKind::Class { class, positional, keywords } => {
                let names =
                    Constant::Tuple(keywords.iter().map(|(name, _)| Constant::str(&name.text)).collect());
                let args =
                    [subject, self.expression(*class), count(positional.len()), self.code.constant(names)];
                self.at(pattern.span);
                let found =
                    self.probe(&language::MATCH_CLASS, &args, positional.len() + keywords.len(), fail);
                let items = positional.iter().chain(keywords.iter().map(|(_, item)| item));
                items.zip(&found[1..]).for_each(|(item, &value)| self.pattern(item, value, fail, captures));
            }
            PatternKind::As { pattern, name } => {
                pattern.iter().for_each(|inner| self.pattern(inner, subject, fail, captures));
                captures.extend(name.iter().map(|name| (name.text.as_str(), subject)));
            }
            PatternKind::Or(alternatives) => self.or_pattern(alternatives, subject, fail, captures),
        }
    }

    fn compare_subject(&mut self, subject: Operand, op: CompareOp, value: ExprId, fail: BlockId) {
        let value = self.expression(value);
        let (flag, holds_if) = self.test(subject, op, value);
        self.jump_if(flag, !holds_if, fail);
    }

    fn sequence_pattern<'p>(
        &mut self,
        items: &'p [Pattern],
        subject: Operand,
        fail: BlockId,
        captures: &mut Captures<'p>,
    ) {
        let star = items.iter().position(|item| matches!(item.kind, PatternKind::Star(_)));
        let args = [subject, count(items.len() - usize::from(star.is_some())), flag(star.is_some())];
        let fits = self.code.call(&language::MATCH_SEQUENCE, &args);
        self.jump_if(fits, false, fail);
        if items.iter().all(is_wildcard) {
            return;
        }
        // With `*_`, the interpreter fetches the items that it needs instead of iterating.
        if let Some(star) = star.filter(|&star| is_wildcard(&items[star])) {
            for (index, item) in items.iter().enumerate().filter(|(_, item)| !is_wildcard(item)) {
                let value = if index < star {
                    let index = self.code.constant(Constant::int(index));
                    self.code.call(&core::GET_ITEM, &[subject, index])
                } else {
                    self.code.call(&language::ITEM_FROM_END, &[subject, count(items.len() - index)])
                };
                self.pattern(item, value, fail, captures);
            }
            return;
        }
        let values = self.unpack(subject, items.len(), star);
        items.iter().zip(values).for_each(|(item, value)| self.pattern(item, value, fail, captures));
    }

    fn mapping_pattern<'p>(
        &mut self,
        entries: &'p [(ExprId, Pattern)],
        rest: Option<&'p Name>,
        subject: Operand,
        fail: BlockId,
        captures: &mut Captures<'p>,
    ) {
        let fits = self.code.call(&language::MATCH_MAPPING, &[subject, count(entries.len())]);
        self.jump_if(fits, false, fail);
        let keys: Vec<ExprId> = entries.iter().map(|&(key, _)| key).collect();
        let keys = self.tuple(&keys, keys.first().map_or(Span::default(), |&key| self.tree[key].span));
        if !entries.is_empty() {
            let found = self.probe(&language::MATCH_KEYS, &[subject, keys], entries.len(), fail);
            entries
                .iter()
                .zip(&found[1..])
                .for_each(|((_, item), &value)| self.pattern(item, value, fail, captures));
        }
        if let Some(name) = rest {
            captures.push((&name.text, self.code.call(&language::MAPPING_WITHOUT, &[subject, keys])));
        }
    }

    /// Every alternative binds the same names, and leaves their values in the same registers.
    fn or_pattern<'p>(
        &mut self,
        alternatives: &'p [Pattern],
        subject: Operand,
        fail: BlockId,
        captures: &mut Captures<'p>,
    ) {
        let matched = self.code.block();
        let mut shared = indexmap::IndexMap::new();
        for alternative in alternatives {
            let (next, mut own) = (self.code.block(), Captures::new());
            self.pattern(alternative, subject, next, &mut own);
            for (name, value) in own {
                let reg = *shared.entry(name).or_insert_with(|| self.code.reg(Type::Object));
                self.assign(reg, value);
            }
            self.goto(matched);
            self.code.start(next);
        }
        self.goto(fail);
        self.code.start(matched);
        captures.extend(shared.into_iter().map(|(name, reg)| (name, reg.into())));
    }
}

fn is_wildcard(pattern: &Pattern) -> bool {
    matches!(pattern.kind, PatternKind::As { pattern: None, name: None } | PatternKind::Star(None))
}
