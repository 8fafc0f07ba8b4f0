//! Builds statements, other than definitions and `match`.

use super::targets::Binding;
use super::{Builder, span_of};
use crate::source::Span;
use crate::syntax::grammar::{Children, Pair, Rule, first_child};
use crate::syntax::operators::binary_operator;
use crate::syntax::tree::{Alias, ExprId, ExprKind, Handler, IfClause, Name, Stmt, StmtKind, Try, WithItem};
use crate::syntax::{Result, refuse};

impl Builder<'_> {
    pub fn block(&mut self, block: Pair) -> Result<Vec<Stmt>> {
        block.into_inner().map(|pair| self.statement(pair)).collect()
    }

    pub fn statement(&mut self, pair: Pair) -> Result<Stmt> {
        let (rule, span) = (pair.as_rule(), span_of(&pair));
        let mut parts = Children::of(pair);
        let kind = match rule {
            Rule::function | Rule::class => return self.definition(rule, parts, span),
            Rule::expression_statement => self.assignment(parts)?,
            Rule::return_statement => StmtKind::Return(self.optional_expression(parts.next())?),
            Rule::raise_statement => StmtKind::Raise {
                exception: self.optional_expression(parts.next())?,
                cause: self.optional_expression(parts.next())?,
            },
            Rule::assert_statement => StmtKind::Assert {
                test: self.expression(parts.required())?,
                message: self.optional_expression(parts.next())?,
            },
            Rule::del_statement => {
                StmtKind::Delete(parts.map(|pair| self.target(pair, Binding::Delete)).collect::<Result<_>>()?)
            }
            Rule::global_statement => StmtKind::Global(parts.map(|pair| self.name(pair)).collect()),
            Rule::nonlocal_statement => StmtKind::Nonlocal(parts.map(|pair| self.name(pair)).collect()),
            Rule::pass_statement => StmtKind::Pass,
            Rule::break_statement => StmtKind::Break,
            Rule::continue_statement => StmtKind::Continue,
            Rule::type_alias => self.type_alias(parts, span)?,
            Rule::import_statement => {
                let is_lazy = self.laziness(&mut parts);
                StmtKind::Import { names: parts.map(|pair| self.alias(pair)).collect(), is_lazy }
            }
            Rule::from_statement => StmtKind::ImportFrom {
                is_lazy: self.laziness(&mut parts),
                level: parts.optional(Rule::dots).map_or(0, |dots| dots.as_str().matches('.').count() as u32),
                module: parts.optional(Rule::dotted_name).map(|pair| self.dotted_name(pair)),
                names: parts.map(|pair| self.alias(pair)).collect(),
            },
            Rule::if_statement => self.if_statement(parts)?,
            Rule::while_statement => StmtKind::While {
                test: self.expression(parts.required())?,
                body: self.block(parts.required())?,
                orelse: self.optional_clause(parts.next())?,
            },
            Rule::for_statement => StmtKind::For {
                is_async: parts.skip_if(Rule::asynchronous),
                target: self.target(parts.required(), Binding::Assign)?,
                iter: self.expression(parts.required())?,
                body: self.block(parts.required())?,
                orelse: self.optional_clause(parts.next())?,
            },
            Rule::with_statement => self.with_statement(parts)?,
            Rule::try_statement => self.try_statement(parts)?,
            Rule::match_statement => self.match_statement(parts)?,
            _ => unreachable!("{rule:?} is not a statement"),
        };
        Ok(Stmt { kind, span })
    }

    fn assignment(&mut self, mut parts: Children) -> Result<StmtKind> {
        let first = self.expression(parts.required())?;
        if let Some(operator) = parts.optional(Rule::augmented) {
            self.check_single_target(first, "be the target of an augmented assignment")?;
            let op = binary_operator(operator.as_str().trim_end_matches([' ', '=']))
                .expect("an arithmetic operator");
            return Ok(StmtKind::AugAssign { target: first, op, value: self.expression(parts.required())? });
        }
        if let Some(annotation) = parts.optional(Rule::annotation) {
            self.check_single_target(first, "be annotated")?;
            return Ok(StmtKind::AnnAssign {
                target: first,
                annotation: self.unstarred(first_child(annotation))?,
                value: self.optional_expression(parts.next())?,
                simple: matches!(self.ungrouped(first), Some(ExprKind::Name(_))),
            });
        }
        let (mut targets, mut value) = (Vec::new(), first);
        for pair in parts {
            self.check_target(value, Binding::Assign)?;
            targets.push(value);
            value = self.expression(pair)?;
        }
        Ok(if targets.is_empty() { StmtKind::Expr(value) } else { StmtKind::Assign { targets, value } })
    }

    fn laziness(&mut self, parts: &mut Children) -> bool {
        let Some(keyword) = parts.optional(Rule::lazy) else { return false };
        self.require(15, "lazy imports", span_of(&keyword));
        true
    }

    fn dotted_name(&self, pair: Pair) -> Name {
        let span = span_of(&pair);
        let names: Vec<String> = pair.into_inner().map(|name| self.name(name).text).collect();
        Name { text: names.join("."), span }
    }

    fn alias(&self, pair: Pair) -> Alias {
        let rule = pair.as_rule();
        if rule == Rule::star {
            return Alias { name: self.name(pair), rename: None };
        }
        let mut parts = Children::of(pair);
        let first = parts.required();
        let name = if rule == Rule::module_alias { self.dotted_name(first) } else { self.name(first) };
        Alias { name, rename: parts.next().map(|pair| self.name(pair)) }
    }

    /// The body of an `else` or `finally`, which is empty if there is no such clause.
    fn optional_clause(&mut self, clause: Option<Pair>) -> Result<Vec<Stmt>> {
        clause.map_or(Ok(Vec::new()), |clause| self.block(first_child(clause)))
    }

    fn if_statement(&mut self, mut parts: Children) -> Result<StmtKind> {
        let mut clauses = Vec::new();
        while let Some(clause) = parts.optional(Rule::if_clause).or_else(|| parts.optional(Rule::elif_clause))
        {
            let start = clause.as_span().start() as u32;
            let mut clause = Children::of(clause);
            let test = clause.required();
            let span = Span { start, end: span_of(&test).end };
            clauses.push(IfClause {
                span,
                test: self.expression(test)?,
                body: self.block(clause.required())?,
            });
        }
        Ok(StmtKind::If { clauses, orelse: self.optional_clause(parts.next())? })
    }

    fn with_statement(&mut self, mut parts: Children) -> Result<StmtKind> {
        let is_async = parts.skip_if(Rule::asynchronous);
        let mut items = Vec::new();
        while let Some(item) = parts.optional(Rule::with_item) {
            let mut item = Children::of(item);
            let manager = self.expression(item.required())?;
            let target = item.next().map(|pair| self.target(pair, Binding::Assign)).transpose()?;
            items.push(WithItem { manager, target });
        }
        Ok(StmtKind::With { is_async, items, body: self.block(parts.required())? })
    }

    fn try_statement(&mut self, mut parts: Children) -> Result<StmtKind> {
        let body = self.block(parts.required())?;
        let (mut handlers, mut is_star) = (Vec::new(), false);
        while let Some(pair) = parts.optional(Rule::handler) {
            let (handler, has_star) = self.handler(pair)?;
            if !handlers.is_empty() && has_star != is_star {
                return refuse(handler.span.first(6), "one `try` cannot have both `except` and `except*`");
            }
            is_star = has_star;
            handlers.push(handler);
        }
        let orelse = self.optional_clause(parts.optional(Rule::else_clause))?;
        let finally = self.optional_clause(parts.next())?;
        Ok(StmtKind::Try(Box::new(Try { body, handlers, is_star, orelse, finally })))
    }

    /// The handler, and whether it is an `except*`.
    pub fn handler(&mut self, pair: Pair) -> Result<(Handler, bool)> {
        let span = span_of(&pair);
        let mut parts = Children::of(pair);
        let star = parts.optional(Rule::star);
        let list = parts.optional(Rule::exception_list);
        let name = parts.optional(Rule::name).map(|pair| self.name(pair));
        let kind = match (list, &star) {
            (Some(list), _) => Some(self.exception_list(list, name.is_some())?),
            (None, Some(star)) => return refuse(span_of(star), "`except*` needs an exception type"),
            (None, None) => None,
        };
        Ok((Handler { span, kind, name, body: self.block(parts.required())? }, star.is_some()))
    }

    fn exception_list(&mut self, list: Pair, has_name: bool) -> Result<ExprId> {
        if list.clone().into_inner().len() > 1 {
            if has_name {
                return refuse(span_of(&list), "several exception types need parentheses before `as`");
            }
            self.require(14, "several exception types without parentheses", span_of(&list));
        }
        self.expression(list)
    }
}
