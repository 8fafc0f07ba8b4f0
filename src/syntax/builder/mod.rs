//! Turns pest's pairs into the tree.
//!
//! Each method is named after what it builds, and refuses what the grammar let through.

mod definitions;
mod displays;
mod escapes;
mod expressions;
mod patterns;
mod statements;
mod strings;
mod targets;

use cranelift_entity::EntitySet;
use unicode_normalization::UnicodeNormalization;

use crate::source::Span;
use crate::syntax::Result;
use crate::syntax::grammar::{Pair, Pairs, Rule};
use crate::syntax::tree::{Expr, ExprId, ExprKind, Module, Name, Requirement};
pub use targets::describe;

struct Builder<'a> {
    source: &'a str,
    outline: &'a str,
    module: Module,
    /// Expressions that stand in grouping parentheses, which the tree does not show.
    grouped: EntitySet<ExprId>,
    /// How many operands are being built, one inside another.
    depth: usize,
}

pub fn build(source: &str, outline: &str, statements: Pairs) -> Result<Module> {
    let mut builder = Builder::new(source, outline);
    for pair in statements.filter(|pair| pair.as_rule() != Rule::EOI) {
        let statement = builder.statement(pair)?;
        builder.module.body.push(statement);
    }
    Ok(builder.module)
}

/// Builds the parts of a `lone_line`, only to see whether they are refused.
pub fn check_lone_line(source: &str, outline: &str, mut parts: Pairs) -> Result<()> {
    let mut builder = Builder::new(source, outline);
    parts.try_for_each(|pair| match pair.as_rule() {
        Rule::named => builder.expression(pair).map(drop),
        Rule::block => builder.block(pair).map(drop),
        Rule::handler => builder.handler(pair).map(drop),
        _ => builder.statement(pair).map(drop),
    })
}

/// Where a pair is, without the blanks that its last token took.
fn span_of(pair: &Pair) -> Span {
    let span = pair.as_span();
    Span::new(span.start(), span.start() + span.as_str().trim_ascii_end().len())
}

impl<'a> Builder<'a> {
    fn new(source: &'a str, outline: &'a str) -> Self {
        Builder { source, outline, module: Module::default(), grouped: EntitySet::new(), depth: 0 }
    }

    fn add(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.module.exprs.push(Expr { kind, span })
    }

    fn name(&self, pair: Pair) -> Name {
        let span = span_of(&pair);
        let text = &self.source[span.range()];
        Name { text: if text.is_ascii() { text.to_owned() } else { text.nfkc().collect() }, span }
    }

    /// The expression's kind, unless parentheses hide it from what surrounds it.
    fn ungrouped(&self, id: ExprId) -> Option<&ExprKind> {
        (!self.grouped.contains(id)).then(|| &self.module[id].kind)
    }

    /// Notes that the module uses syntax from Python `3.minor`.
    fn require(&mut self, minor: u8, feature: &'static str, span: Span) {
        if !self.module.requirements.iter().any(|known| known.feature == feature) {
            self.module.requirements.push(Requirement { minor, feature, span });
        }
    }
}
