//! Builds what commas and brackets make: tuples, lists, sets, dicts, comprehensions, arguments
//! and subscripts.

use super::targets::Binding;
use super::{Builder, span_of};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::grammar::{Children, Pair, Rule, first_child};
use crate::syntax::tree::{
    Arguments, Comprehension, ComprehensionKind, DictEntry, ExprId, ExprKind, ForClause, Keyword,
};
use crate::syntax::{Result, refuse};

/// What stands between two commas in braces.
enum Entry {
    Set(ExprId),
    Dict(DictEntry),
}

impl Builder<'_> {
    pub fn one_or_tuple(&mut self, mut items: Children, span: Span) -> Result<ExprId> {
        let first = self.expression(items.required())?;
        if items.peek().is_none() {
            return Ok(first);
        }
        let items = self.items(first, items)?;
        Ok(self.add(ExprKind::Tuple(items), span))
    }

    fn items(&mut self, first: ExprId, rest: Children) -> Result<Vec<ExprId>> {
        let rest = rest.filter(|pair| pair.as_rule() != Rule::trailing_comma);
        std::iter::once(Ok(first)).chain(rest.map(|pair| self.expression(pair))).collect()
    }

    pub fn parentheses(&mut self, mut parts: Children, span: Span) -> Result<ExprId> {
        let Some(first) = parts.next() else { return Ok(self.add(ExprKind::Tuple(Vec::new()), span)) };
        let kind = match parts.peek_rule() {
            None => {
                let inner = self.unstarred(first)?;
                self.grouped.insert(inner);
                return Ok(inner);
            }
            Some(Rule::for_clauses) => {
                let element = self.loosely_starred(first)?;
                self.comprehension(ComprehensionKind::Generator(element), parts.required())?
            }
            Some(_) => {
                let first = self.expression(first)?;
                ExprKind::Tuple(self.items(first, parts)?)
            }
        };
        Ok(self.add(kind, span))
    }

    pub fn brackets(&mut self, mut parts: Children) -> Result<ExprKind> {
        let Some(first) = parts.next() else { return Ok(ExprKind::List(Vec::new())) };
        if let Some(clauses) = parts.optional(Rule::for_clauses) {
            let element = self.expression(first)?;
            return self.comprehension(ComprehensionKind::List(element), clauses);
        }
        let first = self.expression(first)?;
        Ok(ExprKind::List(self.items(first, parts)?))
    }

    pub fn braces(&mut self, mut parts: Children) -> Result<ExprKind> {
        let Some(first) = parts.next() else { return Ok(ExprKind::Dict(Vec::new())) };
        if let Some(clauses) = parts.optional(Rule::for_clauses) {
            let kind = match self.entry(first, true)? {
                Entry::Set(element) => ComprehensionKind::Set(element),
                Entry::Dict(entry) => ComprehensionKind::Dict(entry),
            };
            return self.comprehension(kind, clauses);
        }
        let (mut elements, mut entries) = (Vec::new(), Vec::new());
        for pair in std::iter::once(first).chain(parts).filter(|pair| pair.as_rule() == Rule::entry) {
            let span = span_of(&pair);
            match self.entry(pair, false)? {
                Entry::Set(element) if entries.is_empty() => elements.push(element),
                Entry::Dict(entry) if elements.is_empty() => entries.push(entry),
                Entry::Set(_) => return refuse(span, "expected `:` and a value after this dict key"),
                Entry::Dict(_) => return refuse(span, "a set cannot hold a dict entry"),
            }
        }
        Ok(if entries.is_empty() { ExprKind::Set(elements) } else { ExprKind::Dict(entries) })
    }

    fn entry(&mut self, entry: Pair, in_comprehension: bool) -> Result<Entry> {
        let mut parts = Children::of(entry);
        let first = parts.required();
        Ok(match (first.as_rule(), parts.next()) {
            (Rule::double_starred, _) => {
                let value =
                    if in_comprehension { self.expression(first_child(first)) } else { self.unpacked(first) };
                Entry::Dict(DictEntry { key: None, value: value? })
            }
            (_, Some(value)) => Entry::Dict(DictEntry {
                key: Some(self.before_colon(first)?),
                value: self.expression(value)?,
            }),
            (_, None) => Entry::Set(self.expression(first)?),
        })
    }

    /// A dict key or a lower bound, which the grammar reads as it would a set element or an index.
    fn before_colon(&mut self, pair: Pair) -> Result<ExprId> {
        let id = self.expression(pair)?;
        match self.ungrouped(id) {
            Some(ExprKind::Walrus { .. }) => refuse(self.module[id].span, "`:=` needs parentheses here"),
            _ => Ok(id),
        }
    }

    /// An item where `*` takes a whole expression, as in `f(*a or b)`.
    fn loosely_starred(&mut self, pair: Pair) -> Result<ExprId> {
        if pair.as_rule() != Rule::starred {
            return self.expression(pair);
        }
        let span = span_of(&pair);
        let value = self.expression(first_child(pair))?;
        Ok(self.add(ExprKind::Starred(value), span))
    }

    fn comprehension(&mut self, kind: ComprehensionKind, clauses: Pair) -> Result<ExprKind> {
        let unpacked = match kind {
            ComprehensionKind::Dict(entry) => entry.key.is_none().then_some(entry.value),
            ComprehensionKind::List(it) | ComprehensionKind::Set(it) | ComprehensionKind::Generator(it) => {
                matches!(self.module[it].kind, ExprKind::Starred(_)).then_some(it)
            }
        };
        if let Some(element) = unpacked {
            self.require(15, "unpacking in comprehensions", self.module[element].span);
        }
        let clauses = clauses.into_inner().map(|clause| self.for_clause(clause)).collect::<Result<_>>()?;
        Ok(ExprKind::Comprehension(Box::new(Comprehension { kind, clauses })))
    }

    fn for_clause(&mut self, clause: Pair) -> Result<ForClause> {
        let mut parts = Children::of(clause);
        Ok(ForClause {
            is_async: parts.skip_if(Rule::asynchronous),
            target: self.target(parts.required(), Binding::Assign)?,
            iter: self.expression(parts.required())?,
            conditions: parts.map(|pair| self.expression(pair)).collect::<Result<_>>()?,
        })
    }

    /// In a call, unlike in a class's bases, a generator can share the parentheses.
    pub fn arguments(&mut self, list: Pair, is_call: bool) -> Result<Arguments> {
        let whole = span_of(&list);
        let mut all = Arguments::default();
        let mut after_double_star = false;
        let mut parts = Children::of(list);
        while let Some(pair) = parts.next() {
            let (rule, span) = (pair.as_rule(), span_of(&pair));
            if let Some(clauses) = parts.optional(Rule::for_clauses) {
                let is_alone = all.positional.is_empty() && all.keywords.is_empty() && parts.peek().is_none();
                if !(is_call && is_alone && matches!(rule, Rule::named | Rule::starred)) {
                    return refuse(
                        span.to(span_of(&clauses)),
                        "a generator expression needs its own parentheses here",
                    );
                }
                let element = self.loosely_starred(pair)?;
                let generator = self.comprehension(ComprehensionKind::Generator(element), clauses)?;
                all.positional.push(self.add(generator, whole));
                break;
            }
            match rule {
                Rule::trailing_comma => {}
                Rule::keyword_argument | Rule::double_starred => {
                    after_double_star |= rule == Rule::double_starred;
                    let mut parts = Children::of(pair);
                    let name = parts.optional(Rule::name).map(|name| self.name(name));
                    all.keywords.push(Keyword { name, value: self.expression(parts.required())? });
                }
                Rule::starred if after_double_star => {
                    return refuse(span, "`*` unpacking follows `**` unpacking");
                }
                Rule::named if !all.keywords.is_empty() => {
                    // CPython reports this where the arguments end.
                    let message = "a positional argument follows a keyword argument";
                    let closer = Span { start: whole.end - 1, ..whole };
                    return Err(Diagnostic::error(closer, message).context(span, "this must come first"));
                }
                _ => all.positional.push(self.loosely_starred(pair)?),
            }
        }
        Ok(all)
    }

    pub fn subscript(&mut self, subscript: Pair) -> Result<ExprId> {
        let mut parts = Children::of(subscript);
        let first = parts.required();
        let mut span = span_of(&first);
        let first = self.index(first)?;
        if parts.peek().is_none() && !matches!(self.module[first].kind, ExprKind::Starred(_)) {
            return Ok(first);
        }
        let mut items = vec![first];
        for pair in parts {
            span = span.to(span_of(&pair));
            if pair.as_rule() == Rule::index {
                items.push(self.index(pair)?);
            }
        }
        Ok(self.add(ExprKind::Tuple(items), span))
    }

    fn index(&mut self, index: Pair) -> Result<ExprId> {
        let span = span_of(&index);
        let mut parts = Children::of(index);
        let first = parts.optional(Rule::named).or_else(|| parts.optional(Rule::starred));
        let lower = match first {
            Some(first) if parts.peek().is_none() => return self.loosely_starred(first),
            first => first.map(|first| self.before_colon(first)).transpose()?,
        };
        let upper = self.optional_expression(parts.required().into_inner().next())?;
        let step = self.optional_expression(parts.next().and_then(|step| step.into_inner().next()))?;
        Ok(self.add(ExprKind::Slice { lower, upper, step }, span))
    }
}
