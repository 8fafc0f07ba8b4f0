//! From bytes to a validated syntax tree.

mod builder;
mod codec;
mod decode;
mod definitions;
mod displays;
mod escapes;
mod expressions;
mod grammar;
mod layout;
mod limits;
mod numbers;
mod patterns;
mod repr;
mod statements;
mod strings;
mod targets;
mod tokens;
pub mod tree;
mod unparse;
mod validate;
mod wording;

pub use decode::decode;
pub use unparse::unparse;

use self::grammar::Failure;
use crate::diagnostic::Diagnostic;
use crate::source::{Source, Span};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Parses a module, or reports the first thing in it that no supported Python accepts.
pub fn parse(source: &Source) -> Result<tree::Module> {
    let (outline, fault) = layout::outline(source);
    if let Some(fault) = fault {
        return Err(first_error(source, &outline, fault));
    }
    let module = build(source, &outline)?;
    validate::validate(&module)?;
    Ok(module)
}

fn build(source: &Source, outline: &str) -> Result<tree::Module> {
    match grammar::parse(outline) {
        Ok(statements) => builder::build(source, outline, statements),
        Err(Failure::Stuck(offset)) => Err(wording::explain(&source.text, outline, offset)),
        Err(Failure::TooDeep(offset)) => {
            let offset = source.text.floor_char_boundary(offset);
            Err(limits::exceeded(Span::new(offset, offset), "nested expressions", limits::OPERAND_DEPTH))
        }
    }
}

/// Chooses, as CPython does, between a fault in the layout and a syntax error before it.
fn first_error(source: &Source, outline: &str, fault: layout::Fault) -> Diagnostic {
    let offset = match grammar::parse(outline) {
        Err(Failure::Stuck(offset)) if offset < outline.trim_end_matches([' ', '\t']).len() => offset,
        _ => return fault.error,
    };
    let is_earlier_line = source.line(offset as u32) < source.line(fault.error.span.start);
    if is_earlier_line && (!fault.wins || wording::is_unexpected_indent(outline, offset)) {
        return wording::explain(&source.text, outline, offset);
    }
    fault.error
}
